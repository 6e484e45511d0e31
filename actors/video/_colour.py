"""From planes of 4:2:0 samples to RGB. Importing this loads Numba."""

import numpy as np
from numpy.typing import NDArray

from flowrt.kernels import compile_ahead, kernel, reads, scalar, simd, writes

_LANES = 16
_FRACTION_BITS = 16

# From limited range, by ITU-R BT.601 and BT.709: what Y adds to every colour, Cr to red, Cb and Cr
# to green, and Cb to blue.
_WEIGHTS = {
    name: (np.array(weights) * (1 << _FRACTION_BITS)).round().astype(np.int32)
    for name, weights in {
        "bt601": (1.16438, 1.59603, -0.39176, -0.81297, 2.01723),
        "bt709": (1.16438, 1.79274, -0.21325, -0.53291, 2.11240),
    }.items()
}

_doubled = simd.shuffler(np.arange(_LANES) // 2)
_interleaved = simd.shuffler(np.arange(3 * _LANES).reshape(3, _LANES).T.flat)


@kernel(
    *[reads(np.uint8)] * 3, reads(np.int32), scalar(np.int64), scalar(np.int64), writes(np.uint8)
)
def _convert(
    y: NDArray[np.uint8],
    cb: NDArray[np.uint8],
    cr: NDArray[np.uint8],
    weights: NDArray[np.int32],
    width: int,
    height: int,
    image: NDArray[np.uint8],
) -> None:
    """A row's last vector spills into the next row, so every array has a vector's room to spare."""
    luminance, to_red, cb_to_green, cr_to_green, to_blue = weights
    for row in range(height):
        for column in range(0, width, _LANES):
            at, half = row * width + column, (row >> 1) * ((width + 1) >> 1) + (column >> 1)
            grey = (simd.convert(simd.load(y, at, _LANES), np.int32) - 16) * luminance
            grey += 1 << (_FRACTION_BITS - 1)
            u = simd.convert(simd.load(cb, half, 8), np.int32) - 128
            v = simd.convert(simd.load(cr, half, 8), np.int32) - 128
            red = grey + _doubled(v * to_red)
            green = grey + _doubled(u * cb_to_green + v * cr_to_green)
            blue = grey + _doubled(u * to_blue)
            colours = simd.concatenate(simd.concatenate(red, green), simd.concatenate(blue, blue))
            samples = simd.saturate(colours >> _FRACTION_BITS, np.uint8)
            simd.store(image, 3 * at, _interleaved(samples))


def rgb(planes: tuple[NDArray[np.uint8], ...], matrix: str) -> NDArray[np.uint8]:
    height, width = planes[0].shape
    shapes = [plane.shape for plane in planes]
    if shapes[1:] != [((height + 1) // 2, (width + 1) // 2)] * 2:
        raise ValueError(
            f"Cb and Cr must be half the size of Y, rounded up; the three are {shapes}."
        )
    compile_ahead([_convert])
    y, cb, cr = map(_flat, planes)
    image = np.empty(3 * len(y), np.uint8)
    _convert(y, cb, cr, _WEIGHTS[matrix], width, height, image)
    return image[: 3 * width * height].reshape(height, width, 3)


def _flat(plane: NDArray[np.uint8]) -> NDArray[np.uint8]:
    samples = np.empty(plane.size + _LANES, np.uint8)
    samples[: plane.size].reshape(plane.shape)[:] = plane
    return samples
