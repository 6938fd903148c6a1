import numpy as np


def reference(q, k, v, dim, window):
    k, v = k[:, -int(window) :], v[:, -int(window) :]
    s = np.einsum("hd,htd->ht", q, k) / np.sqrt(dim)
    p = np.exp(s - s.max(axis=1, keepdims=True))
    return np.einsum("ht,htd->hd", p / p.sum(axis=1, keepdims=True), v)
