"""The decoder's wiring."""

from typing import get_args

import flowrt as fr
from flowrt.actors.mpeg4._headers import Headers
from flowrt.actors.mpeg4._split import Split
from flowrt.actors.mpeg4._stages import Dequantise, Grain, Idct, Motion, Parse, Store

# Room enough for actors to fire in bursts, and little enough for the tokens to stay in the cache.
_CODED_CAPACITY = 16
_RUN_CAPACITY = {"picture": 4, "row": 64, "macroblock": 512}


def decoder(*, grain: Grain = "picture") -> fr.Network:
    """A network that takes `packets` of bytes, cut anywhere, and sends each `Picture` to `out`.

    Args:
        grain: How much of a picture a token holds between the stages. The pictures are the same.
    """
    if grain not in get_args(Grain):
        raise fr.InputError(f"The grain is one of {', '.join(get_args(Grain))}, not {grain!r}.")
    split, headers, parse = Split().on_lane(0), Headers().on_lane(0), Parse(grain).on_lane(0)
    dequantise, idct = Dequantise().on_lane(0), Idct().on_lane(0)
    motion, store = Motion().on_lane(1), Store().on_lane(1)

    net = fr.Network().named("decoder")
    net.connect(split, headers, parse, capacity=_CODED_CAPACITY)
    net.connect(parse, dequantise, idct, capacity=_RUN_CAPACITY[grain])
    net.connect(idct, motion.run, capacity=2 * _RUN_CAPACITY[grain])  # Between the lanes.
    net.connect(motion, store, capacity=1)
    net.connect(store.reference, motion.reference, capacity=1, initial=[None])
    net.expose(packets=split.packet, out=store.out)
    return net
