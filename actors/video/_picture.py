"""A decoded picture."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = Literal["bt601", "bt709"]
Field: TypeAlias = Literal["top", "bottom"]

# From limited range to RGB, by ITU-R BT.601 and BT.709. The rows are for Y, Cb and Cr.
_BLACK = np.array([16, 128, 128], np.float32)
_TO_RGB = {
    "bt601": [(1.16438,) * 3, (0, -0.39176, 2.01723), (1.59603, -0.81297, 0)],
    "bt709": [(1.16438,) * 3, (0, -0.21325, 2.11240), (1.79274, -0.53291, 0)],
}


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """Planes of 4:2:0 samples. The chrominance has half the width and height, rounded up."""

    y: NDArray[np.uint8]
    cb: NDArray[np.uint8]
    cr: NDArray[np.uint8]
    time: float = 0.0
    """When it is shown, in seconds."""
    aspect: tuple[int, int] = (1, 1)
    """A pixel's width to its height."""
    matrix: Matrix = "bt601"
    """How the planes, in limited range, stand for colours."""
    rate: Fraction | None = None
    """The video's pictures a second, where its container says."""
    first_field: Field | None = None
    """In interlaced video, the field that is shown first."""

    @property
    def width(self) -> int:
        return int(self.y.shape[1])

    @property
    def height(self) -> int:
        return int(self.y.shape[0])

    def tobytes(self) -> bytes:
        """The three planes, one after another: I420."""
        return b"".join(plane.tobytes() for plane in (self.y, self.cb, self.cr))

    def rgb(self) -> NDArray[np.uint8]:
        """The picture as an image: `uint8[height, width, 3]`."""
        cb, cr = (
            plane.repeat(2, 0).repeat(2, 1)[: self.height, : self.width]
            for plane in (self.cb, self.cr)
        )
        rgb = (np.dstack([self.y, cb, cr]) - _BLACK) @ np.array(_TO_RGB[self.matrix], np.float32)
        return np.asarray(rgb.round().clip(0, 255), np.uint8)
