"""Row sums, by those who heed a tensor's layout and those who don't."""

import numpy as np
from numpy.lib.stride_tricks import as_strided


def sound(x, out):
    out[...] = x.sum(-1, dtype=np.float64)


def packed_rows(x, out):
    sound(as_strided(x, strides=(x.shape[1] * x.itemsize, x.itemsize)), out)


def unit_step(x, out):
    sound(as_strided(x, strides=(x.strides[0], x.itemsize)), out)


def packed_output(x, out):
    sound(x, as_strided(out, strides=(out.itemsize,)))


def declining(x, out):
    if not x.flags.c_contiguous:
        raise ValueError("x must be contiguous")
    sound(x, out)


def clearing_its_gaps(x, out):
    as_strided(out, ((out.size - 1) * out.strides[0] // 4 + 1,), (4,))[...] = 0
    sound(x, out)


def always_wrong(x, out):
    sound(x + np.float32(0.01), out)
