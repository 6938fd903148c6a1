"""Cross-entropy in Triton, with one program for each row. It saves no probabilities."""

import torch
import triton
import triton.language as tl

TILE = 2048
SIZES = ["cols", "row_stride", "col_stride"]  # One compilation serves them all.


@triton.jit(do_not_specialize=SIZES, do_not_specialize_on_alignment=["logits"])
def _forward(
    logits, labels, losses, tops, rests, cols, row_stride, col_stride, ignored, TILE: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    logits += row * row_stride
    top, mass = -float("inf"), 0.0
    for start in range(0, cols, TILE):
        at = start + tl.arange(0, TILE).to(tl.int64)
        values = tl.load(logits + at * col_stride, at < cols, -float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(values))
        mass = mass * tl.exp(top - higher) + tl.sum(tl.exp(values - higher))
        top = higher
    # The two parts stay apart: added to a large maximum, the logarithm would be rounded away.
    tl.store(tops + row, top)
    tl.store(rests + row, tl.log(mass))
    label = tl.load(labels + row)
    chosen = tl.load(logits + label * col_stride, label != ignored, 0).to(tl.float32)
    tl.store(losses + row, tl.where(label != ignored, top - chosen + tl.log(mass), 0))


@triton.jit(do_not_specialize=SIZES, do_not_specialize_on_alignment=["logits"])
def _backward(
    logits,
    labels,
    d_losses,
    tops,
    rests,
    d_logits,
    cols,
    row_stride,
    col_stride,
    ignored,
    TILE: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64)
    label, d_loss = tl.load(labels + row), tl.load(d_losses + row)
    top, rest = tl.load(tops + row), tl.load(rests + row)
    for start in range(0, cols, TILE):
        at = start + tl.arange(0, TILE).to(tl.int64)
        values = tl.load(logits + row * row_stride + at * col_stride, at < cols).to(tl.float32)
        slopes = tl.exp(values - top - rest) - (at == label).to(tl.float32)
        tl.store(
            d_logits + row * cols + at, tl.where(label != ignored, slopes * d_loss, 0), at < cols
        )


class CrossEntropy(torch.autograd.Function):
    """Each row's loss, in f32."""

    @staticmethod
    def forward(ctx, logits, labels, ignore_index):
        labels, (rows, cols) = labels.contiguous(), logits.shape
        losses, tops, rests = (logits.new_empty(rows, dtype=torch.float32) for _ in range(3))
        ctx.rest = (cols, *logits.stride(), ignore_index, TILE)
        _forward[(rows,)](logits, labels, losses, tops, rests, *ctx.rest)
        ctx.save_for_backward(logits, labels, tops, rests)
        return losses

    @staticmethod
    def backward(ctx, d_losses):
        logits, labels, tops, rests = ctx.saved_tensors
        d_logits = logits.new_empty(logits.shape)
        _backward[(len(logits),)](
            logits, labels, d_losses.contiguous(), tops, rests, d_logits, *ctx.rest
        )
        return d_logits, None, None


def cross_entropy(logits, labels, ignore_index=-100, reduction="mean"):
    losses = CrossEntropy.apply(logits, labels, ignore_index)
    if reduction != "none":
        losses = losses.sum() / ((labels != ignore_index).sum() if reduction == "mean" else 1)
    return losses.to(logits.dtype)
