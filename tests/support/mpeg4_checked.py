"""Decodes damaged streams in a process of its own, where the bounds-checked mode can be on.

Prints, as JSON, what was compiled and what became of the streams. A stray index ends it with a
traceback.
"""

import json
import random
import sys
from collections import Counter

import numpy as np
from numba.core import event, types
from support.mpeg4_writer import random_stream
from support.video import decode, encode

import flowrt as fr
from flowrt.actors.mpeg4 import _stages
from flowrt.actors.mpeg4._tokens import Vop
from flowrt.kernels import compile_ahead

HEADER_BYTES = 40


def mutate(rng, stream):
    data = bytearray(stream)
    for _ in range(rng.choice([1, 2, 8])):
        # The size is left alone mostly, since large pictures only make the test slow.
        at = rng.randrange(0 if rng.random() < 0.1 else min(HEADER_BYTES, len(data) - 1), len(data))
        span = rng.choice([1, 4, 64])
        match rng.randrange(7):
            case 0:
                data[at : at + span] = rng.randbytes(span)
            case 1:
                data[at : at + span] = rng.choice([b"\0", b"\xff"]) * span
            case 2:
                del data[at + 1 : at + 1 + span]
            case 3:
                del data[at + 1 :]
            case _:
                data[at] ^= 1 << rng.randrange(8)
    return bytes(data)


def float_variables(dispatchers):
    return [
        f"{dispatcher.__name__}: {name}"
        for dispatcher in dispatchers
        if dispatcher.py_func.__module__.startswith("flowrt")
        for result in dispatcher.overloads.values()
        for name, kind in result.type_annotation.typemap.items()
        if isinstance(kind, types.Float)
    ]


def bounds_are_checked():
    """Whether a frame that is too small for its VOP is noticed."""
    backing = np.zeros((200, 80), np.uint8)
    try:
        _stages.pad(Vop(columns=1, rows=1).boxed, backing[:40])
    except IndexError:
        return True
    return False


def main(mutations):
    with event.install_recorder("numba:compile") as recorder:
        compile_ahead(_stages.KERNELS)
    compiled = {record.data["dispatcher"] for _, record in recorder.buffer}

    rng, outcomes = random.Random(1), Counter()
    streams = [random_stream(seed, 50, 35, signature=b"XviD0064" * (seed % 2)) for seed in range(6)]
    streams += [encode(flags="+mv4+aic", ps=60), encode(16, 16, qmax=2)]
    for _ in range(mutations):
        # Several streams to a run, since starting a run takes longer than decoding one.
        stream = b"".join(mutate(rng, rng.choice(streams)) for _ in range(10))
        try:
            outcomes["pictures"] += len(
                decode(stream, grain=rng.choice(["picture", "row"]), lanes=1)
            )
        except fr.InputError:
            outcomes["refused"] += 1
    report = {
        "compiled": sorted(dispatcher.__name__ for dispatcher in compiled),
        "floats": float_variables(compiled),
        "checked": bounds_are_checked(),
    }
    print(json.dumps(report | outcomes))


if __name__ == "__main__":
    main(int(sys.argv[1]))
