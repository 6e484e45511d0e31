"""A captured actor's firings, each with its packed tokens."""

from dataclasses import dataclass

from flowrt.trace.history import History
from flowrt.trace.records import ActionInfo

Ports = dict[str, list[bytes]]


@dataclass
class Step:
    """One call into the actor's code."""

    firing: int
    action: ActionInfo
    #: None for `start()` and `finish()`.
    inputs: Ports | None
    #: None if the call failed or was cut off, or found its generator to be over.
    outputs: Ports | None


def steps(history: History) -> dict[str, list[Step]]:
    """Those of each captured actor, in order. Raises ValueError if they do not fit it."""
    found: dict[str, list[Step]] = {}
    for record in history.values:
        info = history.actors[record.actor].info
        ports = info.inputs if record.side == "inputs" else info.outputs
        if record.action >= len(info.actions) or len(record.tokens) != len(ports):
            raise ValueError(f"captured tokens do not fit {info.name!r}")
        action, tokens = info.actions[record.action], dict(zip(ports, record.tokens, strict=True))
        own = found.setdefault(info.name, [])
        if record.side == "inputs":
            if list(map(len, record.tokens)) != action.takes:
                raise ValueError(f"captured tokens do not fit {info.name!r}")
            own.append(Step(record.firing, action, tokens, None))
        elif own and own[-1].action is action and own[-1].outputs is None:
            own[-1].outputs = tokens
        else:
            own.append(Step(record.firing, action, None, tokens))
    return found
