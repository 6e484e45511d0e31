"""The formats that pictures are written in."""

import io
from fractions import Fraction

import flowrt as fr
from flowrt.actors.video._picture import Picture

_USUAL_RATE = Fraction(25)


class Yuv:
    """Bare I420 pictures, one after another."""

    def encode(self, picture: Picture) -> list[bytes]:
        """The bytes to write next."""
        return [picture.tobytes()]

    def flush(self) -> list[bytes]:
        """The bytes to write last."""
        return []


class Y4m:
    """YUV4MPEG2. Its header needs a rate, so the first picture waits for the second's time."""

    def __init__(self) -> None:
        self._waiting: Picture | None = None
        self._shape: tuple[int, ...] | None = None

    def encode(self, picture: Picture) -> list[bytes]:
        if self._shape is None:
            self._shape, self._waiting = picture.y.shape, picture
            return []
        if picture.y.shape != self._shape:
            raise fr.InputError(
                f"The pictures change size to {picture.width}x{picture.height}, "
                "which Y4M cannot hold: write .yuv or .png instead."
            )
        return [*self._release(picture.time), b"FRAME\n", picture.tobytes()]

    def flush(self) -> list[bytes]:
        return self._release(None)

    def _release(self, next_time: float | None) -> list[bytes]:
        first, self._waiting = self._waiting, None
        if first is None:
            return []
        rate = _USUAL_RATE
        if next_time is not None and next_time > first.time:
            rate = 1 / Fraction(next_time - first.time).limit_denominator(1 << 16)
        header = (
            f"YUV4MPEG2 W{first.width} H{first.height} F{rate.numerator}:{rate.denominator} Ip "
            f"A{first.aspect[0]}:{first.aspect[1]} C420mpeg2\nFRAME\n"
        )
        return [header.encode(), first.tobytes()]


def png(picture: Picture) -> bytes:
    """One picture as an RGB image."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(picture.rgb()).save(file, "PNG", compress_level=1)
    return file.getvalue()
