"""Latency, idling, memory under large tokens, and growth with the number of actors. All traced."""

import functools
import queue
import resource
import statistics
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np
from _contest import Contest, hold

import flowrt as fr
from flowrt import actors

STAGES, PROBES, PAUSE_S = 5, 500, 0.002


@fr.actor
def forward(x: object) -> object:
    return x


def stamps() -> Iterator[float]:
    for _ in range(PROBES):
        time.sleep(PAUSE_S)  # Long enough for every stage to fall asleep.
        yield time.perf_counter()


def latency_with_flowrt() -> float:
    delays = []

    @fr.actor
    def arrive(sent: float) -> None:
        delays.append(time.perf_counter() - sent)

    net = fr.Network()
    net.connect(fr.actor(stamps)(), *(forward() for _ in range(STAGES)), arrive())
    fr.run(net)
    return statistics.median(delays) * 1e6


def latency_with_threads() -> float:
    def relay(items: Iterator[object], out: queue.Queue) -> None:
        for item in items:
            out.put(item)
        out.put(None)

    items = stamps()
    for _ in range(STAGES + 1):
        threading.Thread(target=relay, args=(items, out := queue.Queue(1024))).start()
        items = iter(out.get, None)
    return statistics.median([time.perf_counter() - sent for sent in items]) * 1e6


def idle_cpu(settle_s: float = 2, watch_s: float = 3) -> float:
    used = []

    @fr.actor
    def silent() -> Iterator[int]:
        time.sleep(settle_s)
        before = time.process_time()
        time.sleep(watch_s)
        used.append(time.process_time() - before)
        yield 0

    net = fr.Network()
    net.connect(silent(), *(forward() for _ in range(STAGES)), actors.collect())
    fr.run(net)
    return used[0] / watch_s * 100


def peak_megabytes() -> float:
    @fr.actor
    def add_one(x: np.ndarray) -> np.ndarray:
        return x + 1

    @fr.actor
    def slow(x: np.ndarray) -> None:
        time.sleep(0.1)

    net, arrays = fr.Network(), (np.ones(25_000_000, np.uint8) for _ in range(60))
    net.connect(actors.iterate(arrays), *(add_one() for _ in range(STAGES)), slow())
    fr.run(net)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def chain_seconds(length: int, tokens: int) -> float:
    began, net = time.perf_counter(), fr.Network()
    stages = (forward() for _ in range(length - 2))
    net.connect(actors.iterate(range(tokens)), *stages, sink := actors.collect())
    fr.run(net)
    assert sink.items == list(range(tokens))
    return time.perf_counter() - began


def by_length(measure: Callable[[int], float]) -> dict[str, Callable[[], float]]:
    return {f"{length:,} actors": functools.partial(measure, length) for length in (1_000, 10_000)}


CONTESTS = {
    "latency": Contest(
        "One token at a time through five idle stages",
        "Median µs",
        {"flowrt": latency_with_flowrt, "threads with queue.Queue": latency_with_threads},
        against="threads with queue.Queue",
    ),
    "idle": Contest("An idle network", "Percent of a core", {"flowrt": idle_cpu}),
    "memory": Contest("25 MB arrays into a slow sink", "Peak MB", {"flowrt": peak_megabytes}),
    "startup": Contest(
        "Build, start and end a chain with no tokens",
        "µs an actor",
        by_length(lambda length: chain_seconds(length, 0) / length * 1e6),
    ),
    "scale": Contest(
        "2,000 tokens through it, all included",
        "ns a firing",
        by_length(lambda length: chain_seconds(length, 2000) / (length * 2000) * 1e9),
    ),
}

if __name__ == "__main__":
    hold(CONTESTS, __doc__)
