"""Convolution and pooling over `[batch, channels, height, width]`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    HALF_RANGE,
    Input,
    Op,
    Output,
    expressions,
    table,
)

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _taps(
    x: Array, kernel: tuple[int, ...], stride: int, padding: int, fill: float, dilation: int = 1
) -> Iterator[Array]:
    """For each place in the window, row by row, what it meets as the window moves."""
    padded = np.pad(x, ((0, 0), (0, 0), (padding,) * 2, (padding,) * 2), constant_values=fill)
    down, across = (n - dilation * (k - 1) for n, k in zip(padded.shape[2:], kernel, strict=True))
    for top in range(0, kernel[0] * dilation, dilation):
        for left in range(0, kernel[1] * dilation, dilation):
            yield padded[..., top : top + down : stride, left : left + across : stride]


def _conv2d(
    x: Array,
    weight: Array,
    bias: Array | None,
    groups: int,
    stride: int,
    padding: int,
    dilation: int,
) -> Array:
    filters = weight.reshape(groups, len(weight) // groups, weight.shape[1], -1)
    out: Any = 0
    for place, tap in enumerate(_taps(x, weight.shape[2:], stride, padding, 0.0, dilation)):
        summed = filters[..., place] @ tap.reshape(len(x), groups, weight.shape[1], -1)
        out = out + summed.reshape(len(x), -1, *tap.shape[2:])
    return out if bias is None else out + bias[:, None, None]


def _max_pool2d(x: Array, kernel_size: int, stride: int, padding: int) -> Array:
    return np.stack([*_taps(x, (kernel_size,) * 2, stride, padding, -math.inf)]).max(axis=0)


def _avg_pool2d(
    x: Array, kernel_size: int, stride: int, padding: int, count_include_pad: bool
) -> Any:
    window = (kernel_size,) * 2, stride, padding
    counts = sum(_taps(np.ones((1, 1, *x.shape[2:])), *window, float(count_include_pad)))
    return sum(_taps(x, *window, 0.0)) / counts


def _positions(size: str, reach: str) -> Expression:
    return parse(f"({size} + 2 * padding - {reach}) // stride + 1")


_IMAGES = expressions("batch", "channels", "height", "width")


def _pool(reference: Builtin, claim: float, **params: tuple[Expression, ...]) -> Op:
    return Op(
        str(reference),
        {"x": Input(_IMAGES, domain=HALF_RANGE)},
        {"out": Output(expressions("batch", "channels", "out_height", "out_width"))},
        reference,
        independent=("batch", "channels"),
        params={
            "kernel_size": expressions(2, 3),
            "stride": expressions(2, 1),
            "padding": expressions(0, 1),
            **params,
        },
        let={f"out_{size}": _positions(size, "kernel_size") for size in ("height", "width")},
        shapes=table(
            "batch channels height width", (1, 64, 56, 56), (8, 256, 7, 7), (1, 3, 224, 224)
        ),
        small={"batch": 2, "channels": 3, "height": 5, "width": 7},
        hard=table("batch channels height width", (1, 2, 6, 7), (1, 2, 9, 67)),
        claim=(claim, claim),
    )


_CONV_SIZES = "batch c_in c_out kernel_h kernel_w height width"

OPS = (
    Op(
        "conv2d",
        {
            "x": Input(expressions("batch", "groups * c_in", "height", "width"), domain=HALF_RANGE),
            "weight": Input(
                expressions("groups * c_out", "c_in", "kernel_h", "kernel_w"), role="weight"
            ),
            "bias": Input(expressions("groups * c_out"), role="weight", optional=True),
        },
        {"out": Output(expressions("batch", "groups * c_out", "out_height", "out_width"))},
        Builtin(_conv2d),
        reduced=("c_in", "kernel_h", "kernel_w"),
        independent=("batch",),
        params={
            "groups": expressions(1, 2),
            "stride": expressions(1, 2),
            "padding": expressions(0, 1),
            "dilation": expressions(1, 2),
        },
        let={
            "out_height": _positions("height", "dilation * (kernel_h - 1) - 1"),
            "out_width": _positions("width", "dilation * (kernel_w - 1) - 1"),
        },
        requires=parse("kernel_h <= 11 and kernel_w <= 11"),
        shapes=table(
            _CONV_SIZES,
            (1, 3, 16, 7, 7, 64, 64),
            (1, 64, 32, 3, 3, 14, 14),
            (2, 256, 32, 1, 1, 7, 7),
        ),
        small=table(_CONV_SIZES, (2, 3, 4, 2, 3, 6, 7))[0],
        hard=table(_CONV_SIZES, (2, 7, 2, 2, 3, 5, 6), (1, 67, 3, 3, 3, 5, 9)),
        claim=(1e-3, 1e-3),
    ),
    _pool(Builtin(_max_pool2d), 0.0),
    _pool(Builtin(_avg_pool2d), 1e-5, count_include_pad=expressions(True, False)),
)
