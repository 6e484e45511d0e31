"""The stages at the grain of one macroblock, where a firing is too short for Python.

The four that fire for each macroblock are native, over the same kernels as at the other grains.
Compiled code holds only arrays and numbers and cannot log, so a header travels as an array of one
record, and damage is counted in the tokens and reported by the frame store.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors.mpeg4._damage import DamageLog
from flowrt.actors.mpeg4._dequantise import PREDICTOR, dequantise
from flowrt.actors.mpeg4._headers import Headers
from flowrt.actors.mpeg4._idct import idct
from flowrt.actors.mpeg4._layout import GREY, frame_shape
from flowrt.actors.mpeg4._motion import compensate
from flowrt.actors.mpeg4._parse import PARSER, parse
from flowrt.actors.mpeg4._stages import Stage, completed
from flowrt.actors.mpeg4._tokens import I_VOP, MACROBLOCK, VOP, Bytes, CodedVop, Vop
from flowrt.actors.video import Picture

Header: TypeAlias = Annotated[NDArray[np.void], VOP]
Samples: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.uint8]]


class Macroblock(NamedTuple):
    """A `Run` of one."""

    header: Header
    record: Annotated[NDArray[np.void], MACROBLOCK]
    blocks: np.ndarray[tuple[int, int], np.dtype[np.int16]]
    is_lost: bool


class Built(NamedTuple):
    """A `Frame`, and what it lacked."""

    header: Header
    samples: Samples
    lost: int
    had_reference: bool


def no_reference() -> Samples:
    samples: Samples = np.empty((0, 0), np.uint8)
    samples.setflags(write=False)
    return samples


class BoxedHeaders(Headers):
    out = fr.Out[tuple[Header, Bytes]]()  # type: ignore[assignment]

    def _send(self, coded: CodedVop) -> None:
        self.out.put((coded.vop.boxed, coded.data))


class Parse(fr.Actor, native=True):
    coded = fr.In[tuple[Header, Bytes]]()
    out = fr.Out[Macroblock]()

    def __init__(self) -> None:
        self._state, self._header = np.zeros(1, PARSER), np.zeros(1, VOP)
        self._data: Bytes = np.frombuffer(b"", np.uint8)
        self._remaining = 0

    @fr.action(guard=lambda self: self._remaining)
    def resume(self) -> None:
        record, blocks = np.empty(1, MACROBLOCK), np.empty((6, 64), np.int16)
        used, lost = parse(self._state, self._header, self._data, record, blocks)
        self.out.put(Macroblock(self._header, record, blocks[:used], lost > 0))
        self._remaining -= 1

    @fr.action
    def begin(self, coded: tuple[Header, Bytes]) -> None:
        header, self._data = coded
        self._header = header.copy()  # Once, or each stage that writes would copy it.
        self._remaining = header[0]["columns"] * header[0]["rows"]
        self.resume()


class Dequantise(fr.Actor, native=True):
    run = fr.In[Macroblock](writes=True)
    out = fr.Out[Macroblock]()

    def __init__(self) -> None:
        self._state = np.zeros(1, PREDICTOR)

    @fr.action
    def reconstruct(self, run: Macroblock) -> None:
        dequantise(self._state, run.header, run.record, run.blocks)
        self.out.put(run)


class Idct(fr.Actor, native=True):
    run = fr.In[Macroblock](writes=True)
    out = fr.Out[Macroblock]()

    @fr.action
    def transform(self, run: Macroblock) -> None:
        idct(run.header, run.blocks)
        self.out.put(run)


class Motion(fr.Actor, native=True):
    run = fr.In[Macroblock]()
    reference = fr.In[Samples]()
    out = fr.Out[Built]()

    def __init__(self) -> None:
        self._reference, self._frame = no_reference(), no_reference().copy()
        self._remaining = self._lost = 0
        self._has_reference = False

    @fr.action(guard=lambda self: self._remaining)
    def resume(self, run: Macroblock) -> None:
        compensate(run.header, run.record, run.blocks, self._reference, self._frame)
        self._remaining -= 1
        self._lost += run.is_lost
        if not self._remaining:
            self.out.put(Built(run.header, self._frame, self._lost, self._has_reference))

    @fr.action
    def begin(self, run: Macroblock, reference: Samples) -> None:
        columns, rows = run.header[0]["columns"], run.header[0]["rows"]
        shape = frame_shape(columns, rows)
        self._has_reference = reference.shape == shape
        if self._has_reference:
            self._reference = reference
        else:
            self._reference = np.full(shape, GREY, np.uint8)
        self._frame = np.empty(shape, np.uint8)
        self._remaining, self._lost = columns * rows, 0
        self.resume(run)


class Store(Stage):
    frame = fr.In[Built](writes=True)
    reference = fr.Out[Samples]()
    out = fr.Out[Picture]()

    def __init__(self) -> None:
        self._damage = DamageLog()

    @fr.action
    def keep(self, frame: Built) -> None:
        vop = Vop.from_buffer_copy(frame.header.tobytes())
        if not frame.had_reference and vop.coding_type != I_VOP:
            self._damage.report("a picture's reference is missing", picture=vop.number)
        if frame.lost:
            self._damage.report("a picture is damaged", picture=vop.number, macroblocks=frame.lost)
        self.out.put(completed(vop, frame.samples))
        self.reference.put(frame.samples)

    def finish(self) -> None:
        self._damage.conclude()
