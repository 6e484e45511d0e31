"""The actor that calls the parser, a batch of VOPs at a time."""

import numpy as np

import flowrt as fr
from flowrt.actors._loading import load
from flowrt.actors.mpeg4._damage import DamageLog
from flowrt.actors.mpeg4._headers import Coded
from flowrt.actors.mpeg4._parse import parse_combined_vops, parse_partitioned_vops
from flowrt.actors.mpeg4._parse_state import PARSER
from flowrt.actors.mpeg4._tokens import (
    BATCH_MACROBLOCKS,
    BATCH_VOPS,
    I_VOP,
    MACROBLOCK,
    Macroblocks,
    Run,
)


class Parse(fr.Actor):
    """Turns VOPs into runs of macroblocks: several VOPs to a run if `batched`, or else one.

    It also reports all damage, in the stream's order; if `strict`, by ending the run.
    """

    coded = fr.In[Coded](writes=True)  # Or each later slice of its VOPs would be copied.
    out = fr.Out[Run]()

    def __init__(self, *, batched: bool, strict: bool) -> None:
        self._most_vops = BATCH_VOPS if batched else 1
        self._damage = DamageLog(strict=strict)
        self._state = np.zeros(1, PARSER)
        self._reference = np.zeros(0, MACROBLOCK)
        self._size = (0, 0)
        self._macroblock_pool, self._block_pool = fr.Pool(), fr.Pool()
        self._done = self._total = 0
        self._faults: dict[int, str] = {}  # by the index of a VOP in the batch under way

    def start(self) -> None:
        load(parse_combined_vops)

    @fr.action(guard=lambda self: self._done < self._total)
    def resume(self) -> None:
        vops = self._coded.vops[self._done : self._done + self._batch]
        room = self._batch * len(self._reference)
        macroblocks = self._macroblock_pool.empty(room, MACROBLOCK)
        macroblocks = macroblocks[: len(vops) * len(self._reference)]
        blocks = self._block_pool.empty((6 * room + 1, 64), np.int16)
        data = self._coded.data
        used, faults = self._parse(self._state, vops, data, self._reference, macroblocks, blocks)
        if faults:
            self._note_faults(macroblocks.reshape(len(vops), -1))
        self._damage.follow(vops, self._faults)
        self.out.put(Run(vops, macroblocks, blocks[:used]))
        self._done, self._faults = self._done + len(vops), {}
        if self._done == self._total:
            self._damage.note_gap(self._coded.fault)

    @fr.action
    def begin(self, coded: Coded) -> None:
        self._coded, self._done, self._total = coded, 0, len(coded.vops)
        if not self._total:
            self._damage.note_gap(coded.fault)
            return
        first = coded.vops[0]
        count, size = int(first["columns"] * first["rows"]), (first["width"], first["height"])
        if size != self._size:
            self._size, self._reference = size, np.zeros(count, MACROBLOCK)
            if first["coding_type"] != I_VOP:
                self._damage.note_gap("the picture that it builds on is missing")
        self._batch = min(max(BATCH_MACROBLOCKS // count, 1), self._most_vops)
        self._parse = parse_partitioned_vops if first["data_partitioned"] else parse_combined_vops
        load(self._parse)
        self.resume()

    def finish(self) -> None:
        self._damage.conclude()

    def _note_faults(self, pictures: Macroblocks) -> None:
        for index in np.flatnonzero(self._state["damaged"][0, : len(pictures)]).tolist():
            lost, total = pictures[index]["lost"].sum(), pictures.shape[1]
            fault = f"{lost} of its {total} macroblocks are lost" if lost else "its data is invalid"
            self._faults.setdefault(index, fault)
