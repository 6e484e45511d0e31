"""A thread's CPU time, at a price that short bursts can pay."""

import time

#: Asking the kernel takes microseconds. For this long afterwards, the thread is assumed to run.
RESOLUTION_NS = 100_000


class CpuClock:
    """For one thread."""

    def __init__(self) -> None:
        self._asked_at = self._cpu = 0

    def read(self, now: int) -> int:
        if now - self._asked_at > RESOLUTION_NS:
            self._asked_at, self._cpu = now, time.thread_time_ns()
        return self._cpu + now - self._asked_at
