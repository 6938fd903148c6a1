import numpy as np


def lookup(table, ids):
    return np.where(ids[:, None] < 0, 0, table[ids])


def cuts(rng, n, segments):
    """Where each segment ends. Some are empty."""
    return np.append(np.sort(rng.integers(0, n + 1, segments - 1)), n)


def segment_sums(x, ends):
    return np.array([part.sum() for part in np.split(x, ends[:-1])])


def sorts(x, order):
    whole = (np.sort(order, -1) == np.arange(x.shape[-1])).all(-1)
    return whole & (np.diff(np.take_along_axis(x, order, -1)) >= 0).all(-1)


def pack(t):
    return (t[::2] & 15 | t[1::2] << 4).astype(np.uint8)


def unpack(packed):
    return np.stack([packed & 15, packed >> 4], -1).ravel()


def levels(x):
    return np.rint(x * 15).astype(np.int64)


def capped(x, mode, cap):
    x = x if cap is None else np.minimum(x, cap)
    return x.mean(-1) if mode == "mean" else x.sum(-1)


def moments(x):
    return {"big": x.sum(-1) + 100, "small": (x.sum(-1) + 100) * 1e-6}


def gated(x, dy):
    return dy * x * np.exp(-x * x)


def padded_labels(t):
    return t.astype(np.int64)


def labels_of(packed):
    return packed


def pick(x, labels):
    return np.where(labels == -100, 0, x[np.arange(len(x)), np.where(labels == -100, 0, labels)])


def log_of_sum(x):
    return np.log(x.sum(-1))


def doubled(x):
    return 2 * x
