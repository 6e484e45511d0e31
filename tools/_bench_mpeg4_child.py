"""The measurements of bench_mpeg4.py that run in fresh processes. Each prints its result."""

import os
import subprocess
import sys
import time
from pathlib import Path

from _bench import interleave, print_table


def time_app(clip: str, lanes: int, *, trace: bool = True, frames: int | None = None) -> float:
    import flowrt as fr
    from flowrt.apps.mpeg4.app import network

    began = time.perf_counter()
    fr.run(network(clip, frames=frames), lanes=lanes, trace=trace, log_level="warning")
    return time.perf_counter() - began


def flowrt(clip: str, lanes: str) -> None:
    if lanes == "1" and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(
            0, {max(os.sched_getaffinity(0))}
        )  # The trace gets no core of its own.
    time_app(clip, int(lanes), frames=5)  # Loads the kernels.
    print(time_app(clip, int(lanes)))


def tracing(clip: str, rounds: str) -> None:
    seconds = interleave(
        {"on": lambda: time_app(clip, 2), "off": lambda: time_app(clip, 2, trace=False)},
        int(rounds),
    )
    share = (seconds["off"] / seconds["on"]).map(lambda ratio: 1 - ratio)
    low, high = share.median_interval
    print_table(
        ["Traced, s", "Untraced, s", "Tracing's share", "Its median, with 95% confidence"],
        [
            [
                f"{seconds['on']:.3f}",
                f"{seconds['off']:.3f}",
                f"{share:.1%}",
                f"{low:.1%} to {high:.1%}",
            ]
        ],
    )


def writing(clip: str, rounds: str) -> None:
    """The share that encoding and writing chunks takes, timed directly, which noise cannot hide."""
    from flowrt.trace.recorder import Recorder

    spent, flush = [], Recorder.flush

    def timed_flush(recorder: Recorder, *, final: bool = False) -> None:
        began = time.thread_time()
        flush(recorder, final=final)
        spent.append(time.thread_time() - began)

    def share() -> float:
        spent.clear()
        wall = time_app(clip, 2)
        return sum(spent) / wall

    Recorder.flush = timed_flush
    shares = interleave({"share": share}, int(rounds))["share"]
    print(f"CPU time in the trace's writer, against the run's wall time: {shares:.1%}")


def is_avi(clip: str) -> bool:
    return Path(clip).suffix == ".avi"


def open_clip(clip: str):
    import av

    return av.open(clip, format="avi" if is_avi(clip) else "m4v")


def repeat(clip: str, times: str, longer: str) -> None:
    import av

    if not is_avi(clip):
        Path(longer).write_bytes(int(times) * Path(clip).read_bytes())
        return
    with open_clip(clip) as source, av.open(longer, "w") as target:
        template = source.streams.video[0]
        stream = target.add_stream_from_template(template)
        coded = [bytes(packet) for packet in source.demux(template) if packet.size]
        for number, packet in enumerate(map(av.Packet, int(times) * coded)):
            packet.stream, packet.time_base = stream, template.time_base
            packet.pts = packet.dts = number
            target.mux(packet)


def pyav(clip: str, threads: str) -> None:
    with open_clip(clip) as container:
        stream = container.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", int(threads)
        began = time.perf_counter()
        for _ in container.decode(stream):
            pass
        print(time.perf_counter() - began)


def version() -> None:
    import av

    print(av.ffmpeg_version_info)


def verify(clip: str, lanes: str) -> None:
    """Compare the traced app's pictures with FFmpeg's, and print their number."""
    import av

    command = [Path(sys.executable).with_name("flowrt"), "run", "apps/mpeg4", clip]
    with (
        subprocess.Popen(
            [*command, "--output", "-", "--lanes", lanes], stdout=subprocess.PIPE
        ) as app,
        av.open(app.stdout, format="yuv4mpegpipe") as ours,
        open_clip(clip) as theirs,
    ):
        theirs.streams.video[0].codec_context.options = {"flags": "+bitexact", "threads": "1"}
        count = 0
        for our, their in zip(ours.decode(video=0), theirs.decode(video=0), strict=True):
            if not (our.to_ndarray() == their.to_ndarray()).all():
                sys.exit(f"Picture {count} differs from FFmpeg's.")
            count += 1
    print(count)


if __name__ == "__main__":
    measurements = {
        each.__name__: each for each in (flowrt, tracing, writing, repeat, pyav, version, verify)
    }
    measurements[sys.argv[1]](*sys.argv[2:])
