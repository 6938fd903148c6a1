import numpy as np


def largest(x):
    return x.max(axis=1)


def sum_of_numbers(x):
    return np.nansum(x, axis=1)


def finite_sum(x):
    return np.asarray_chkfinite(x).sum(axis=1)


def quantised(x):
    return np.floor(x * 64).astype(np.int8)


def same(x):
    return x.copy()


def encode(x):
    return np.floor(x * 64).astype(np.int8)


def decode(x):
    return x / 64


def prefix_max(x, used):
    return np.array([row[: last + 1].max() for row, last in zip(x, used, strict=True)])
