"""The formats that pictures are written in."""

import io
import itertools
import statistics
from fractions import Fraction

import flowrt as fr
from flowrt.actors.video._picture import Picture

_USUAL_RATE = Fraction(25)
_PICTURES_FOR_A_RATE = 6
_SHORTEST_INTERVAL = 0.0005  # in seconds; any shorter is a fault of the stream's clock
_INTERLACING = {None: "p", "top": "t", "bottom": "b"}


class Yuv:
    """Bare I420 pictures, one after another."""

    def encode(self, picture: Picture) -> list[bytes]:
        """The bytes to write next."""
        return [picture.tobytes()]

    def flush(self) -> list[bytes]:
        """The bytes to write last."""
        return []


class Y4m:
    """YUV4MPEG2. Its header needs a rate: where none is known, a few pictures wait to show it."""

    def __init__(self) -> None:
        self._waiting: list[Picture] = []
        self._shape: tuple[int, ...] | None = None
        self._has_header = False

    def encode(self, picture: Picture) -> list[bytes]:
        self._shape = self._shape or picture.y.shape
        if picture.y.shape != self._shape:
            raise fr.InputError(
                f"The pictures change size to {picture.width}x{picture.height}, "
                "which Y4M cannot hold: write .yuv or .png instead."
            )
        self._waiting.append(picture)
        is_known = self._has_header or picture.rate or len(self._waiting) == _PICTURES_FOR_A_RATE
        return self.flush() if is_known else []

    def flush(self) -> list[bytes]:
        pictures, self._waiting = self._waiting, []
        header = [_y4m_header(pictures)] if pictures and not self._has_header else []
        self._has_header = True
        return header + [part for each in pictures for part in (b"FRAME\n", each.tobytes())]


def _y4m_header(pictures: list[Picture]) -> bytes:
    first = pictures[0]
    rate = first.rate or _rate([picture.time for picture in pictures])
    return (
        f"YUV4MPEG2 W{first.width} H{first.height} F{rate.numerator}:{rate.denominator} "
        f"I{_INTERLACING[first.first_field]} A{first.aspect[0]}:{first.aspect[1]} C420mpeg2\n"
    ).encode()


def _rate(times: list[float]) -> Fraction:
    """By the middle one of the intervals, as an encoder may have dropped a picture."""
    intervals = [b - a for a, b in itertools.pairwise(times) if b - a >= _SHORTEST_INTERVAL]
    if not intervals:
        return _USUAL_RATE
    return 1 / Fraction(statistics.median_low(intervals)).limit_denominator(1 << 16)


def png(picture: Picture) -> bytes:
    """One picture as an RGB image."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(picture.rgb()).save(file, "PNG", compress_level=1)
    return file.getvalue()
