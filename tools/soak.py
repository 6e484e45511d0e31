"""Decode an endless stream with `flowrt run`, and fail unless everything stays flat and bounded.

    python tools/soak.py [--minutes 30] [--clip FILE.m4v] [--trace-limit-mb 1]

It needs Linux, for /proc.
"""

import argparse
import contextlib
import itertools
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import IO

COMMAND = [sys.executable, "-P", "-m", "flowrt"]
SAMPLES = 600
#: How much higher the last third's median may be than the middle third's.
GROWTH = {
    "memory_mb": ("Memory, MB", 3),
    "threads": ("Threads", 2),
    "descriptors": ("Descriptors", 2),
}
LEAST_TRIMS = 3
#: Not `VmRSS`: the kernel may drop the pages of libraries at any time, which would hide a leak.
OWN_MEMORY = ("RssAnon", "RssShmem", "VmSwap")


@dataclass(frozen=True)
class Sample:
    memory_mb: float
    threads: int
    descriptors: int
    trace_bytes: int
    #: With the trace's hidden successor.
    folder_bytes: int


def feed(pipe: IO[bytes], clip: bytes) -> None:
    """Bare MPEG-4 streams may follow one another."""
    with contextlib.suppress(OSError, ValueError):
        while True:
            pipe.write(clip)


def size(path: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def sample(pid: int, trace: Path) -> Sample:
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return Sample(
        sum(int(status.get(kind, "0").split()[0]) for kind in OWN_MEMORY) * 1024 / 1e6,
        int(status["Threads"]),
        len(list((process / "fd").iterdir())),
        size(trace),
        sum(map(size, trace.parent.iterdir())),
    )


def decode(clip: bytes, seconds: float, trace: Path, limit: int) -> tuple[list[Sample], int]:
    """The samples, and the exit status."""
    options = ["--trace", str(trace), "--trace-limit", str(limit), "--on-signal", "drain"]
    command = [*COMMAND, "run", "mpeg4", *options, "--", "-", "--output", "-"]
    samples = []
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdin
        assert run.stdout
        try:
            threading.Thread(target=feed, args=(run.stdin, clip), daemon=True).start()
            run.stdout.read(1)  # It has compiled.
            with subprocess.Popen(["cat"], stdin=run.stdout, stdout=subprocess.DEVNULL):
                try:
                    while len(samples) < SAMPLES and run.poll() is None:
                        samples.append(sample(run.pid, trace))
                        time.sleep(seconds / SAMPLES)
                    run.send_signal(signal.SIGTERM)
                    return samples, run.wait(60)
                finally:
                    run.kill()
        finally:
            run.kill()


def judge(samples: list[Sample], limit: int) -> Iterator[tuple[str, str, bool]]:
    """What was measured, its figure, and whether that will do."""
    third = len(samples) // 3
    for name, (label, allowed) in GROWTH.items():
        values = [getattr(own, name) for own in samples]
        middle, last = statistics.median(values[third:-third]), statistics.median(values[-third:])
        figure = (
            f"{middle:.1f} in the middle third, {last:.1f} in the last; at most {max(values):.1f}"
        )
        yield label, figure, last - middle <= allowed
    sizes = [own.trace_bytes for own in samples]
    yield "The trace, bytes", f"at most {max(sizes):,} of {limit:,}", max(sizes) <= limit
    on_disk = max(own.folder_bytes for own in samples)
    yield "With its successor", f"at most {on_disk:,}", on_disk <= 1.75 * limit
    trims = sum(after < before for before, after in itertools.pairwise(sizes))
    yield "Trims seen", str(trims), trims >= LEAST_TRIMS


def profiled(trace: Path) -> tuple[str, str, bool]:
    began = time.monotonic()
    done = subprocess.run(
        [*COMMAND, "profile", trace, "--json"], stdout=subprocess.PIPE, check=True
    )
    found = json.loads(done.stdout)
    start = found["window_start_s"]
    figure = (
        f"{found['firings']:,} firings in {found['wall_s']:.1f} s, from {start or 0:.0f} s on; "
        f"{found['bottleneck']} limits it; read in {time.monotonic() - began:.1f} s"
    )
    return "The window", figure, bool(start and found["firings"] and found["status"] == "finished")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--clip", type=Path, help="a bare stream; by default the bundled one")
    parser.add_argument("--trace-limit-mb", type=float, default=1)
    options = parser.parse_args()
    clip = (options.clip or resources.files("flowrt.apps.mpeg4") / "clip.m4v").read_bytes()
    limit = int(options.trace_limit_mb * 1e6)
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "soak.trace")
        samples, status = decode(clip, options.minutes * 60, trace, limit)
        if status or len(samples) < SAMPLES:
            sys.exit(f"The decoder ended with status {status}, after {len(samples)} samples.")
        rows = [*judge(samples, limit), profiled(trace)]
    print(f"| In {options.minutes:g} minutes | Measured | |\n|---|---|---|")
    for name, figure, passes in rows:
        print(f"| {name} | {figure} | {'ok' if passes else 'FAILED'} |")
    return 0 if all(passes for *_, passes in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
