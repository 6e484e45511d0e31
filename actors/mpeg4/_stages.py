"""The actors that call the kernels: each holds a stage's state, and passes tokens on."""

from typing import Literal, TypeAlias

import numpy as np
import structlog

import flowrt as fr
from flowrt.actors.mpeg4._damage import DamageLog
from flowrt.actors.mpeg4._dequantise import PREDICTOR, dequantise
from flowrt.actors.mpeg4._idct import idct
from flowrt.actors.mpeg4._layout import GREY, frame_shape, pad, visible_planes
from flowrt.actors.mpeg4._motion import compensate
from flowrt.actors.mpeg4._parse import PARSER, parse
from flowrt.actors.mpeg4._tokens import I_VOP, MACROBLOCK, Bytes, CodedVop, Frame, Run, Vop
from flowrt.actors.video import Picture
from flowrt.kernels import compile_ahead

log = structlog.get_logger()

Grain: TypeAlias = Literal["picture", "row", "macroblock"]

KERNELS = (parse, dequantise, idct, compensate, pad)

_DENSE_BYTES = 8  # for each macroblock


def _load_kernels() -> None:
    """Load or compile every stage's kernel at once, so that progress is counted once."""
    compiled = []

    def announce(index: int) -> None:
        compiled.append(index)
        name, step = KERNELS[index].__name__, f"{index + 1} of {len(KERNELS)}"
        log.info(f"compiling {name} ({step}), on the first run only")
        fr.progress("compiling", index, len(KERNELS))

    compile_ahead(KERNELS, announce)
    if compiled:
        fr.progress("compiling", len(KERNELS), len(KERNELS))


class Stage(fr.Actor):
    def start(self) -> None:
        _load_kernels()


class Parse(Stage):
    """Turns each VOP into runs of macroblocks, one run a firing."""

    coded = fr.In[CodedVop]()
    out = fr.Out[Run]()

    def __init__(self, grain: Grain) -> None:
        self._grain = grain
        self._state = np.zeros(1, PARSER)
        # A buffer takes up the memory of the most that it ever held, so keep the few dense VOPs
        # from swelling every buffer in turn.
        self._sparse_pool, self._dense_pool = fr.Pool(), fr.Pool()
        self._damage = DamageLog()
        self._run_length = self._remaining = self._lost = 0

    @fr.action(guard=lambda self: self._remaining)
    def resume(self) -> None:
        vop, data = self._coded
        macroblocks = np.empty(self._run_length, MACROBLOCK)
        blocks = self._pool.empty((6 * self._run_length, 64), np.int16)
        used, lost = parse(self._state, vop.boxed, data, macroblocks, blocks)
        self.out.put(Run(vop, macroblocks, blocks[:used]))
        self._remaining -= self._run_length
        self._lost += lost
        if self._lost and not self._remaining:
            self._damage.report("a picture is damaged", picture=vop.number, macroblocks=self._lost)

    @fr.action
    def begin(self, coded: CodedVop) -> None:
        columns, macroblocks = coded.vop.columns, coded.vop.columns * coded.vop.rows
        self._coded, self._remaining, self._lost = coded, macroblocks, 0
        self._run_length = columns if self._grain == "row" else macroblocks
        is_dense = len(coded.data) > _DENSE_BYTES * macroblocks
        self._pool: fr.Pool = self._dense_pool if is_dense else self._sparse_pool
        self.resume()

    def finish(self) -> None:
        self._damage.conclude()


class Dequantise(Stage):
    """AC/DC prediction and inverse quantisation."""

    run = fr.In[Run](writes=True)
    out = fr.Out[Run]()

    def __init__(self) -> None:
        self._state = np.zeros(1, PREDICTOR)

    @fr.action
    def reconstruct(self, run: Run) -> None:
        dequantise(self._state, run.vop.boxed, run.macroblocks, run.blocks)
        self.out.put(run)


class Idct(Stage):
    """The inverse DCT."""

    run = fr.In[Run](writes=True)
    out = fr.Out[Run]()

    @fr.action
    def transform(self, run: Run) -> None:
        idct(run.vop.boxed, run.blocks)
        self.out.put(run)


class Motion(Stage):
    """Builds each frame from its runs and its reference, which is None before the first."""

    run = fr.In[Run]()
    reference = fr.In[Frame | None]()
    out = fr.Out[Frame]()

    def __init__(self) -> None:
        self._pool = fr.Pool()
        self._damage = DamageLog()
        self._remaining = 0

    @fr.action(guard=lambda self: self._remaining)
    def resume(self, run: Run) -> None:
        compensate(run.vop.boxed, run.macroblocks, run.blocks, self._reference, self._frame)
        self._remaining -= len(run.macroblocks)
        if not self._remaining:
            self.out.put(Frame(run.vop, self._frame))

    @fr.action
    def begin(self, run: Run, reference: Frame | None) -> None:
        columns, rows = run.vop.columns, run.vop.rows
        shape = frame_shape(columns, rows)
        if reference is not None and reference.samples.shape == shape:
            self._reference = reference.samples
        else:
            self._reference = self._stand_in(run.vop, shape)
        self._frame = self._pool.empty(shape, np.uint8)
        self._remaining = columns * rows
        self.resume(run)

    def finish(self) -> None:
        self._damage.conclude()

    def _stand_in(self, vop: Vop, shape: tuple[int, int]) -> Bytes:
        if vop.coding_type != I_VOP:
            self._damage.report("a picture's reference is missing", picture=vop.number)
        return np.full(shape, GREY, np.uint8)


class Store(Stage):
    """The frame store: shows each frame, and sends it back with its borders as the reference."""

    frame = fr.In[Frame](writes=True)
    reference = fr.Out[Frame | None]()
    out = fr.Out[Picture]()

    @fr.action
    def keep(self, frame: Frame) -> None:
        self.out.put(completed(*frame))
        self.reference.put(frame)


def completed(vop: Vop, samples: Bytes) -> Picture:
    """Fill a frame's borders, and return the picture within them."""
    pad(vop.boxed, samples)
    y, cb, cr = visible_planes(samples, vop.width, vop.height)
    return Picture(y, cb, cr, vop.time / vop.time_resolution, (vop.aspect_width, vop.aspect_height))
