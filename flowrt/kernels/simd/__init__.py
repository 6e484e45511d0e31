"""Integer SIMD vectors for kernels, as plain LLVM vectors that any processor can run.

A vector has an element type and a number of lanes, both fixed at compile time. The operators
`+ - * & | ^ << >>` work lane by lane and wrap round; either side may be an integer. Everything
here exists in compiled code only.
"""

from flowrt.kernels.simd._arithmetic import any_set, average, clip, dot_pairs
from flowrt.kernels.simd._lanes import concatenate, convert, reinterpret, repeat, saturate, splat
from flowrt.kernels.simd._memory import load, load_big_endian, store
from flowrt.kernels.simd._vector import Vector

__all__ = [
    "Vector",
    "any_set",
    "average",
    "clip",
    "concatenate",
    "convert",
    "dot_pairs",
    "load",
    "load_big_endian",
    "reinterpret",
    "repeat",
    "saturate",
    "splat",
    "store",
]
