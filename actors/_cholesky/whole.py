"""Actors that take a whole matrix: to factor it by a variant, and to check a factor."""

import math

import numpy as np

import flowrt as fr
from flowrt.actors._cholesky._blas import Values
from flowrt.actors._cholesky.variants import Variant

_BAND = 256


class Factor(fr.Actor):
    matrix = fr.In[Values](writes=True)
    out = fr.Out[Values]()

    def __init__(self, variant: Variant, tile: int, is_column_major: bool) -> None:
        self._variant, self._tile = variant, tile
        self._sample = np.eye(2, order="F" if is_column_major else "C")

    def start(self) -> None:
        self._variant.factor(self._sample, self._tile)  # Compiles the kernel.

    @fr.action
    def factor(self, matrix: Values) -> None:
        self._variant.factor(matrix, self._tile)
        self.out.put(matrix)


@fr.actor
def verify(factored: Values, *, original: Values, label: str, method: str) -> Values:
    """Refuses a factorization that broke down. Otherwise reports its residual, and sends L."""
    for at in np.flatnonzero(~(factored.diagonal() > 0))[:1]:
        raise fr.InputError(
            f"{label} is not positive definite: the pivot in row {at + 1:,} is not above zero. "
            "If rounding has done that, add a little to the diagonal."
        )
    lower, size = np.tril(factored), len(factored)
    fr.add_summary(
        f"{size:,} x {size:,}, {method}: the residual |A - L L'| / |A| is "
        f"{_residual(original, lower):.1e}"
    )
    return lower


def _residual(matrix: Values, lower: Values) -> float:
    """In the Frobenius norm, from the lower triangle: a third of the work of the whole product."""
    scale, squares = matrix.diagonal().max(), np.zeros(2)
    for left in range(0, len(matrix), _BAND):
        right = left + _BAND
        columns = matrix[left:, left:right]
        missing = columns - lower[left:, :right] @ lower[left:right, :right].T
        for at, part in enumerate((missing, columns)):
            part = np.tril(part / scale)
            squares[at] += 2 * np.vdot(part, part) - part.diagonal() @ part.diagonal()
    return math.sqrt(squares[0] / squares[1])
