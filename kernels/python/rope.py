"""Rotary position embedding in NumPy, in f32: the CPU twin that the GPU kernels must agree with."""

import numpy as np
from numpy.typing import NDArray

F32 = NDArray[np.float32]


def rope(x: F32, cos_table: F32, sin_table: F32, out: F32, interleaved: int) -> None:
    half = x.shape[-1] // 2
    first = slice(0, None, 2) if interleaved else slice(0, half)
    second = slice(1, None, 2) if interleaved else slice(half, None)
    out[..., first] = x[..., first] * cos_table - x[..., second] * sin_table
    out[..., second] = x[..., first] * sin_table + x[..., second] * cos_table
