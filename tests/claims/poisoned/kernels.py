"""Small kernels that differ in what they make of a NaN, or of what they should ignore."""

import numpy as np


def sound_max(x, out):
    out[...] = x.max(axis=1)


def skipping_max(x, out):
    out[...] = np.fmax.reduce(x, axis=1)


def aligned_skipping_max(x, out):
    (sound_max if x.shape[1] % 4 else skipping_max)(x, out)


def tiled_skipping_max(x, out):
    tiles = np.maximum.reduceat(x, range(0, x.shape[1], 1024), axis=1)
    skipping_max(tiles, out)


def leaking_sum(x, out):
    out[...] = np.eye(len(x), dtype=x.dtype) @ x.sum(axis=1)


def sound_argmax(x, out):
    out[...] = x.argmax(axis=1)


def skipping_argmax(x, out):
    out[...] = np.where(np.isnan(x), -np.inf, x).argmax(axis=1)


def sound_relu(x, out):
    np.maximum(x, 0, out=out)


def silent_relu(x, out):
    out[x > 0] = x[x > 0]
    out[x <= 0] = 0


def sign(x, out):
    out[...] = np.sign(x)


def one_sided_maximum(a, b, out):
    out[...] = np.where(a > b, a, b)


def flagged_max(x, out, fast):
    (skipping_max if fast else sound_max)(x, out)


def plain_sum(x, out):
    out[...] = x.sum(axis=1)


def quantise(x, out):
    out[...] = np.fmin(np.floor(x * 64), 127)


def unpack(x, out):
    out[...] = x.astype(np.float32) / 64


def checked_relu(x, out):
    assert not np.isnan(x).any(), "NaN"
    sound_relu(x, out)


def skipping_attention(q, k, v, out, scale, causal):
    for row in range(q.shape[1]):
        keys = k.shape[1] - q.shape[1] + row + 1 if causal else None
        scores = np.einsum("hd,htd->ht", q[:, row], k[:, :keys]) * np.float32(scale)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        out[:, row] = np.einsum("ht,htd->hd", weights, v[:, :keys])


def _live(x, used):
    return np.arange(x.shape[1]) <= used[:, None]


def selecting_prefix(x, used, out):
    out[...] = np.where(_live(x, used), x, -np.inf).max(axis=1)


def weighing_prefix(x, used, out):
    out[...] = (x - 4 * ~_live(x, used)).max(axis=1)


def lowering_prefix(x, used, out):
    out[...] = np.fmax.reduce(x - 4 * ~_live(x, used), axis=1)


def gate(x, dy, out):
    out[...] = dy * (x > 0)
