"""Damage traces, and give them to every command that reads one.

    python tools/fuzz_traces.py [TRACE]... [--seconds 60] [--seed 0] [--compiled]

A command must work, or refuse in one line. Anything else is a fault: a traceback, a warning, a
hang, a large allocation, a control character, or JSON or SVG that does not parse. The first trace
that shows each fault is kept. By default it starts from the samples in tests/trace/samples.
"""

import argparse
import contextlib
import faulthandler
import io
import itertools
import json
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from _mutations import mutated

import flowrt as fr
from flowrt import profile
from flowrt.cli import diff as diff_command
from flowrt.cli import profile as profile_command
from flowrt.profile import compiled
from flowrt.profile.export import tables
from flowrt.profile.html import write_html
from flowrt.text import printable
from flowrt.trace import chunks, dump

SAMPLES = sorted((Path(__file__).parents[1] / "tests/trace/samples").glob("*.trace"))
#: A small file may rightly stand for this many firings. With the real limits that takes gigabytes,
#: which would hide an allocation that nothing limits.
SMALL_LIMIT = 5000
MOST_MEMORY, MOST_SECONDS = 1 << 30, 20
#: These run the simulator many times, and would take most of the time.
_CHANCES = {"html": 0.1, "what-if": 0.5}
_OURS = str(Path(fr.__file__).parent)

Fault = tuple[str, Exception]


def faults(seed: int, originals: list[Path], path: Path) -> Iterator[Fault]:
    """What goes wrong in one case, and in which use. At each fault, `path` is the trace."""
    choose = random.Random(seed)
    original = choose.choice(originals)
    with (
        mock.patch.multiple(chunks, MOST_FIRINGS=SMALL_LIMIT, MOST_ROWS=SMALL_LIMIT),
        mock.patch.object(tables, "MOST_ROWS", SMALL_LIMIT),
    ):
        # Loading is cheap and the rest is not, so damage that still loads is piled up.
        data, loaded = original.read_bytes(), [profile.load(original)]
        for _ in range(choose.choice([2, 6, 20])):
            path.write_bytes(damaged := mutated(data, choose))
            count = len(loaded)
            yield from _attempt("load", lambda: loaded.append(profile.load(path)))
            data = damaged if len(loaded) > count else data
        path.write_bytes(data)
        for name, use in _uses(loaded[-1], path.parent, original, choose).items():
            if choose.random() < _CHANCES.get(name, 1):
                yield from _attempt(name, use)


def _uses(
    trace: profile.Trace, folder: Path, original: Path, choose: random.Random
) -> dict[str, Callable[[], object]]:
    header = trace.history.header
    actor = choose.choice(header.actors).name
    part = choose.choice([*header.actors, *header.channels]).name
    start, end = trace.history.extent
    window = choose.choice([{}, {"start": (end - start) / 3e9, "end": (end - start + 1) / 2e9}])
    changes = [
        *({"speedup": [f"{actor}=2"]}, {"replicate": [f"{actor}=3"]}, {"in_process": [actor]}),
        *({"lanes": 3}, {"capacity": ["1"]}, {"gpu": "t4"}),
    ]
    as_json = choose.random() < 0.5

    def printing(command: Callable[..., object], *arguments: object, **options: object) -> None:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            command(*arguments, json=as_json, **options)
        _check_text(printed.getvalue())
        if as_json:
            json.loads(printed.getvalue(), parse_constant=_refuse)

    def export(name: str, **options: object) -> None:
        profile.export_to(trace, folder / name, **options)
        if name.endswith(".svg"):
            ElementTree.parse(folder / name)
        if not name.endswith(".pftrace"):
            _check_text((folder / name).read_text())

    report = partial(printing, profile_command.profile, trace)
    return {
        "report": report,
        "dependencies": partial(report, dependencies="all"),
        "latency": partial(report, latency_at=[actor]),
        "lineage": partial(report, lineage=f"{part}:{choose.choice([0, 3, -1])}"),
        "what-if": partial(report, **choose.choice(changes)),
        "html": partial(write_html, trace, folder / "out.html"),
        "dump": lambda: list(itertools.islice(dump.events(trace.history), SMALL_LIMIT)),
        "diff": partial(printing, diff_command.diff, *choose.sample([trace, original], 2)),
        "perfetto": partial(export, "out.pftrace", **window),
        "network": partial(export, choose.choice(["out.svg", "out.dot"])),
        "graph": partial(
            export, choose.choice(["out.svg", "out.dot"]), dependencies="all", **window
        ),
        "csv": partial(
            export, "out.csv", what=choose.choice(["firings", "tokens", "states", "gpu"]), **window
        ),
        "figures": partial(export, "out.csv", what=choose.choice(["actors", "channels"])),
    }


def _attempt(name: str, use: Callable[[], object]) -> Iterator[Fault]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            use()
    except fr.InputError as refusal:
        if not str(refusal).endswith((".", "?")):
            yield name, refusal
    except Exception as error:
        yield name, error


def _check_text(text: str) -> None:
    if printable(text, keep_lines=True) != text:
        raise AssertionError("a control character got out")


def _refuse(constant: str) -> None:
    raise AssertionError(f"{constant} is not JSON")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("traces", nargs="*", type=Path, default=SAMPLES)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument(
        "--compiled", action="store_true", help="run passes in Numba, bounds checked"
    )
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="flowrt-fuzz-"))
    path = folder / "case.trace"
    print(f"After a hang or a crash, the cause is {path}", flush=True)
    compiled.WORTH_COMPILING = 0 if options.compiled else float("inf")
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(folder / "numba"))
    faulthandler.enable()
    write_html(options.traces[0], folder / "out.html")  # It compiles before the limits apply.
    _limit_memory()
    signal.signal(signal.SIGPROF, _give_up)

    seen: set[str] = set()
    seed, deadline = options.seed, time.monotonic() + options.seconds
    while time.monotonic() < deadline:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS, MOST_SECONDS)
        faulthandler.dump_traceback_later(15 * MOST_SECONDS, exit=True)  # Compiled code is deaf.
        for use, error in faults(seed, options.traces, path):
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((f for f in frames[::-1] if f.filename.startswith(_OURS)), frames[-1])
            fault = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            if fault not in seen:
                seen.add(fault)
                kept = shutil.copy(path, folder / f"{seed}.trace")
                print(f"{use} of {kept}: {fault}: {printable(str(error))[:200]}", flush=True)
        seed += 1
    print(f"Seeds {options.seed} to {seed - 1}: {len(seen)} faults.")
    return bool(seen)


def _give_up(*_: object) -> None:
    raise TimeoutError(f"it has computed for {MOST_SECONDS} s")


def _limit_memory() -> None:
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    most = pages * resource.getpagesize() + MOST_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (most, most))


if __name__ == "__main__":
    sys.exit(main())
