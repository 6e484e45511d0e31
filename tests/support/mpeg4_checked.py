"""Runs a slice of the fuzzer in a process of its own, where the bounds-checked mode can be on.

Prints, as JSON, what was compiled and what became of the streams. A stray index ends it with a
traceback.
"""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
from numba.core import event, types

FUZZER = Path(__file__).parents[2] / "tools" / "fuzz_mpeg4.py"
KEEPING_TIME = ("._clock", "._vop_header")  # in seconds


def float_variables(dispatchers):
    return [
        f"{dispatcher.__name__}: {name}"
        for dispatcher in dispatchers
        if dispatcher.py_func.__module__.startswith("flowrt")
        and not dispatcher.py_func.__module__.endswith(KEEPING_TIME)
        for result in dispatcher.overloads.values()
        for name, kind in result.type_annotation.typemap.items()
        if isinstance(kind, types.Float)
    ]


def bounds_are_checked():
    """Whether too little room for a kernel's results is noticed."""
    from flowrt.actors.mpeg4._split import find_start_codes

    backing = np.zeros(100, np.int64)
    try:
        find_start_codes(np.frombuffer(b"\0\0\x01" * 9, np.uint8), 0, False, backing[:2])
    except IndexError:
        return True
    return False


def pictures_are_ffmpegs():
    """For each stream, with the tools that have kernels of their own."""
    from support.mpeg4_headers import unit, vop_time
    from support.mpeg4_writer import random_stream
    from support.video import ffmpeg_pictures, our_pictures

    choices = [
        {"interlaced": True, "signature": b"XviD0064"},
        {"quarter_sample": True, "matrices": True, "warping_points": 1},
        {"partitioned": True, "reversible": True, "dc_thresholds": False},
    ]
    streams = [random_stream(0, 70, 50, b_vops=True, **tools) for tools in choices]
    # The longest rows, with every macroblock of one kind: none is coded in the P- or the B-VOP.
    still = unit(0xB6, "01" + vop_time(2) + "1" + "0" + "000" + "00100" + "001" + "1" * 256)
    between = unit(0xB6, "10" + vop_time(1) + "1" + "000" + "00100" + "001" + "001")
    streams.append(random_stream(0, 4096, 16, 1, b_vops=True) + still + between)
    return [our_pictures(stream) == ffmpeg_pictures(stream) for stream in streams]


def main(streams, folder):
    with event.install_recorder("numba:compile") as recorder:
        tally = runpy.run_path(str(FUZZER))["fuzz"](streams, 0, folder / "failure.m4v")
    compiled = {record.data["dispatcher"] for _, record in recorder.buffer}
    report = {
        "compiled": sorted(dispatcher.__name__ for dispatcher in compiled),
        "floats": float_variables(compiled),
        "exact": pictures_are_ffmpegs(),
        "checked": bounds_are_checked(),
    }
    print(json.dumps(report | tally))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
