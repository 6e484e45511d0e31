"""One actor's firings and states, gathered in lists and written out in chunks.

The engine appends to the lists directly, because a call for each firing would cost more than a
small firing does. Any thread may flush meanwhile, which is how a stuck lane's last firings reach
the file. That is safe because the lists grow only at the end, shrink only at the front, and a
firing's entry in `ends` comes after all its other entries.
"""

import threading
import time

import numpy as np

from flowrt.trace import columns
from flowrt.trace.columns import NO_CHANNEL, Column, Firings, Spans
from flowrt.trace.cpu import CpuClock
from flowrt.trace.records import ActorInfo, Chunk, State
from flowrt.trace.writer import Writer

#: Flush at this many firings, spans and tokens. Memory stays flat, and a flush takes about a slice.
CHUNK_LENGTH = 32_768

_RUN_FIELDS, _SPAN_FIELDS = 3, 5
_BUSY = State.BUSY  # Looking up an enum's member is slow.


class Recorder:
    def __init__(self, writer: Writer, actor: int, info: ActorInfo, lane: int) -> None:
        self.lane = lane
        #: The clock of the lane's thread.
        self.cpu = CpuClock()
        #: Firings so far, which is also the number of the one under way.
        self.fired = 0
        #: (firing, start, action), flattened. A firing that has no entry here has the action of
        #: the one before it, and starts when that ends.
        self.runs: list[int] = []
        self.gave: list[list[int]] = [[] for _ in info.outputs]
        self.sizes: list[list[int]] = [[] for _ in info.outputs]
        self.ends: list[int] = []
        self.gil_probes = self.gil_free = 0
        self.first_start: int | None = None
        self.last_end = 0
        self.flushed_at = time.perf_counter_ns()

        self._writer, self._actor, self._is_tracing = writer, actor, writer.is_open
        self._takes = np.array([action.takes for action in info.actions], np.int64)
        self._lock = threading.Lock()
        self._spans: list[int] = []
        #: The state under way: (state, since, channel, the thread's CPU time then).
        self._current: tuple[State, int, int, int] | None = None
        self._flushed = self._last_action = self._probes_flushed = self._free_flushed = 0
        self._taken = np.zeros(len(info.inputs), np.int64)
        self._given = [0] * len(info.outputs)

    def enter(self, state: State | None, now: int, channel: int = NO_CHANNEL) -> None:
        """End the current span and begin one in `state`. Only the actor's own thread calls this."""
        if not self._is_tracing:
            return
        current = self._current
        was_busy = current is not None and current[0] is _BUSY
        cpu = self.cpu.read(now) if was_busy or state is _BUSY else 0
        if current is not None:
            previous, since, waited_for, cpu_before = current
            if now < since:
                now = since
            used = cpu - cpu_before if was_busy and cpu > cpu_before else 0
            self._spans += (since, now, previous, waited_for, used)
        self._current = None if state is None else (state, now, channel, cpu)

    def given(self, output: int) -> int:
        """How many tokens have left `output` so far."""
        with self._lock:
            return self._given[output] + len(self.sizes[output])

    @property
    def is_busy(self) -> bool:
        current = self._current
        return current is not None and current[0] is State.BUSY

    @property
    def is_full(self) -> bool:
        entries = len(self.ends) + len(self._spans) // _SPAN_FIELDS
        for sizes in self.sizes:
            entries += len(sizes)
        return entries >= CHUNK_LENGTH

    def flush(self, *, final: bool = False) -> None:
        """Write what is complete. With `final`, a span that is still open ends now."""
        with self._lock:
            self.flushed_at = now = time.perf_counter_ns()
            spans = _cut(self._spans, len(self._spans))
            if final and (current := self._current):
                spans += (current[1], max(now, current[1]), current[0], current[2], 0)
                self._current = None
            if self.ends or spans:
                self._write_chunk(spans)

    def _write_chunk(self, span_fields: list[int]) -> None:
        first_firing, first_taken, first_given = self._flushed, self._taken.tolist(), self._given[:]
        firings = self._cut_firings()
        if not self._writer.is_open:
            return
        start, end, state, channel, cpu = _column(span_fields).reshape(-1, _SPAN_FIELDS).T
        spans = Spans(start - self._writer.zero, end - self._writer.zero, state, channel, cpu)
        probes, free = self.gil_probes, self.gil_free
        chunk = Chunk(
            actor=self._actor,
            replica=0,
            lane=self.lane,
            first_firing=first_firing,
            first_taken=first_taken,
            first_given=first_given,
            gil_probes=probes - self._probes_flushed,
            gil_free=free - self._free_flushed,
            columns=columns.pack(firings, spans),
        )
        self._probes_flushed, self._free_flushed = probes, free
        self._writer.write(chunk)

    def _cut_firings(self) -> Firings:
        count = len(self.ends)
        end = _column(_cut(self.ends, count)) - self._writer.zero
        runs = _column(self.runs[:]).reshape(-1, _RUN_FIELDS)
        runs = runs[: np.searchsorted(runs[:, 0], self._flushed + count)]
        del self.runs[: runs.size]
        positions = runs[:, 0] - self._flushed

        start = np.concatenate(([self.last_end], end))[:count]
        start[positions] = runs[:, 1] - self._writer.zero
        lengths = np.diff(positions, prepend=0, append=count)
        action = np.repeat(np.concatenate(([self._last_action], runs[:, 2])), lengths)
        gave = [_column(_cut(counts, count)) for counts in self.gave]
        sizes = [_column(_cut(s, int(g.sum()))) for s, g in zip(self.sizes, gave, strict=True)]

        if count:
            if self.first_start is None:
                self.first_start = int(start[0])
            self.last_end, self._last_action = int(end[-1]), int(action[-1])
            self._flushed += count
            self._taken += np.bincount(action, minlength=len(self._takes)) @ self._takes
            self._given = [given + len(new) for given, new in zip(self._given, sizes, strict=True)]
        return Firings(start, end, action, gave, sizes)


def _cut(values: list[int], count: int) -> list[int]:
    front = values[:count]
    del values[:count]
    return front


def _column(values: list[int]) -> Column:
    # Most columns are constant, and counting is ten times quicker than converting.
    if values and values[0] == values[-1] and values.count(values[0]) == len(values):
        return np.full(len(values), values[0], np.int64)
    return np.fromiter(values, np.int64, len(values))
