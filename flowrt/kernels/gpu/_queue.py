"""All work for the device goes through one queue, which orders it, times it and holds its memory.

Kernels share one stream, so they run in the order in which actors launched them, and a token needs
no event to pass between two. Uploads and downloads have a stream each, and overlap with kernels.

A job holds its memory until the device has finished it. So a block in a pool is always idle, and
any stream may use it at once.
"""

import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Literal, NamedTuple

from flowrt.kernels.gpu._driver import Driver, Event, Operation
from flowrt.kernels.gpu._memory import Block, Pool
from flowrt.kernels.gpu._target import IS_SIMULATED

Kind = Literal["kernel", "upload", "download"]

#: How far the device may fall behind. Channels stop a sender long before, if anything comes back.
MOST_JOBS, MOST_UPLOADING = 256, 256 << 20
#: The time between two events is a float32, which over a second is still finer than a microsecond.
_ANCHOR_NS = 1_000_000_000


class Work(NamedTuple):
    """A kernel or a copy that is over. Times are those of `time.perf_counter_ns`."""

    kind: Kind
    name: str
    queued: int
    start: int
    duration: int
    size: int


#: Is told of the work that was queued in this context, once it is over.
listener: ContextVar[Callable[[Work], None] | None] = ContextVar("flowrt_gpu", default=None)


class _Job(NamedTuple):
    kind: Kind
    name: str
    queued: int
    size: int
    #: None if nobody listens.
    start: Event | None
    end: Event
    held: object
    listener: Callable[[Work], None] | None


class Queue:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.streams = {kind: driver.stream() for kind in ("kernel", "upload", "download")}
        self._pools = {pinned: Pool(driver, pinned=pinned) for pinned in (False, True)}
        self._jobs: deque[_Job] = deque()
        self._uploading = 0
        self._lock = threading.Lock()
        #: An event, and when it was by the host's clock.
        self._anchor: tuple[Event, int] | None = None

    def submit(
        self,
        kind: Kind,
        name: str,
        size: int,
        operation: Operation,
        held: object,
        written: Sequence[Block] = (),
        after: Event | None = None,
    ) -> Event:
        """Queue `operation`, and return the event of its end. Later kernels wait for an upload."""
        while len(self._jobs) >= MOST_JOBS or self._uploading > MOST_UPLOADING:
            self._wait_for_oldest()
        driver, stream, told = self.driver, self.streams[kind], listener.get()
        with self._lock:
            self._retire()
            queued = time.perf_counter_ns()
            if after:
                driver.hold(stream, after)
            start = driver.mark(stream) if told else None
            operation(stream)
            end = driver.mark(stream, sleeps=kind == "download")
            self._jobs.append(_Job(kind, name, queued, size, start, end, held, told))
            if kind == "upload":
                self._uploading += size
                driver.hold(self.streams["kernel"], end)
            for block in written:  # Under the lock, as two actors may each write a part of one.
                block.written = end
        return end

    def mark(self) -> Event:
        """The end of the kernels and uploads that have been queued so far."""
        return self.driver.mark(self.streams["kernel"])

    def allocate(self, size: int, *, pinned: bool = False) -> Block:
        pool = self._pools[pinned]
        if block := pool.reuse(size):
            return block
        with self._lock:
            self._retire()
        if (block := pool.reuse(size) or pool.grow(size)) is None:
            self.release()
            block = pool.grow(size)
        if block is None:
            raise MemoryError(
                f"{'Pinned' if pinned else 'GPU'} memory has run out: {size / 1e6:,.1f} MB more is "
                f"wanted, and arrays hold {pool.size / 1e6:,.1f} MB. Send smaller tokens, give "
                "their channels a smaller capacity, or run with --device cpu."
            )
        return block

    def finish(self) -> None:
        """Wait for all that has been queued so far."""
        with self._lock:
            ends = [job.end for job in self._jobs]
        for end in ends:
            end.wait()
        with self._lock:
            self._retire()

    def release(self) -> None:
        """Finish, and give back the memory that no array uses."""
        self.finish()
        for pool in self._pools.values():
            pool.trim()

    def _wait_for_oldest(self) -> None:
        with self._lock:
            self._retire()
            oldest = self._jobs[0].end if self._jobs else None
        if oldest:
            oldest.wait()

    def _retire(self) -> None:
        while self._jobs and self._jobs[0].end.is_done():
            job = self._jobs.popleft()
            if job.kind == "upload":
                self._uploading -= job.size
            if job.listener and job.start:
                duration = max(0, job.end.nanoseconds_since(job.start))
                start = self._by_the_host(job.start, job.queued, time.perf_counter_ns() - duration)
                job.listener(Work(job.kind, job.name, job.queued, start, duration, job.size))

    def _by_the_host(self, event: Event, earliest: int, latest: int) -> int:
        """When `event` was. The clocks drift apart, so an impossible answer sets them again."""
        anchor, anchored_at = self._anchor or (event, earliest)
        reading = anchored_at + event.nanoseconds_since(anchor)
        moment = max(earliest, min(reading, latest))
        if anchor is event or moment != reading or moment - anchored_at > _ANCHOR_NS:
            self._anchor = event, moment
        return moment


_opening = threading.Lock()


def shared() -> Queue:
    """The queue of this process. The first call opens the device."""
    with _opening:
        return _open()


@functools.cache
def _open() -> Queue:
    if IS_SIMULATED:
        from flowrt.kernels.gpu._simulator import Simulator

        return Queue(Simulator())
    try:
        from flowrt.kernels.gpu._card import Card
    except ImportError as error:
        raise ImportError(f"{error}. Add the extra:  pip install 'flowrt[cuda]'") from None

    if hasattr(os, "register_at_fork"):  # A child lacks the pinned memory, and must not touch it.
        os.register_at_fork(after_in_child=_open.cache_clear)
    return Queue(Card())


def synchronize() -> None:
    """Wait until the GPU has done all that it was given. For scripts: it would hold up a lane."""
    shared().finish()
