"""Backward passes in NumPy."""

import numpy as np


def softmax(out, d_out, d_x):
    d_x[...] = out * (d_out - (out * d_out).sum(-1, keepdims=True))


def softmax_of_packed_gradients(out, d_out, d_x):
    """It takes a broadcast gradient for a dense one."""
    softmax(out, np.lib.stride_tricks.as_strided(d_out, strides=d_x.strides), d_x)


def softmax_through_half(out, d_out, d_x):
    """Right but for a gradient that half precision can't hold."""
    softmax(out, np.where(np.abs(d_out).max() < 6e-8, 0, d_out), d_x)


def softmax_diagonal(out, d_out, d_x):
    d_x[...] = out * (1 - out) * d_out


def relu(x, d_out, d_x, at_zero):
    d_x[...] = d_out * np.where(x == 0, at_zero, x > 0)


def max_to_the_last(x, d_out, d_x):
    last = x.shape[1] - 1 - x[:, ::-1].argmax(-1)
    d_x[...] = d_out[:, None] * (np.arange(x.shape[1]) == last[:, None])


def max_shared(x, d_out, d_x):
    tied = x == x.max(-1, keepdims=True)
    d_x[...] = d_out[:, None] * tied / tied.sum(-1, keepdims=True)


def max_to_every_tie(x, d_out, d_x):
    d_x[...] = d_out[:, None] * (x == x.max(-1, keepdims=True))


def maximum(a, b, d_out, d_a, d_b, shares):
    d_a[...] = d_out * np.where(a == b, shares[0], a > b)
    d_b[...] = d_out * np.where(a == b, shares[1], a < b)


def bias(d_out, d_bias):
    d_bias[...] = d_out.sum(0, dtype=np.float64)


def scaled_rows(x, gain, d_out, d_x, d_gain):
    x, d_out = x.astype(np.float64), d_out.astype(np.float64)
    whole = d_out * np.exp(x / 4) / 4
    whole[:, :-1] += d_out[:, 1:] * gain[1:] * (x[:, :-1] > 0)
    d_x[...] = whole
    d_gain[0], d_gain[1:] = 0, (d_out[:, 1:] * np.maximum(x[:, :-1], 0)).sum(0)


def exp(x, d_out, d_x, most):
    """At 89 the slope overflows, though a small gradient would bring the product back."""
    d_x[...] = d_out * np.where(x > most, np.inf, np.exp(x))


def l2_norm(x, d_out, d_x, eps, on_one):
    """On a row of one element, two terms as large as d_out / |x| cancel."""
    norm = np.hypot.reduce(np.abs(x), -1, keepdims=True)
    scale = 1 / np.maximum(norm, np.float32(eps))
    along = (x * scale * d_out).sum(-1, keepdims=True) * (norm > eps)
    d_x[...] = scale * (d_out - x * scale * along * (on_one if x.shape[1] == 1 else 1))


def top(x, d_values, d_x):
    """It takes the odd columns of a tie first."""
    order = np.lexsort((np.broadcast_to(~np.arange(x.shape[1]) % 2, x.shape), -x))
    d_x[...] = 0
    np.put_along_axis(d_x, order[:, : d_values.shape[1]], d_values, -1)


def cross_entropy(logits, labels, d_out, d_logits):
    """An ignored row's slopes are 0, and are multiplied like any others."""
    shares = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    slopes = shares - (np.arange(logits.shape[1]) == labels[:, None])
    d_logits[...] = np.where(labels[:, None] < 0, 0, slopes) * d_out[:, None]


def causal_conv1d(weight, d_out, d_x):
    """The padding is multiplied by the weights too."""
    width, seq = weight.shape[1], d_out.shape[2]
    padded = np.pad(d_out.astype(np.float64), ((0, 0), (0, 0), (0, width - 1)))
    d_x[...] = sum(padded[..., lag : lag + seq] * weight[:, -1 - lag, None] for lag in range(width))


def cubed(x, d_out, d_x):
    d_x[...] = 3 * d_out.astype(np.float64) * x * x


def broadcast_mul(a, b, d_out, d_a, d_b):
    d_a[...], d_b[...] = d_out * b, (d_out * a.astype(np.float64)).sum(0)
