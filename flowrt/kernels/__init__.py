"""What authors of compiled kernels share: a decorator, its disk cache, and SIMD vectors.

Importing this package loads Numba. See docs/kernels.md.
"""

from flowrt.kernels import simd
from flowrt.kernels._compile import (
    Record,
    compile_ahead,
    inline,
    kernel,
    reads,
    scalar,
    several,
    subroutine,
    writes,
)

__all__ = [
    "Record",
    "compile_ahead",
    "inline",
    "kernel",
    "reads",
    "scalar",
    "several",
    "simd",
    "subroutine",
    "writes",
]
