"""The actors from levels to frames, at the grains where a token holds whole VOPs."""

import numpy as np

import flowrt as fr
from flowrt.actors.mpeg4._dequantise import DEQUANTISER, dequantise
from flowrt.actors.mpeg4._idct import idct
from flowrt.actors.mpeg4._layout import frame_shape, or_grey
from flowrt.actors.mpeg4._loading import load
from flowrt.actors.mpeg4._motion import (
    FRAMES_A_CALL,
    WORKSPACE,
    half_sample_motion,
    quarter_sample_motion,
)
from flowrt.actors.mpeg4._tokens import Built, References, Run


class Dequantise(fr.Actor):
    """AC/DC prediction and inverse quantisation."""

    run = fr.In[Run](writes=True)
    out = fr.Out[Run]()

    def __init__(self) -> None:
        self._state = np.zeros(1, DEQUANTISER)

    def start(self) -> None:
        load(dequantise)

    @fr.action
    def reconstruct(self, run: Run) -> None:
        dequantise(self._state, run.vops, run.first, run.macroblocks, run.blocks)
        self.out.put(run)


class Idct(fr.Actor):
    """The inverse DCT."""

    run = fr.In[Run](writes=True)
    out = fr.Out[Run]()

    def start(self) -> None:
        load(idct)

    @fr.action
    def transform(self, run: Run) -> None:
        idct(run.vops, run.blocks)
        self.out.put(run)


class Motion(fr.Actor):
    """Builds the frames of a run, from its references and from each other."""

    run = fr.In[Run]()
    references = fr.In[References]()
    out = fr.Out[Built]()

    def __init__(self) -> None:
        self._workspace = np.zeros(1, WORKSPACE)
        self._pool = fr.Pool()

    def start(self) -> None:
        load(half_sample_motion)

    @fr.action
    def build(self, run: Run, references: References) -> None:
        vops, macroblocks, blocks, _ = run
        layer = vops[0]
        compensate = quarter_sample_motion if layer["quarter_sample"] else half_sample_motion
        load(compensate)
        shape = frame_shape(int(layer["columns"]), int(layer["rows"]))
        references = References(*(or_grey(reference, shape) for reference in references))
        frames = [self._pool.empty(shape, np.uint8) for _ in range(len(vops))]
        for start in range(0, len(vops), FRAMES_A_CALL):
            some = slice(start, start + FRAMES_A_CALL)
            targets = tuple((frames[some] * FRAMES_A_CALL)[:FRAMES_A_CALL])
            rest = macroblocks[start * len(macroblocks) // len(vops) :]
            used = compensate(self._workspace, vops[some], 0, rest, blocks, *references, targets)
            blocks, references = blocks[used:], references.after(vops[some], frames[some])
        self.out.put((vops, frames))
