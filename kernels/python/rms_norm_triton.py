"""RMS norm in Triton, with one program for each row."""

import torch
import triton
import triton.language as tl

# A fixed tile, and no specialising on the width, so that one compilation serves every shape.
TILE = 1024


@triton.jit(do_not_specialize=["cols"])
def _normalise_row(x, weight, out, cols, eps, TILE: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * cols
    squares = tl.zeros([TILE], tl.float32)
    for start in range(0, cols, TILE):
        at = start + tl.arange(0, TILE)
        values = tl.load(x + row + at, mask=at < cols, other=0.0)
        squares += values * values
    scale = tl.rsqrt(tl.sum(squares) / cols + eps)
    for start in range(0, cols, TILE):
        at = start + tl.arange(0, TILE)
        values = tl.load(x + row + at, mask=at < cols)
        weights = tl.load(weight + at, mask=at < cols)
        tl.store(out + row + at, values * scale * weights, mask=at < cols)


def rms_norm(x: torch.Tensor, weight: torch.Tensor, out: torch.Tensor, eps: float) -> None:
    rows, cols = x.shape
    _normalise_row[(rows,)](x.contiguous(), weight.contiguous(), out, cols, eps, TILE)
