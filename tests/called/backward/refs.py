import numpy as np


def scaled_rows(x, gain):
    out = np.zeros_like(x)
    out[:, 1:] = np.maximum(x[:, :-1], 0) * gain[1:]
    return out + np.exp(x / 4)


def copied_out(x, gain):
    return np.asarray(x) * gain


def through_a_view(x, gain):
    out = x * gain
    out[:, :1][...] = 0
    return out
