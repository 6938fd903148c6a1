"""Keeps the k largest logits of each row, and sets the rest to -inf."""

import numpy as np
from numpy.lib.stride_tricks import as_strided


def run(x, out, k):
    rows, cols = x.shape
    x = as_strided(x, (rows, cols), (cols * x.itemsize, x.itemsize))
    at = max(cols - k, 0)
    least = np.partition(x, at, axis=1)[:, at : at + 1]
    out[...] = np.where(x >= least, x, -np.inf)
