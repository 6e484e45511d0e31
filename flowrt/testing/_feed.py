"""One actor, run on lists."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from flowrt.engine.api import run
from flowrt.errors import NetworkError, suggestion
from flowrt.model.function import actor as actor_of
from flowrt.model.network import Network
from flowrt.model.part import Part
from flowrt.model.ports import In


def feed(actor: Part, /, **inputs: Iterable[Any]) -> dict[str, list[Any]]:
    """Run one actor, or a network that exposes ports, and return what left each output.

    Every token waits at its input from the start, so an actor with several actions chooses among
    them in the order written. A port array takes, and gives, one list for each of its ports.

    >>> import flowrt as fr
    >>> @fr.actor
    ... def add(x, y):
    ...     return x + y
    >>> feed(add(), x=[1, 2], y=[10, 20])
    {'out': [11, 22]}

    Raises:
        Error: As `fr.run` does.
    """
    net = Network()
    net.add(actor)
    for port, tokens in _by_port(actor, inputs).items():
        net.connect(_nothing().named(f"input {port._name}"), port, initial=tokens)
    outputs: dict[str, list[Any]] = {}
    for output in actor._part.outputs:
        name, is_in_array = _group(output._name)
        kept: list[Any] = []
        if is_in_array:
            outputs.setdefault(name, []).append(kept)
        else:
            outputs[name] = kept
        net.connect(output, _keep(kept=kept).named(f"output {output._name}"))
    run(net, lanes=1, trace=False)
    return outputs


@actor_of
def _nothing() -> Iterator[Any]:
    yield from ()


@actor_of
def _keep(token: Any, *, kept: list[Any]) -> None:
    kept.append(token)


def _group(port: str) -> tuple[str, bool]:
    name, bracket, _ = port.partition("[")
    return name, bool(bracket)


def _by_port(actor: Part, inputs: Mapping[str, Iterable[Any]]) -> dict[In[Any], list[Any]]:
    subject = actor._part.name
    groups: dict[str, list[In[Any]]] = {}
    for port in actor._part.inputs:
        groups.setdefault(_group(port._name)[0], []).append(port)
    for name in inputs.keys() - groups.keys():
        raise NetworkError(f"{subject} has no input {name!r}. {suggestion(name, groups)}")

    fed = {}
    for name, ports in groups.items():
        if name not in inputs:
            if all(port._control for port in ports):
                continue
            raise NetworkError(f"{subject} needs tokens for {name!r}:  feed(..., {name}=[...])")
        lists = _listed(inputs[name], name) if _group(ports[0]._name)[1] else [inputs[name]]
        if len(lists) != len(ports):
            raise NetworkError(
                f"{subject}.{name} is an array of {len(ports)} ports. Give it a list for each, "
                f"not {len(lists)}."
            )
        for port, tokens in zip(ports, lists, strict=True):
            fed[port] = _listed(tokens, port._name)
    return fed


def _listed(tokens: object, name: str) -> list[Any]:
    if not isinstance(tokens, Iterable) or isinstance(tokens, str | bytes | Mapping):
        raise NetworkError(f"{name} takes a list of tokens, even of one:  [token]")
    return list(tokens)
