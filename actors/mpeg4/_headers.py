"""The actor that reads headers, and so decides what is decoded, skipped or refused."""

import re

import flowrt as fr
from flowrt.actors.mpeg4 import _syntax
from flowrt.actors.mpeg4._bits import padded
from flowrt.actors.mpeg4._damage import DamageLog
from flowrt.actors.mpeg4._syntax import Bits, DamagedError, Layer, UnsupportedError
from flowrt.actors.mpeg4._tokens import CodedVop

# The values of start codes.
_VIDEO_OBJECT_LAYER = range(0x20, 0x30)
_USER_DATA, _GROUP_OF_VOP, _VOP = 0xB2, 0xB3, 0xB6

_XVID_SIGNATURE = re.compile(rb"XviD\d")


class Headers(fr.Actor):
    """Sends each coded VOP with its header read. A VOP that is not coded gives no picture."""

    unit = fr.In[bytes]()
    out = fr.Out[CodedVop]()

    def __init__(self) -> None:
        self._layer: Layer | None = None
        self._by_xvid = False
        self._seconds = 0
        self._sent = 0
        self._without_layer = 0
        self._damage = DamageLog()

    @fr.action
    def read(self, unit: bytes) -> None:
        try:
            self._read(unit)
        except DamagedError as error:
            self._damage.report("skipped a damaged header", picture=self._sent, why=str(error))
        except UnsupportedError as error:
            self._refuse(str(error), repeated_layer=unit[0] != _VOP and self._sent > 0)

    def finish(self) -> None:
        if not self._sent and self._layer is None:
            raise fr.InputError("The video has no readable VOL header to give its pictures' size.")
        if not self._sent:
            raise fr.InputError("The video has headers, but no picture that can be decoded.")
        self._damage.conclude()

    def _refuse(self, tool: str, *, repeated_layer: bool) -> None:
        # One wrong bit in a repeated header looks like a new tool, and must not cost the pictures.
        if not repeated_layer:
            message = f"The video uses {tool}, which this decoder does not decode."
            raise fr.InputError(message) from None
        self._layer = None
        self._damage.report(f"skipping VOPs whose header calls for {tool}", picture=self._sent)

    def _read(self, unit: bytes) -> None:
        code, bits = unit[0], Bits(unit, first_byte=1)
        if code == _VOP:
            self._read_vop(unit, bits)
        elif code in _VIDEO_OBJECT_LAYER:
            self._read_layer(bits)
        elif code == _GROUP_OF_VOP:
            self._seconds = _syntax.parse_time_code(bits)
        elif code == _USER_DATA and _XVID_SIGNATURE.match(unit, 1):
            self._by_xvid = True

    def _read_layer(self, bits: Bits) -> None:
        self._layer = _syntax.parse_layer(bits)
        if self._without_layer:
            self._damage.report("skipped VOPs that had no header", vops=self._without_layer)
            self._without_layer = 0

    def _read_vop(self, unit: bytes, bits: Bits) -> None:
        if self._layer is None:
            self._without_layer += 1
            return
        vop, self._seconds = _syntax.parse_vop(bits, self._layer, self._seconds)
        if vop is not None:
            vop.number, vop.xvid_idct = self._sent, self._by_xvid
            self._send(CodedVop(vop, padded(unit)))
            self._sent += 1

    def _send(self, coded: CodedVop) -> None:
        self.out.put(coded)
