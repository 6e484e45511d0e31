"""Integer SIMD vectors for kernels, as plain LLVM vectors that any processor can run.

A vector has an element type and a number of lanes, both fixed at compile time. The operators
`+ - * & | ^ << >>` work lane by lane and wrap round; either side may be an integer. Everything
here exists in compiled code only.
"""

from flowrt.kernels.simd._arithmetic import (
    absolute,
    any_set,
    average,
    clip,
    dot_pairs,
    total,
    where,
)
from flowrt.kernels.simd._lanes import (
    concatenate,
    convert,
    part,
    reinterpret,
    repeat,
    saturate,
    shuffler,
    splat,
)
from flowrt.kernels.simd._memory import gather, load, load_big_endian, prefetch, store
from flowrt.kernels.simd._vector import Vector

__all__ = [
    "Vector",
    "absolute",
    "any_set",
    "average",
    "clip",
    "concatenate",
    "convert",
    "dot_pairs",
    "gather",
    "load",
    "load_big_endian",
    "part",
    "prefetch",
    "reinterpret",
    "repeat",
    "saturate",
    "shuffler",
    "splat",
    "store",
    "total",
    "where",
]
