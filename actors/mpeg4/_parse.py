"""Variable-length parsing: from VOPs' bits to macroblock records and levels (6.2.5)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from flowrt.actors.mpeg4._parse_bidirectional import parse_bidirectional
from flowrt.actors.mpeg4._parse_combined import parse_combined
from flowrt.actors.mpeg4._parse_packets import erase, next_packet
from flowrt.actors.mpeg4._parse_partitioned import parse_partitioned
from flowrt.actors.mpeg4._parse_state import PARSER
from flowrt.actors.mpeg4._tokens import (
    B_VOP,
    MACROBLOCK,
    VOP,
    Blocks,
    Boxed,
    Bytes,
    Macroblocks,
    Vops,
)
from flowrt.kernels import kernel, reads, writes

Parser: TypeAlias = Callable[
    [Boxed, Vops, Bytes, Macroblocks, Macroblocks, Blocks], tuple[int, int]
]


def _parser(parse_packet: Callable[..., int]) -> Parser:
    @kernel(
        writes(PARSER),
        reads(VOP),
        reads(np.uint8),
        writes(MACROBLOCK),
        writes(MACROBLOCK),
        writes(np.int16, 2),
    )
    def parse(
        parser: Boxed,
        vops: Vops,
        data: Bytes,
        kept: Macroblocks,
        batch: Macroblocks,
        blocks: Blocks,
    ) -> tuple[int, int]:
        """Fill `batch` with the macroblocks of `vops`, and `blocks`, which has one to spare.

        `kept` holds the latest reference's macroblocks from call to call, for the B-VOPs.
        Returns the number of blocks used, and of VOPs damaged.
        """
        state, count, reference, faults = parser[0], len(kept), -1, 0
        state.used = 0
        for index in range(len(vops)):
            vop, macroblocks = vops[index], batch[index * count : (index + 1) * count]
            future = kept if reference < 0 else batch[reference * count : (reference + 1) * count]
            erase(macroblocks)
            state.number = state.packet_start = state.settled = state.row_end = 0
            state.quantiser, state.is_faulty = vop.quantiser, False
            start = vop.position
            while state.number < count:
                if vop.coding_type == B_VOP:
                    stop = parse_bidirectional(state, vop, data, start, future, macroblocks, blocks)
                else:
                    stop, reference = (
                        parse_packet(state, vop, data, start, macroblocks, blocks),
                        index,
                    )
                start = next_packet(state, vop, data, start, stop, macroblocks)
            state.damaged[index] = state.is_faulty
            faults += state.is_faulty
        if reference >= 0 and not vops[reference].low_delay:
            for number in range(count):
                kept[number] = batch[reference * count + number]
        return state.used, faults

    return parse


# Few streams are partitioned, so the others are spared compiling for them.
parse_combined_vops = _parser(parse_combined)
parse_partitioned_vops = _parser(parse_partitioned)
