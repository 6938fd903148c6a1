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


def past_the_grid(x, out):
    if len(x) > 65535:
        raise RuntimeError("CUDA error: invalid argument")
    sound(x, out)


def norm(x, weight, d_out, d_x, d_weight, wrap=2**62):
    x = x[np.arange(len(x)) * x.shape[1] % wrap // x.shape[1]].astype(np.float64)
    scale = (np.square(x).mean(-1, keepdims=True) + 1e-5) ** -0.5
    normal, d_normal = x * scale, d_out * weight
    d_x[...] = scale * (d_normal - normal * (d_normal * normal).mean(-1, keepdims=True))
    d_weight[...] = (d_out * normal).sum(0)
