"""A decoded picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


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

    @property
    def width(self) -> int:
        return int(self.y.shape[1])

    @property
    def height(self) -> int:
        return int(self.y.shape[0])

    def tobytes(self) -> bytes:
        """The three planes, one after another: I420."""
        return b"".join(plane.tobytes() for plane in (self.y, self.cb, self.cr))
