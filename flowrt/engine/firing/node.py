"""An actor at run time, and the firing rule.

An action is chosen by tokens, timers and guards alone, and then waits for its room. Its tokens stay
in their channels until it ends. The end is stamped before any token leaves, so in the trace no
firing starts before those that fed it have ended.

For speed the rule stands twice more: in `streaming`, and as source to compile in `native.source`.
"""

import dataclasses
import functools
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from flowrt.engine.debugging import narration
from flowrt.engine.firing import streaming
from flowrt.engine.firing.channel import BACKLOG, Channel
from flowrt.engine.firing.generators import EXHAUSTED, Generator
from flowrt.engine.firing.lossy import LossyChannel
from flowrt.engine.firing.outlet import Outlet
from flowrt.engine.firing.rule import Rule
from flowrt.engine.firing.witness import Witness
from flowrt.engine.lanes.parking import Parking
from flowrt.model.graph import Vertex
from flowrt.trace.recorder import Recorder
from flowrt.trace.records import ActionInfo, ActorInfo, Closed, State
from flowrt.trace.writer import Writer

clock = time.perf_counter_ns

# Looking up an enum's member is slow.
BUSY, STARVED, BLOCKED, QUEUED = State.BUSY, State.STARVED, State.BLOCKED, State.QUEUED

#: How long an actor may fire before others, and Ctrl-C, get their turn.
SLICE_NS = 1_000_000

#: These count as firings, after the actor's own actions, when they send tokens.
HOOKS = ("start", "finish")


