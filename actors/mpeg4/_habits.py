"""Knowing an encoder by its signature, so as to depart from the standard where it did.

Each habit must be shared by the decoder, or its pictures drift from the encoder's. The builds that
have them are those that FFmpeg allows for.
"""

import re
from typing import NamedTuple

from flowrt.actors.mpeg4._tokens import BY_TABLE, TO_ODD, TOWARDS_ZERO, Boxed

_DIVX = re.compile(rb"DivX(\d{1,9})(?:Build|b)(\d{1,9})(p?)")
_XVID = re.compile(rb"XviD(\d{1,9})")
_OLD_LAVC = re.compile(rb"FFmpeg v[\d.]+ / libavcodec build: (\d{1,9})|FFmpe[^b]+b(\d{1,9})")
_LAVC = re.compile(rb"Lavc\d+\.\d+\.\d")
_OLDEST_LAVC, _MODERN_LAVC = 4600, 1 << 20
_XVID_TAGS = ("XVID", "XVIX", "RMP4", "ZMP4", "SIPP")


class Encoder(NamedTuple):
    """The builds that a stream's user data has named so far."""

    xvid: int | None = None
    divx: tuple[int, int] | None = None  # version and build
    lavc: int | None = None
    packs_b_vops: bool = False

    def updated(self, user_data: bytes) -> "Encoder":
        if found := _DIVX.match(user_data):
            return self._replace(divx=(int(found[1]), int(found[2])), packs_b_vops=bool(found[3]))
        if found := _XVID.match(user_data):
            return self._replace(xvid=int(found[1]))
        if found := _OLD_LAVC.match(user_data):
            return self._replace(lavc=int(found[1] or found[2]))
        if _LAVC.match(user_data):
            return self._replace(lavc=_MODERN_LAVC)
        return self._replace(lavc=_OLDEST_LAVC) if user_data.rstrip(b"\0") == b"ffmpeg" else self

    @property
    def is_divx_413(self) -> bool:
        """That build wrote warping points in a way of its own."""
        return self.divx == (500, 413) and self.xvid is None

    def set_habits(self, vop: Boxed, tag: str, *, has_bare_layer: bool) -> None:
        """Where there is no signature, a container's `tag` tells of an early build.

        DivX 4 is also known by a layer that states neither its object type nor its delay.
        """
        xvid, divx, lavc, tag = self.xvid, self.divx, self.lavc, tag.upper()
        if xvid is None and divx is None and lavc is None:
            xvid = 0 if tag in _XVID_TAGS else None
            divx = (400, 0) if tag == "DIVX" and has_bare_layer else None
        if xvid is not None:  # It signs as DivX too, to tell players of its packed B-VOPs.
            divx = None
        version, build = divx or (0, 0)

        vop["xvid_idct"] = xvid is not None
        vop["unclipped_dc"] = _up_to(xvid, 32) or _up_to(lavc, 4712)
        vop["visible_edge"] = _up_to(xvid, 12) or _up_to(lavc, 4669) or bool(divx and version < 500)
        vop["coarse_field_chroma"] = divx is not None
        vop["always_dct_type"] = tag == "XVIX"
        vop["quarter_chroma"] = TO_ODD if _up_to(xvid, 1) else TOWARDS_ZERO
        if version >= 500 and build < 1814:
            vop["quarter_chroma"] = BY_TABLE if version > 502 else TO_ODD


def _up_to(build: int | None, last: int) -> bool:
    return build is not None and build <= last
