"""The decoder's wiring."""

from typing import Any, get_args

import flowrt as fr
from flowrt.actors.mpeg4 import _native_stages as native
from flowrt.actors.mpeg4._headers import Headers
from flowrt.actors.mpeg4._split import Split
from flowrt.actors.mpeg4._stages import Dequantise, Grain, Idct, Motion, Parse, Store

# Room enough for actors to fire in bursts, and little enough for the tokens to stay in the cache.
_CODED_CAPACITY = 16
_RUN_CAPACITY = {"picture": 4, "row": 64, "macroblock": 256}


def decoder(*, grain: Grain = "picture") -> fr.Network:
    """A network that takes `packets` of bytes, cut anywhere, and sends each `Picture` to `out`.

    Args:
        grain: How much of a picture a token holds between the stages. The pictures are the same.
    """
    if grain not in get_args(Grain):
        raise fr.InputError(f"The grain is one of {', '.join(get_args(Grain))}, not {grain!r}.")
    stages: list[Any]
    if grain == "macroblock":
        stages = [Split(), native.BoxedHeaders().named("headers"), native.Parse()]
        stages += [native.Dequantise(), native.Idct(), native.Motion(), native.Store()]
        no_reference, lanes = native.no_reference(), (0, 0, 0, 0, 0, 0, 0)
    else:
        stages = [Split(), Headers(), Parse(grain), Dequantise(), Idct(), Motion(), Store()]
        no_reference, lanes = None, (0, 0, 0, 0, 0, 1, 1)
    split, headers, parse, dequantise, idct, motion, store = (
        stage.on_lane(lane) for stage, lane in zip(stages, lanes, strict=True)
    )

    net = fr.Network().named("decoder")
    net.connect(split, headers, parse, capacity=_CODED_CAPACITY)
    net.connect(parse, dequantise, idct, capacity=_RUN_CAPACITY[grain])
    net.connect(idct, motion.run, capacity=2 * _RUN_CAPACITY[grain])  # Between the lanes.
    net.connect(motion, store, capacity=1)
    net.connect(store.reference, motion.reference, capacity=1, initial=[no_reference])
    net.expose(packets=split.packet, out=store.out)
    return net
