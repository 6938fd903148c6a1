import numpy as np


def moments(x, cols):
    return {"mean": x.sum(axis=1) / cols, "square": (x * x).sum(axis=1) / cols}


def raises(x):
    return 1 // 0


def single_precision(x):
    return (-x).astype(np.float32)


def wrong_shape(x):
    return -x[:, None]


def changes_its_input(x):
    x *= -1
    return x
