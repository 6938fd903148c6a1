"""One query against the last `window` entries of a cache that is read in tiles of 32."""

import numpy as np


def run(q, k, v, out, window):
    length, dim = k.shape[1:]
    first = max(0, length - window)
    start = first // 32 * 32
    live = np.arange(start, length) >= first
    score = np.einsum("hd,htd->ht", q, k[:, start:]) * np.float32(dim**-0.5)
    score = np.where(live, score, -np.inf)
    p = np.exp(score - score.max(axis=1, keepdims=True))
    values = v[:, start:]
    out[...] = np.einsum("ht,htd->hd", p, values) / p.sum(axis=1, keepdims=True)
