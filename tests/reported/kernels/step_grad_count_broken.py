"""Gradient of a learnt 8-bit quantisation step, damped by 1 / sqrt(elements * levels)."""

import numpy as np


def run(t, dy, out):
    """t is the tensor already divided by the step."""
    count = np.array([t.size], np.int32)
    product = (count * np.int32(255)).astype(np.float32)
    slope = np.where(t < -128, -128, np.where(t > 127, 127, np.rint(t) - t))
    with np.errstate(invalid="ignore"):
        out[...] = (slope * dy).sum(dtype=np.float32) / np.sqrt(product)
