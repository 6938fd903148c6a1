"""Causal attention in tiles of 128 by 128, taking key tiles from the last to the first."""

import numpy as np

TILE = 128


def run(q, k, v, out):
    heads, q_len, dim = q.shape
    kv_len = k.shape[1]
    for q0 in range(0, q_len, TILE):
        rows = slice(q0, min(q0 + TILE, q_len))
        last = np.arange(q_len)[rows, None] + kv_len - q_len  # each query's last key
        top = np.full((heads, len(last), 1), -np.inf, np.float32)
        mass, acc = np.zeros_like(top), np.zeros_like(q[:, rows])
        for k0 in range(int(last.max()) // TILE * TILE, -1, -TILE):
            keys = slice(k0, k0 + TILE)
            s = q[:, rows] @ k[:, keys].transpose(0, 2, 1) * np.float32(dim**-0.5)
            s = np.where(np.arange(kv_len)[keys] <= last, s, -np.inf)
            true_top = np.maximum(top, s.max(axis=2, keepdims=True))
            safe_top = np.where(true_top == -np.inf, 0, true_top)
            keep, p = np.exp(top - safe_top), np.exp(s - safe_top)
            mass = mass * keep + p.sum(axis=2, keepdims=True)
            acc = acc * keep + p @ v[:, keys]
            top = safe_top
        out[:, rows] = acc / np.where(mass == 0, 1, mass)
