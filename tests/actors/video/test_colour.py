"""The colour converter against the formulas of ITU-R BT.601 and BT.709."""

import numpy as np
import pytest
from support.video import feed, run_chain

from flowrt.actors.video import Picture, to_rgb

RED_AND_BLUE = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


@pytest.mark.parametrize("matrix", RED_AND_BLUE)
@pytest.mark.parametrize(("height", "width"), [(1, 1), (3, 17), (32, 48), (15, 101)])
def test_colours_are_the_nearest_to_the_formulas(matrix, height, width):
    planes = np.random.default_rng(0).integers(0, 256, (3, height, width), np.uint8)
    y, cb, cr = planes[0], planes[1, ::2, ::2], planes[2, ::2, ::2]
    (image,) = run_chain(feed(tokens=[Picture(y, cb, cr, matrix=matrix)]), to_rgb())

    kr, kb = RED_AND_BLUE[matrix]
    u, v = ((np.kron(plane, np.ones((2, 2)))[:height, :width] - 128) / 224 for plane in (cb, cr))
    grey = (y - 16.0) / 219
    red, blue = grey + 2 * (1 - kr) * v, grey + 2 * (1 - kb) * u
    green = (grey - kr * red - kb * blue) / (1 - kr - kb)
    assert image.dtype == np.uint8
    assert abs(image - 255 * np.dstack([red, green, blue]).clip(0, 1)).max() < 0.51


def test_planes_of_the_wrong_size_are_refused():
    with pytest.raises(ValueError, match="half the size"):
        Picture(*np.zeros((3, 4, 4), np.uint8)).rgb()
