"""Measure the MPEG-4 decoder beside FFmpeg: speed, tracing's share, memory and start-up.

    ../shared/video/make-bench-clips CLIPS
    python tools/bench_mpeg4.py CLIPS/simple_720p.m4v [--rounds N] [--only speed ...]

Speeds leave out each contender's imports and loading, and ours includes setting the network up
and closing the trace. Every contender decodes and drops its pictures.
"""

import argparse
import functools
import os
import re
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from _bench import Process, interleave, machine, print_table, run_process

CHILD = Path(__file__).with_name("_bench_mpeg4_child.py")
FLOWRT = Path(sys.executable).with_name("flowrt")

BASELINE = """
import numba, structlog, trio

@numba.njit(cache=True)
def kernel(x):
    return x + 1

kernel(1)
"""


def child(*arguments: object) -> str:
    return run_process([sys.executable, CHILD, *map(str, arguments)]).stdout


def child_seconds(*arguments: object) -> float:
    return float(child(*arguments))


def ffmpeg_seconds(clip: Path, threads: int) -> float:
    options = ["-nostdin", "-nostats", "-benchmark", "-threads", str(threads)]
    report = run_process(["ffmpeg", *options, "-i", clip, "-f", "null", "-"]).stderr
    return float(re.findall(r"rtime=([\d.]+)s", report)[-1])


def speed(clip: Path, rounds: int) -> None:
    (pictures,) = {int(child("verify", clip, lanes)) for lanes in (1, 2)}
    print(f"All {pictures:,} pictures equal FFmpeg's, traced, on one lane and on two.\n")

    ours = {
        f"flowrt, traced, lanes: {lanes}": functools.partial(child_seconds, "flowrt", clip, lanes)
        for lanes in (1, 2)
    }
    decoders = {
        f"FFmpeg {child('version').strip()} in PyAV": functools.partial(child_seconds, "pyav")
    }
    if shutil.which("ffmpeg"):
        decoders[f"ffmpeg {run_process(['ffmpeg', '-version']).stdout.split()[2]}"] = ffmpeg_seconds
    peers = {
        f"{name}, threads: {threads}": functools.partial(measure, clip, threads)
        for name, measure in decoders.items()
        for threads in sorted({1, 2, 3, 4, os.cpu_count() or 1})
    }
    seconds = interleave(ours | peers, rounds, warm_up=False)
    best = min((seconds[name] for name in peers), key=lambda samples: samples.median)
    print_table(
        ["Decoder", "Pictures a second", "Against FFmpeg's best"],
        [
            [name, f"{taken.map(lambda s: pictures / s):,.0f}", f"{best / taken:.2f}"]
            for name, taken in seconds.items()
        ],
    )


def tracing(clip: Path, rounds: int) -> None:
    # A share this small needs more rounds, and closer together, than fresh processes allow.
    print(child("tracing", clip, 6 * rounds))
    print(child("writing", clip, rounds))


def app(*arguments: str | Path, env: dict[str, str] | None = None) -> Process:
    return run_process([FLOWRT, "run", "apps/mpeg4", *arguments], env=env)


def memory(clip: Path, rounds: int) -> None:
    longer = Path("longer.m4v")
    with longer.open("wb") as file:
        for _ in range(10):
            with clip.open("rb") as part:
                shutil.copyfileobj(part, file)
    peaks = interleave(
        {
            "the clip": lambda: app(clip, "--lanes", "2").peak_mb,
            "ten times as long": lambda: app(longer, "--lanes", "2").peak_mb,
        },
        min(rounds, 3),
        warm_up=False,
    )
    print_table(["Input", "Peak memory, MB"], [[name, f"{mb:.0f}"] for name, mb in peaks.items()])


def startup(_clip: Path, rounds: int) -> None:
    Path("baseline.py").write_text(BASELINE)

    def baseline() -> float:
        return run_process([sys.executable, "baseline.py"]).wall_s

    def first_run() -> float:
        return app(env={"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=Path.cwd())}).wall_s

    second = interleave({"baseline": baseline, "app": lambda: app().wall_s}, 2 * rounds)
    first = interleave({"baseline": baseline, "app": first_run}, min(rounds, 3), warm_up=False)
    print_table(
        ["Bundled clip, whole process", "Seconds", "Baseline script", "Ratio"],
        [
            [name, f"{s['app']:.2f}", f"{s['baseline']:.2f}", f"{s['app'] / s['baseline']:.2f}"]
            for name, s in {"second run": second, "first, compiling run": first}.items()
        ],
    )


def main() -> None:
    benchmarks = {each.__name__: each for each in (speed, tracing, memory, startup)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clip", type=Path, help="a raw Simple Profile stream")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    arguments = parser.parse_args()
    clip = arguments.clip.resolve()

    print(f"{clip.name} on {machine()}, Numba {version('numba')}, PyAV {version('av')}")
    print("Medians, with the least and the greatest.\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        app()  # Compiles, if need be.
        for name in arguments.only:
            benchmarks[name](clip, arguments.rounds)


if __name__ == "__main__":
    main()
