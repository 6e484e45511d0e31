"""An output port at run time: the way from its outbox into each of its channels."""

from typing import Any

from flowrt.engine.channel import Channel
from flowrt.engine.tokens import FIXED_SIZES, seal, writable
from flowrt.model.ports import Out
from flowrt.trace.recorder import Sizes


class Outlet:
    def __init__(self, port: Out[Any], channels: list[Channel], sizes: Sizes) -> None:
        self.port, self.outbox, self.channels, self.sizes = port, port._outbox, channels, sizes
        self.feeds_writer = any(channel.edge.input._writes for channel in channels)
        self._for_writers: dict[Channel, list[Any]] = {}

    def prepare(self, first: int) -> None:
        """Seal the tokens of a firing that is about to end. `first` is the number of the first."""
        outbox, channels = self.outbox, self.channels
        if self.feeds_writer:
            self._for_writers = {channel: [] for channel in channels if channel.edge.input._writes}
        for number, token in enumerate(outbox, first):
            if self.feeds_writer:
                size = self._seal_for_writers(token)
            else:
                size = FIXED_SIZES.get(type(token)) or seal(token)
            self.sizes.note(number, size)
            for channel in channels:
                if size > channel.largest_token:
                    channel.fit(size)

    def publish(self) -> None:
        outbox = self.outbox
        for channel in self.channels:
            channel.deliver(self._for_writers.pop(channel, outbox))
        outbox.clear()

    def _seal_for_writers(self, token: object) -> int:
        if len(self.channels) > 1:
            seal(token)  # So that each writer gets a copy.
        for batch in self._for_writers.values():
            batch.append(writable(token))
        return seal(token)
