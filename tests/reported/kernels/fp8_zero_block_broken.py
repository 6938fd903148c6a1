"""Quantises blocks of 128 values to e4m3, with one scale for each block."""

import numpy as np


def run(x, q, scale):
    s = np.abs(x).max(axis=1) / np.float32(448)
    with np.errstate(invalid="ignore"):
        q[...] = (x / s[:, None]).astype(q.dtype)
    scale[...] = s
