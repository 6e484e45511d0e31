"""A compiled actor as the rest of the engine sees it: a node whose bursts are its region's."""

from typing import TYPE_CHECKING, Any

from flowrt.engine.firing.channel import Channel
from flowrt.engine.firing.node import Node
from flowrt.engine.native import records
from flowrt.engine.native.member import Member
from flowrt.trace.columns import NO_CHANNEL
from flowrt.trace.records import State

if TYPE_CHECKING:
    from flowrt.engine.native.region import Region


class NativeNode(Node):
    def __init__(self, region: "Region", member: Member, *arguments: Any, **options: Any) -> None:
        self.member, self._region = member, region
        super().__init__(*arguments, **options)
        #: What a firing raised while another node's task ran the region.
        self.error: Exception | None = None
        self._has_begun = False
        self._channel_at = {channel.index: channel for channel in (*self.inputs, *self.outputs)}

    async def burst(self, began: int) -> State:
        if not self._has_begun:
            self._has_begun = True
            self.rule = self.rules[0] if self.rules else None
            self.member.begin(self.recorder)
        if self._region.take_turn(self, began) and not self.error:
            return State.QUEUED
        if self.error:
            raise self.error
        if self.is_exhausted():
            self.member.record.visit = 0
        return State.BLOCKED if self.member.record.why == records.BLOCKED else State.STARVED

    @property
    def is_asleep(self) -> bool:
        return self._region.is_at_rest and super().is_asleep

    @property
    def keeps_others_waiting(self) -> bool:
        """Whether the slice so far has done something that actors outside should hear of."""
        member = self.member
        return (
            any(inlet.taken for inlet in member.inlets)
            or any(output.has_tokens for output in member.outputs)
            or (member.record.why == records.STOPPED and not self.part.stopping)
        )

    def is_exhausted(self) -> bool:
        return self.member.record.why == records.STARVED and super().is_exhausted()

    def commit_hook(self, hook: str, start: int) -> None:
        if hook == "finish":
            self.member.record.visit = 0
            self._region.leave(self)
            if self.error:  # It was dismissed before its task could raise this.
                raise self.error
        super().commit_hook(hook, start)

    def before_slice(self) -> None:
        if self.part.stopping:
            self.member.record.visit = 0
        if self.member.record.visit:
            if self.parking.has_closed_output:
                self.drop_closed_outputs()
            for lossy in self._lossy_inputs:  # Its tokens wait until they are asked for.
                lossy.lacks_tokens(lossy.edge.take)
            for inlet in self.member.inlets:
                inlet.fill()
            for output in self.member.outputs:
                output.count_room()

    def after_slice(self) -> None:
        """Record the firings, and only then free their inputs and send their outputs."""
        member, recorder = self.member, self.recorder
        if member.record.rows:
            obstacle = self._lacking()
            member.hand_over(recorder, obstacle.index if obstacle else NO_CHANNEL)
            recorder.gil_probes += 1  # It is known, so there is no need to look.
            recorder.gil_free += 1
            member.show_attributes()
            for inlet in member.inlets:
                inlet.free_taken()
            for output in () if self.error else member.outputs:
                output.publish()
            if recorder.is_full:
                recorder.flush()
        if member.record.why == records.STOPPED and not self.part.stopping:
            self.part.stopping = True
            self.parking.wake()

    def fail(self, error: Exception) -> None:
        action = self.member.record.action
        self.rule = next((rule for rule in self.rules if rule.index == action), self._resume)
        self.error = error.with_traceback(None)
        self.parking.wake()

    def must_wait(self) -> bool:
        """In an idle region: note why, and ask to be woken. False if the reason is gone already."""
        record = self.member.record
        self.is_blocked, self.obstacle = record.why == records.BLOCKED, None
        if self.is_blocked and (full := self._lacking()):
            self.obstacle = full
            return full.lacks_room(record.room) and not full.closed
        for rule in self.rules:
            for channel, count in rule.takes:
                if len(channel.tokens) < count and channel.lacks_tokens(count):
                    self._note_lack(channel)
                    break
        return not any(inlet.has_news for inlet in self.member.inlets)

    def _lacking(self) -> Channel | None:
        record = self.member.record
        if record.obstacle and record.why in (records.STARVED, records.BLOCKED):
            return self._channel_at.get(records.RingRecord.from_address(record.obstacle).channel)
        return None

    def _plan(self) -> None:
        super()._plan()
        for output, outlet in zip(self.member.outputs, self.outlets, strict=True):
            output.connect(outlet.channels)
