"""Channels that cross between processes: on each side, a stand-in for the far actor.

The sender's side keeps a place in its queue for each token until the receiver has freed it, so
room is counted as on any channel.
"""

import sys
import threading
from collections.abc import Callable
from typing import Any

from flowrt.engine.firing.channel import Channel
from flowrt.engine.firing.lossy import LossyChannel
from flowrt.engine.firing.tokens import seal, writable
from flowrt.engine.lanes.parking import Peer
from flowrt.engine.processes.link import Link
from flowrt.errors import ActorError


class _StandIn:
    def __init__(self, channel: Channel, link: Link, abort: Callable[[Exception], None]) -> None:
        self.has_closed_output, self.roster = False, None
        self.channel, self._link, self._abort = channel, link, abort
        #: The tokens that have crossed, and whose places the sender's side still keeps.
        self._unfreed = len(channel.tokens)  # Both sides begin with the initial ones.
        self._lock = threading.Lock()

    @property
    def is_pressing(self) -> bool:
        """Whether the far side has yet to hear of a good part of the channel's tokens or room."""
        return 3 * abs(self.channel.held - self._unfreed) >= self.channel.capacity

    def wake(self) -> None:
        self._link.when_ready(self._post)

    def wake_other(self, other: Peer, *, at_once: bool) -> None:
        other.wake()  # The far side has already put off its news for as long as is good.

    def _post(self) -> None:
        raise NotImplementedError

    def _fail(self, how: str) -> None:
        """Not by raising, since the thread that finds out may not be the sender's."""
        edge = self.channel.edge
        self._abort(ActorError(f"A token on {edge.name} {how}", edge.sender.name))


class FarReceiver(_StandIn):
    def __init__(self, channel: Channel, link: Link, abort: Callable[[Exception], None]) -> None:
        super().__init__(channel, link, abort)
        #: If set, tokens stay in their places, to be sent again, until `free` is called.
        self.keeps_tokens = False
        channel.receiver, channel.tokens_awaited = self, 1
        if isinstance(channel, LossyChannel):  # It keeps no places, as its sender never waits.
            channel.tokens.clear()
            self._unfreed = 0

    def handle(self, freed: int, is_closed: bool) -> None:
        if self.keeps_tokens:
            return
        if is_closed:
            self.channel.close()
        elif not self.channel.edge.drop:
            self.free(freed)

    def free(self, count: int) -> list[Any]:
        channel = self.channel
        with self._lock:
            tokens = [channel.tokens.popleft() for _ in range(count)]
            self._unfreed -= count
        if len(channel.tokens) <= channel.low_water:
            channel.tell_sender()
        return tokens

    def relink(self, link: Link) -> None:
        """Send the tokens that are kept again, to a new receiver."""
        with self._lock:
            self._link, self._unfreed = link, 0
        self.wake()

    def keep_places(self, count: int) -> None:
        """Take over from a sender that is lost, so many of whose tokens are still unread."""
        self.channel.tokens.extend([None] * count)
        self._unfreed = count

    def _post(self) -> None:
        channel, queue = self.channel, self.channel.tokens
        with self._lock:
            # The sender may go on meanwhile: so the flag first, then the end, then the tokens.
            channel.tokens_awaited, is_ended = 1, channel.ended
            if channel.closed:
                return
            fresh = range(min(self._unfreed, len(queue)), len(queue))
            try:
                if isinstance(channel, LossyChannel):
                    tokens, labels = channel.depart()
                else:
                    tokens, labels = [queue[at] for at in fresh], None
                parcel = self._link.pack(tokens)
                for at in () if self.keeps_tokens else fresh:
                    queue[at] = None
            except Exception as error:
                if not channel.closed:  # Or else the sender has just let go of them.
                    self._fail(f"cannot cross to another process, as it cannot be pickled: {error}")
                return
            self._unfreed = fresh.stop
            self._link.post("tokens", channel.index, parcel, labels, is_ended)


class FarSender(_StandIn):
    def __init__(self, channel: Channel, link: Link, abort: Callable[[Exception], None]) -> None:
        super().__init__(channel, link, abort)
        #: Sees the tokens that arrive, before the receiver can.
        self.on_arrival: Callable[[list[Any]], None] = lambda tokens: None
        channel.sender, channel.low_water = self, sys.maxsize

    def handle(self, parcel: Any, labels: Any, is_ended: bool) -> None:
        channel = self.channel
        if channel.ended:  # A replacement says it again.
            return
        try:
            tokens = self._link.unpack(parcel)
        except Exception as error:
            self._fail(f"could not be unpickled: {error!r}")
            return
        if channel.edge.input._writes:
            tokens = list(map(writable, tokens))
        else:
            seal(tokens)
        self.on_arrival(tokens)
        with self._lock:
            self._unfreed += len(tokens)
            if isinstance(channel, LossyChannel):
                channel.arrive(tokens, labels)
            else:
                channel.deliver(tokens)
        if is_ended:
            channel.end()

    def relink(self, link: Link) -> None:
        """Turn to a new sender, and tell it how many places to keep."""
        with self._lock:
            self._link = link
            link.post("places", self.channel.index, self._unfreed)
        self.wake()

    def _post(self) -> None:
        channel = self.channel
        with self._lock:
            channel.low_water = sys.maxsize
            freed = self._unfreed - len(channel.tokens)
            self._unfreed -= freed
            if channel.closed or (freed and not channel.edge.drop):
                self._link.post("freed", channel.index, freed, channel.closed)
