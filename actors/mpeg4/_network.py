"""The decoder's wiring."""

import math
from typing import Any, Literal, TypeAlias, get_args

import flowrt as fr
from flowrt.actors._loading import expect
from flowrt.actors.mpeg4 import _native_stages as native
from flowrt.actors.mpeg4._dequantise import dequantise
from flowrt.actors.mpeg4._headers import Headers
from flowrt.actors.mpeg4._idct import idct
from flowrt.actors.mpeg4._motion import half_sample_motion
from flowrt.actors.mpeg4._parse import parse_combined_vops
from flowrt.actors.mpeg4._parse_actor import Parse
from flowrt.actors.mpeg4._seek import Seek
from flowrt.actors.mpeg4._split import Split, find_start_codes
from flowrt.actors.mpeg4._stages import Dequantise, Idct, Motion
from flowrt.actors.mpeg4._store import Store, no_references
from flowrt.actors.mpeg4._vop_header import read_headers

Grain: TypeAlias = Literal["batch", "picture", "row", "macroblock"]

# Room enough for actors to fire in bursts, and little enough for the tokens to stay in the cache.
_CODED_CAPACITY = 4
_RUN_CAPACITY = {"batch": 1, "picture": 2, "row": 64, "macroblock": 256}


def decoder(*, grain: Grain = "batch", start: float = 0, strict: bool = False) -> fr.Network:
    """A network that takes `packets` of bytes, cut anywhere, and sends each `Picture` to `out`.

    Args:
        grain: How much a token holds between the stages. The pictures are the same.
        start: The time in seconds before which pictures are left out, and if possible not decoded.
        strict: End the run at the first damage, rather than conceal it.
    """
    if grain not in get_args(Grain):
        raise fr.InputError(f"The grain is one of {', '.join(get_args(Grain))}, not {grain!r}.")
    if not 0 <= start < math.inf:
        raise fr.InputError(f"The start must be 0 seconds or more, not {start:g}.")
    expect(
        find_start_codes, read_headers, parse_combined_vops, dequantise, idct, half_sample_motion
    )
    seek = [Seek(start)] if start else []
    parse = Parse(batched=grain == "batch", strict=strict)
    front: list[Any] = [Split(), Headers(start), *seek, parse]
    net = fr.Network().named("decoder")
    net.connect(*(stage.on_lane(0) for stage in front), capacity=_CODED_CAPACITY)

    source, capacity = front[-1], _RUN_CAPACITY[grain]
    store = Store().on_lane(1)
    stages: list[Any]
    if grain in ("row", "macroblock"):
        source = native.Cut(into_rows=grain == "row").on_lane(1)
        net.connect(front[-1], source, capacity=2)
        stages, lanes = [native.Dequantise(), native.Idct(), native.Motion()], (1, 1, 1)
        store.on_device("cpu")
    else:
        stages, lanes = [Dequantise(), Idct(), Motion()], (0, 0, 1)
    *residuals, motion = (stage.on_lane(lane) for stage, lane in zip(stages, lanes, strict=True))

    net.connect(source, *residuals, capacity=capacity)
    net.connect(residuals[-1], motion.run, capacity=2 * capacity)  # Between the lanes.
    net.connect(motion, store, capacity=1)
    net.connect(store.references, motion.references, capacity=1, initial=[no_references()])
    net.expose(packets=front[0].packet, out=store.out)
    return net
