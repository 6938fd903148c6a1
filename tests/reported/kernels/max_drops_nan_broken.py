"""The maximum of each row."""

import numpy as np


def run(x, out):
    out[...] = np.fmax.reduce(x, axis=1)
