"""The 4-bit layout of matvec_q4.wgsl, and what that kernel should compute."""

import numpy as np
from numpy.typing import NDArray

BLOCK = 32
SHIFTS = np.arange(0, 32, 4, dtype=np.uint32)


def encode(w: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Five words for each block: the bits of its scale, then its nibbles."""
    blocks = w.reshape(-1, BLOCK)
    scale = np.abs(blocks).max(axis=1, keepdims=True) / np.float32(7)
    levels = np.rint(blocks / np.where(scale > 0, scale, 1))
    nibbles = (levels.clip(-8, 7) + 8).astype(np.uint32).reshape(-1, 4, 8)
    return np.hstack([scale.view(np.uint32), np.bitwise_or.reduce(nibbles << SHIFTS, axis=2)])


def decode(packed: NDArray[np.uint32], rows: int, cols: int) -> NDArray[np.float32]:
    scale = packed[:, :1].view(np.float32)
    nibbles = (packed[:, 1:, None] >> SHIFTS & 15).reshape(-1, BLOCK)
    return (scale * (nibbles.astype(np.float32) - 8)).reshape(rows, cols)


def matvec(w: NDArray[np.float64], x: NDArray[np.float64]) -> NDArray[np.float64]:
    return w @ x
