"""Finding cells in the first frame, as peaks of the GICOV (Dong, Ray and Acton, 2005).

That score is the mean of the outward gradient round a circle, over its standard deviation.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._loading import kernels_of, load
from flowrt.actors._rodinia.leukocyte.method import MARGIN, Floats, Frame, Method, Points
from flowrt.actors._rodinia.leukocyte.outlines import refined
from flowrt.actors._rodinia.leukocyte.video import Video
from flowrt.kernels import inline, kernel, reads, writes

_RODINIAS_VESSEL = 110, 328
_THRESHOLD = 1.8
_APART = 12  # A peak is the highest score within this many pixels.

# The original takes this from each y and never gives it back. It drops the cells that are then
# near the top.
_LOST_ROWS, _FIRST_KEPT_ROW = 40, 55


def searched_rows(video: Video, stated: tuple[int, int] | None) -> range:
    """The rows in which cells are looked for."""
    least = 2 * MARGIN + 1
    if min(video.height, video.width) < least:
        raise fr.InputError(
            f"Frames of {video.width} x {video.height} are too small: a cell needs {least} pixels "
            "each way."
        )
    is_like_rodinias = (video.width, video.height) == (640, 480)
    first, last = stated or (_RODINIAS_VESSEL if is_like_rodinias else (0, video.height - 1))
    if first < 0 or last >= video.height or last + 1 - first < least:
        raise fr.InputError(
            f"--region must span at least {least} of the rows 0 to {video.height - 1}, and "
            f"{first} to {last} do not."
        )
    return range(first, last + 1)


def gradient_planes(image: Frame) -> Floats:
    """Along x, and along y."""
    return np.array(np.gradient(image.astype(np.float64), axis=(1, 0)))


def located(frame: Frame, rows: range, scores: Floats, method: Method) -> Points:
    """The centres of the cells in `rows`, from the scores within their margin."""
    is_peak = np.empty(scores.shape, np.bool_)
    find_peaks(scores, is_peak)
    if method.as_original:
        is_peak[: _FIRST_KEPT_ROW - MARGIN] = False
    y, x = np.array(is_peak.nonzero()) + MARGIN
    across, down = gradient_planes(frame[rows.start : rows.stop])
    centres = refined(across + 1j * down, x + 1j * y, np.sign(scores[is_peak]), method)
    return centres + 1j * (rows.start - _LOST_ROWS * method.as_original)


@inline
def _is_highest(scores: Floats, y: int, x: int) -> bool:
    for row in range(max(y - _APART, 0), min(y + _APART + 1, scores.shape[0])):
        for column in range(max(x - _APART, 0), min(x + _APART + 1, scores.shape[1])):
            is_near = (row - y) ** 2 + (column - x) ** 2 <= _APART**2
            if is_near and abs(scores[row, column]) > abs(scores[y, x]):
                return False
    return True


@kernel(reads(np.float64, 2), writes(np.bool_, 2))
def find_peaks(scores: Floats, is_peak: NDArray[np.bool_]) -> None:
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            is_peak[y, x] = abs(scores[y, x]) > _THRESHOLD and _is_highest(scores, y, x)


class Score(fr.Actor, devices=("cpu", "cuda")):
    """Sends the GICOV of a band of rows, but for the margin at each side."""

    frame = fr.In[Frame]()
    scores = fr.Out[Floats]()

    def __init__(self, rows: range, method: Method) -> None:
        self._seen = slice(rows.start - MARGIN, rows.stop + MARGIN)
        self._circles = method.circles()

    def start(self) -> None:
        self._kernels = kernels_of(__package__)

    @fr.action
    def score(self, frame: Frame) -> None:
        self.scores.put(self._kernels.score(gradient_planes(frame[self._seen]), *self._circles))


class Locate(fr.Actor):
    """Finds the cells in the bands' scores, and deals them out to the groups in turn."""

    frame = fr.In[Frame]()

    def __init__(self, rows: range, bands: int, groups: int, method: Method) -> None:
        self.scores = [fr.In[Floats]() for _ in range(bands)]
        self.cells = [fr.Out[Points]() for _ in range(groups)]
        self._rows, self._method = rows, method

    def start(self) -> None:
        load(find_peaks)

    @fr.action
    def locate(self, frame: Frame, scores: Sequence[Floats]) -> None:
        centres = located(frame, self._rows, np.concatenate(scores), self._method)
        for group, port in enumerate(self.cells):
            port.put(centres[group :: len(self.cells)])
        fr.add_summary(
            f"Cells detected in rows {self._rows[0]} to {self._rows[-1]}: {len(centres):,}"
        )
