"""The firing rule's short cut for the commonest actors: one token in at most, and one out at most.

It does what `Node.burst` and `Node._commit` do, with every look-up lifted out of the loop and the
tokens and the room counted once. Each firing starts where the last one ended, which saves a reading
of the clock. The engine's tests run with and without it.
"""

import time
from collections import deque
from typing import TYPE_CHECKING, Any

from flowrt.engine.generators import EXHAUSTED
from flowrt.engine.rule import Rule
from flowrt.engine.tokens import FIXED_SIZES, seal

if TYPE_CHECKING:
    from flowrt.engine.node import Node

clock = time.perf_counter_ns

_UNLIMITED = 1 << 30
_nowhere: deque[Any] = deque(maxlen=0)


def suits(node: "Node", rule: Rule) -> bool:
    action, outlets = rule.action, node.outlets
    return (
        (action.kind == "plain" or (action.kind == "generator" and rule.resumes))
        and [parameter.rate for parameter in action.parameters] in ([], [None])
        and (not outlets or (action.sends_as_is and not outlets[0].feeds_writer))
        and len(rule.claims) <= 1
        and all(room == 1 for _, room in rule.claims)
    )


def stream(node: "Node", rule: Rule, deadline: int) -> int:
    """Fire `rule`, which has tokens and room for a firing, while it does. Returns the time."""
    recorder, body, send = node.recorder, rule.body, rule.action.send
    source = rule.takes[0][0] if rule.takes else None
    target = rule.claims[0][0] if rule.claims else None
    inbox = source.tokens if source else _nowhere
    outbox = target.tokens if target else _nowhere
    has_output = bool(node.outlets)
    gave, sizes = (recorder.gave[0], recorder.sizes[0]) if has_output else (_nowhere, _nowhere)
    ends, fixed_size = recorder.ends, FIXED_SIZES.get
    largest = target.largest_token if target else _UNLIMITED
    count = min(
        len(inbox) if source else _UNLIMITED,
        target.capacity - len(outbox) if target else _UNLIMITED,
    )

    end = clock()
    recorder.runs += (recorder.fired, end, rule.index)
    for fired in range(recorder.fired + 1, recorder.fired + 1 + count):
        token = body(inbox[0]) if source else body()
        if token is None:
            if has_output:
                send(None)  # Raises if the annotation rules that out.
                gave.append(0)
        elif token is EXHAUSTED:
            node.end_generator(rule)
            break
        elif has_output:
            size = fixed_size(type(token)) or seal(token)
            sizes.append(size)
            gave.append(1)
            if size > largest and target:
                target.fit(size)
                deadline = 0  # The room must be counted again.
        else:
            send(token)  # Raises.
        end = clock()
        ends.append(end)
        recorder.fired = fired
        if source:
            inbox.popleft()
            if len(inbox) <= source.low_water:
                source.tell_sender()
        if token is not None:
            outbox.append(token)
            if target and target.tokens_awaited:
                target.tell_receiver()
        if end > deadline:
            break
    return end