class Node:
    def __init__(
        self,
        index: int,
        vertex: Vertex,
        parking: Parking,
        channels: tuple[list[Channel], list[Channel]],
        writer: Writer,
        lane: int,
        *,
        narrates: bool,
    ) -> None:
        self.index, self.name, self.actor = index, vertex.name, vertex.actor
        self.vertex = vertex
        self.part, self.parking = vertex.actor._part, parking
        self.inputs, self.outputs = channels
        self._writer, self._narrates = writer, narrates
        self._witness: Witness | None = None
        self._lossy_inputs = [c for c in self.inputs if isinstance(c, LossyChannel)]

        by_port = {channel.edge.input: channel for channel in self.inputs}
        self.rules = [
            Rule(index, action, by_port)
            for index, action in enumerate(vertex.actions)
            if by_port.keys() >= action.takes.keys()  # A control input may be unconnected.
        ]
        # The variants of an action with `each` take turns, so that a busy port starves no other.
        turns: dict[str, deque[Rule]] = {}
        for rule in self.rules:
            turns.setdefault(rule.action.name.partition("[")[0], deque()).append(rule)
        self._turns = list(turns.values())
        self.is_source = not any(rule.reads_data for rule in self.rules)
        self.generator: Generator | None = None
        self._resume: Rule | None = None
        if (action := vertex.actions[0]).is_generator:
            self.generator = Generator(action)
            self.rules[0].body = self.generator.begin
            going_on = dataclasses.replace(action, parameters=())
            self._resume = Rule(1, going_on, by_port, resumes=True)

        self.info = self._describe(vertex)
        self.recorder = Recorder(writer, index, self.info, lane)
        fed: dict[Any, list[Channel]] = {port: [] for port in self.part.outputs}
        for channel in self.outputs:
            fed[channel.edge.output].append(channel)
        self.outlets = [
            Outlet(port, fed[port], sizes)
            for port, sizes in zip(fed, self.recorder.sizes, strict=True)
        ]
        self._plan()

        #: The rule being fired, or last tried.
        self.rule: Rule | None = None
        #: Why the last burst ended: the first channel that lacked tokens or room, and the earliest
        #: timer, by `time.monotonic`.
        self.obstacle: Channel | None = None
        self.next_timer = math.inf
        self.is_blocked = False
        #: Wraps what an async firing awaits, to account for the time.
        self.timed: Callable[[Awaitable[Any]], Awaitable[Any]] = lambda awaitable: awaitable

    def show_to(self, witness: Witness) -> None:
        self._witness = witness
        self._plan()

    def call_through(self, caller: Callable[..., Any]) -> None:
        """From now on, the actions' own code runs as `caller(function, *arguments)`."""
        if self.generator:
            self.generator.step = functools.partial(caller, self.generator.step)
        for rule in self.rules:
            rule.body = functools.partial(caller, rule.body)

    async def burst(self, began: int) -> State:
        """Fire until something is lacking or the slice is over, and say which."""
        if self.parking.has_closed_output:
            self.drop_closed_outputs()
        for lossy in self._lossy_inputs:
            lossy.refresh()
        deadline = began + SLICE_NS
        self.is_blocked = False
        part = self.part
        while not part.stopping:
            rule = self._choose()
            if rule is None:
                return STARVED
            for channel, room in rule.claims:
                if len(channel.tokens) + room > channel.capacity and channel.lacks_room(room):
                    self.obstacle, self.is_blocked = channel, True
                    return BLOCKED
            if course := rule.course:
                end = streaming.stream(self, rule, course, deadline)
            else:
                if self._witness:
                    await self._witness.before(self, rule)
                if rule.action.timer:
                    rule.action.timer._consume()
                start = clock()
                result = rule.body(*rule.arguments())
                if rule.is_async:
                    result = await self.timed(result)
                if result is not EXHAUSTED:
                    rule.action.send(result)
                elif not self.end_generator(rule):
                    continue
                del result  # It may be a pooled buffer.
                end = self._commit(rule.index, start, rule.takes)
            if end > deadline:
                break
        return QUEUED

    def _choose(self) -> Rule | None:
        if self._resume and self.generator and self.generator.advance:
            self._resume.body = self.generator.advance
            self.rule = self._resume
            return self._resume
        self.obstacle, self.next_timer = None, math.inf
        for turn in self._turns:
            for rule in turn:
                for channel, count in rule.takes:
                    if len(channel.tokens) < count and channel.lacks_tokens(count):
                        self._note_lack(channel)
                        break
                else:
                    timer, guard = rule.action.timer, rule.action.guard
                    if timer and timer._due > time.monotonic():
                        self.next_timer = min(self.next_timer, timer._due)
                        continue
                    self.rule = rule
                    if guard is None or guard(rule.arguments()):
                        if len(turn) > 1:
                            turn.rotate(-1 - turn.index(rule))
                        return rule
        return None

    def _note_lack(self, channel: Channel) -> None:
        """A wait is blamed on the first lacking input that data may yet come on."""
        if self.obstacle is None or self.obstacle.is_control or self.obstacle.ended:
            self.obstacle = channel

    def _commit(self, action: int, start: int, takes: list[tuple[Channel, int]]) -> int:
        """End a firing: record it, free its inputs and send its outputs."""
        if self._witness:
            self._witness.after(self, action)
        recorder, gave = self.recorder, [0] * len(self.outlets)
        for port, outlet in self._sealing_order:
            if outlet.outbox:
                gave[port] = len(outlet.outbox)
                outlet.prepare(recorder.given[port])
        end = clock()
        if self._narrates:
            narration.firing(self, action, start - self._writer.zero, end - start)
        recorder.add(start, end, action, gave)
        has_backlog = False
        for channel, count in takes:
            while count:
                channel.tokens.popleft()
                count -= 1
            if len(channel.tokens) <= channel.low_water:
                channel.tell_sender()
            has_backlog = len(channel.tokens) >= BACKLOG
        for outlet in self.outlets:
            if outlet.outbox:
                outlet.publish(has_backlog)
        return end

    def commit_hook(self, hook: str, start: int) -> None:
        """Send what `start()` or `finish()` has put, as a firing of its own."""
        if any(outlet.outbox for outlet in self.outlets):
            action = len(self.info.actions) - len(HOOKS) + HOOKS.index(hook)
            self._commit(action, start, [])

    def end_generator(self, rule: Rule) -> bool:
        """Note that the generator is over. True if that call is a firing, for taking inputs."""
        if self.generator:
            self.generator.forget()
        if self.is_source:
            self.part.stopping = True
        return bool(rule.takes)

    def begin(self, now: int) -> None:
        """All actors have started."""
        self.commit_hook("start", now)
        for rule in self.rules:
            if timer := rule.action.timer:
                timer._begin()

    def shut(self) -> None:
        """The actor has finished: it will neither send nor read again."""
        for channel in self.outputs:
            channel.end()
        for channel in self.inputs:
            channel.close()

    @property
    def may_await(self) -> bool:
        """Whether firing, or waiting to, can need Trio."""
        return bool(self._witness) or any(r.is_async or r.action.timer for r in self.rules)

    @property
    def is_asleep(self) -> bool:
        return self.parking.sleeper is not None

    @property
    def awaits_timer(self) -> bool:
        """Whether a timer is pending that keeps the actor alive.

        A repeating one would keep for ever an actor whose input is over, so it keeps only a source.
        """
        return any(
            timer
            and self.next_timer <= timer._due < math.inf
            and (self.is_source or rule.reads_data or not timer._every)
            for rule in self.rules
            for timer in [rule.action.timer]
            if (rule.reads_data or not rule.takes) and not rule.is_spent()
        )

    def is_exhausted(self) -> bool:
        """After a burst that starved: whether nothing that keeps the actor alive can come."""
        for channel in self.inputs:
            if channel.ended:
                break
        else:
            if not self.is_source:
                return False
        for rule in self.rules:
            if rule.reads_data and not rule.is_spent():
                return False
        return not self.awaits_timer

    def drop_closed_outputs(self) -> None:
        self.parking.has_closed_output = False
        for port, outlet in enumerate(self.outlets):
            closed = {channel for channel in outlet.channels if channel.closed}
            outlet.channels = [channel for channel in outlet.channels if channel not in closed]
            for channel in closed:
                channel.release()
                self._writer.write(Closed(channel.index, self.recorder.given[port]))
        self._plan()

    def _plan(self) -> None:
        # An array given to two ports is sealed by the reader's first, so the writer's gets a copy.
        self._sealing_order = sorted(enumerate(self.outlets), key=lambda pair: pair[1].feeds_writer)
        # A rule that comes before all others fires while it has tokens, whatever they want.
        foremost = self.rules[0] if self.rules and len(self._turns[0]) == 1 else None
        is_simple = not (self._narrates or self._witness)
        for rule in (*self.rules, self._resume):
            if rule:
                rule.claim_room(self.outlets)
                streams = is_simple and rule in (foremost, self._resume)
                rule.course = streaming.course(self, rule) if streams else None

    def _describe(self, vertex: Vertex) -> ActorInfo:
        inputs, outputs = self.part.inputs, self.part.outputs
        actions = []
        for action in vertex.actions:
            takes = action.takes
            actions.append(
                ActionInfo(
                    action.name,
                    takes=[takes.get(port, 0) for port in inputs],
                    gives=[action.gives[port] for port in outputs],
                    resumes=False,
                )
            )
        nothing = [0] * len(inputs)
        if self._resume:
            actions.append(dataclasses.replace(actions[0], takes=nothing, resumes=True))
        actions += [ActionInfo(hook, nothing, [0] * len(outputs), resumes=True) for hook in HOOKS]
        return ActorInfo(
            name=self.name,
            pure=self.part.pure,
            inputs=[port._name for port in inputs],
            outputs=[port._name for port in outputs],
            actions=actions,
            is_async=any(action.is_async for action in vertex.actions),
            device=vertex.device,
            devices=list(self.part.devices),
        )
