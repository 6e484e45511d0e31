"""Four trivial actors in a chain, traced, beside the same chain on `asyncio.Queue`.

python tools/bench_chain.py [--tokens N] [--rounds N]
"""

import argparse
import asyncio
import functools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from _bench import interleave, machine, print_table, run_process

import flowrt as fr

STAGES = 4
CAPACITY = 1024  # flowrt's default, given to the peer too.


def expected_total(tokens: int) -> int:
    return tokens * (tokens + 1)


def with_flowrt(tokens: int, trace: Path) -> int:
    total = 0

    @fr.actor
    def numbers() -> Iterator[int]:
        yield from range(tokens)

    @fr.actor
    def increment(x: int) -> int:
        return x + 1

    @fr.actor
    def double(x: int) -> int:
        return x * 2

    @fr.actor
    def add_up(x: int) -> None:
        nonlocal total
        total += x

    net = fr.Network()
    net.connect(numbers(), increment(), double(), add_up())
    fr.run(net, trace=trace)
    return total


def with_asyncio(tokens: int, _: Path) -> int:
    """As one would write it by hand: each stage's work is inline, not a call."""
    total = 0

    async def numbers(out: asyncio.Queue) -> None:
        for n in range(tokens):
            await out.put(n)
        await out.put(None)

    async def increment(source: asyncio.Queue, out: asyncio.Queue) -> None:
        while (x := await source.get()) is not None:
            await out.put(x + 1)
        await out.put(None)

    async def double(source: asyncio.Queue, out: asyncio.Queue) -> None:
        while (x := await source.get()) is not None:
            await out.put(x * 2)
        await out.put(None)

    async def add_up(source: asyncio.Queue) -> None:
        nonlocal total
        while (x := await source.get()) is not None:
            total += x

    async def chain() -> None:
        a, b, c = (asyncio.Queue(CAPACITY) for _ in range(STAGES - 1))
        await asyncio.gather(numbers(a), increment(a, b), double(b, c), add_up(c))

    asyncio.run(chain())
    return total


CONTENDERS = {"flowrt, traced": with_flowrt, "asyncio.Queue": with_asyncio}


def time_here(name: str, tokens: int, trace: Path) -> None:
    """Print the nanoseconds a firing, from building the chain to closing the trace."""
    began = time.perf_counter()
    total = CONTENDERS[name](tokens, trace)
    elapsed = time.perf_counter() - began
    if total != expected_total(tokens):
        sys.exit(f"{name} added up to {total}, not {expected_total(tokens)}")
    print(elapsed / (tokens * STAGES) * 1e9)


def time_afresh(name: str, tokens: int, trace: Path) -> float:
    command = [sys.executable, __file__, f"--tokens={tokens}", "--only", name, trace]
    return float(run_process(command).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        time_here(args.only[0], args.tokens, Path(args.only[1]))
        return

    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "chain.trace")
        timers = {n: functools.partial(time_afresh, n, args.tokens, trace) for n in CONTENDERS}
        times = interleave(timers, args.rounds)
        trace_bytes = trace.stat().st_size
    ours = times["flowrt, traced"]
    print(f"{machine()}; {args.tokens:,} tokens, {args.rounds} rounds\n")
    print_table(
        ["Chain", "ns a firing", "flowrt's speed against it"],
        [
            [name, f"{ns:.0f}", "" if ns is ours else f"{ns / ours:.2f}"]
            for name, ns in times.items()
        ],
    )
    print(f"The trace takes {trace_bytes / (args.tokens * STAGES):.2f} bytes a firing.")


if __name__ == "__main__":
    main()
