"""How tokens enter and leave a region: by ordinary channels, copied from and to rings."""

import itertools
from typing import Any

import numpy as np
from numba.core import types

from flowrt.engine.channel import Channel
from flowrt.engine.native import layout
from flowrt.engine.native.records import PortRecord
from flowrt.engine.native.ring import Ring
from flowrt.engine.native.state import PortType
from flowrt.engine.outlet import Outlet
from flowrt.model.ports import Out
from flowrt.trace.recorder import Sizes


class Inlet:
    """A channel from outside the region. Its tokens stay in it, and `ring` has copies of them."""

    def __init__(self, channel: Channel, kind: types.Type) -> None:
        self.channel, self.ring = channel, Ring(kind, channel.index)
        self._freed = 0

    @property
    def has_news(self) -> bool:
        return len(self.channel.tokens) > len(self.ring)

    def fill(self) -> None:
        while self.has_news:
            try:
                news = list(itertools.islice(self.channel.tokens, len(self.ring), None))
            except RuntimeError:  # The sender appended meanwhile, as it can without a GIL.
                continue
            try:
                self.ring.extend(news)
            except TypeError as error:
                raise TypeError(f"{error} It came by {self.channel.edge.name}.") from None
            return

    def free_taken(self) -> None:
        if taken := self.ring.record.head - self._freed:
            self._freed += taken
            channel, pop = self.channel, self.channel.tokens.popleft
            for _ in range(taken):
                pop()
            if len(channel.tokens) <= channel.low_water:
                channel.tell_sender()


class Output:
    """An output. It feeds a ring for each channel in the region, and one for all those outside."""

    def __init__(self, port: Out[Any], kind: PortType, record: PortRecord) -> None:
        self._record, self._size = record, layout.fixed_size(kind.token)
        self._port, self._leaving, self._sizes = port, Ring(kind.token), Ring(types.int64)
        record.sizes = self._sizes.address
        self._channels: list[Channel] = []
        self._outlet = Outlet(port, [], Sizes())
        self._claimed: list[Channel] = []

    def connect(self, channels: list[Channel]) -> None:
        rings = [c.tokens for c in channels if isinstance(c.tokens, Ring)]
        outside = [c for c in channels if not isinstance(c.tokens, Ring)]
        self._channels, self._outlet = channels, Outlet(self._port, outside, Sizes())
        self._claimed = [channel for channel in outside if not channel.edge.drop]
        following = 0
        for ring in reversed([*rings, self._leaving] if outside else rings):
            ring.record.next, following = following, ring.address
        self._record.first = following

    def count_room(self) -> None:
        record = self._leaving.record
        record.capacity = 1 << 30
        for channel in self._claimed:
            if (room := channel.capacity - len(channel.tokens)) < record.capacity:
                record.capacity, record.channel = room, channel.index

    def note_sizes(self, sizes: Sizes, first: int) -> None:
        if self._size is not None:
            sizes.note(first, self._size)
            return
        column = np.array(list(self._sizes), np.int64)
        self._sizes.clear()
        changes = np.flatnonzero(np.diff(column, prepend=-1))
        for number, size in zip((changes + first).tolist(), column[changes].tolist(), strict=True):
            sizes.note(number, size)
        largest = int(column.max(initial=0))
        for channel in self._channels:
            if largest > channel.largest_token:
                channel.fit(largest)

    def publish(self) -> None:
        if len(self._leaving):
            self._outlet.outbox.extend(self._leaving)
            self._leaving.clear()
            if self._size is None:
                self._outlet.sizes = Sizes()  # They have been noted already.
                self._outlet.prepare(0)
            self._outlet.publish()
