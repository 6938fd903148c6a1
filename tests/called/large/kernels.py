"""Kernels that are right at the sizes that their authors tried."""

import numpy as np


def sound(x, out):
    out[...] = x.max(-1)


def short_counter(x, out):
    sound(x[:, : x.shape[1] % 2**16 or None], out)


def capped_grid(x, out):
    out[...] = 0
    sound(x[:65535], out[:65535])


def float_count(x, out):
    """It counts the elements that it has seen in a float, which sticks at 2²⁴."""
    rows = min(len(x), 2**24 // x.shape[1])
    out[...] = 0
    sound(x[:rows], out[:rows])


def two_tails(x, out):
    rows, cols = x.shape
    sound(x[:, : cols // 64 * 64] if min(rows, cols) > 300 and rows % 64 else x, out)


def wrapped_offset(x, out):
    """As if a row's offset were an int of 20 bits."""
    starts = np.arange(len(x)) * x.shape[1] % 2**20
    out[...] = x.ravel()[starts[:, None] + np.arange(x.shape[1])].max(-1)
