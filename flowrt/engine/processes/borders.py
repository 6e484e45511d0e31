"""Channels that cross between processes: on each side, a stand-in for the far actor.

The sender's side keeps a place in its queue for each token until the receiver has freed it, so
room is counted as on any channel.
"""

import sys
import threading
from collections.abc import Callable

from flowrt.engine.channel import Channel
from flowrt.engine.lossy import LossyChannel
from flowrt.engine.parking import Peer
from flowrt.engine.processes.link import Link, Message
from flowrt.engine.tokens import seal
from flowrt.errors import ActorError


class _StandIn:
    def __init__(self, channel: Channel, link: Link) -> None:
        self.has_closed_output, self.roster = False, None
        self._channel, self._link = channel, link
        self._lock = threading.Lock()

    def wake_other(self, other: Peer, *, at_once: bool) -> None:
        other.wake()  # The far side has already put off its news for as long as is good.


class FarReceiver(_StandIn):
    def __init__(self, channel: Channel, link: Link, abort: Callable[[Exception], None]) -> None:
        super().__init__(channel, link)
        self._abort = abort
        self._in_flight = len(channel.tokens)  # The fork has taken the initial ones across.
        channel.receiver, channel.tokens_awaited = self, 1
        if isinstance(channel, LossyChannel):
            channel.drops_here = False

    def wake(self) -> None:
        channel = self._channel
        with self._lock:
            # The sender may go on meanwhile: so the flag first, then the end, then the tokens.
            channel.tokens_awaited, is_ended = 1, channel.ended
            if channel.edge.drop:  # It is the far side that drops.
                channel.lacks_tokens(channel.held)
            held = len(channel.tokens)
            fresh = range(min(self._in_flight, held), held)
            try:
                parcels = [self._link.pack(channel.tokens[at]) for at in fresh]
            except Exception as error:  # Not raised, since whoever woke us may not be the sender.
                cause = f"cannot cross to another process, as it cannot be pickled: {error}"
                self._abort(
                    ActorError(f"A token on {channel.edge.name} {cause}", channel.edge.sender.name)
                )
                return
            for at in fresh:
                channel.tokens[at] = None
            if channel.edge.drop:
                channel.tokens.clear()
            self._in_flight = 0 if channel.edge.drop else held
            if not channel.closed:
                self._link.post("tokens", channel.index, parcels, is_ended)

    def handle(self, message: Message) -> None:
        _, _, freed, is_closed = message
        channel = self._channel
        if is_closed:
            channel.close()
        elif not channel.edge.drop:
            with self._lock:
                for _ in range(freed):
                    channel.tokens.popleft()
                self._in_flight -= freed
            if len(channel.tokens) <= channel.low_water:
                channel.tell_sender()


class FarSender(_StandIn):
    def __init__(self, channel: Channel, link: Link) -> None:
        super().__init__(channel, link)
        self._unreported = len(channel.tokens)  # Tokens whose places the far side still keeps.
        channel.sender, channel.low_water = self, sys.maxsize

    def wake(self) -> None:
        channel = self._channel
        with self._lock:
            channel.low_water = sys.maxsize
            freed = self._unreported - len(channel.tokens)
            self._unreported -= freed
            if channel.closed or (freed and not channel.edge.drop):
                self._link.post("freed", channel.index, freed, channel.closed)

    def handle(self, message: Message) -> None:
        _, _, parcels, is_ended = message
        channel, tokens = self._channel, list(map(self._link.unpack, parcels))
        if not channel.edge.input._writes:
            seal(tokens)
        with self._lock:
            self._unreported += len(tokens)
            channel.deliver(tokens)
        if is_ended:
            channel.end()
