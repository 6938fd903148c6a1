"""Blocks of small integers, or of FP8, with one scale each.

`q_max` is the largest that a block holds: 127 for int8, 7 for int4, and 448 for `f8e4m3`.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from kernel_ledger.core import ranges
from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import between, within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    HALF_RANGE,
    ROWS,
    Input,
    Op,
    Output,
    expressions,
    table,
)
from kernel_ledger.ops.products import LAYERS

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


_SLACK = 2.0**-8  # of a step, for the rounding of a quotient


def _by_block(x: Array, block: int) -> Array:
    return x.reshape(len(x), -1, block)


def _quantize(x: Array, block: int, q_max: float) -> dict[str, Array]:
    blocks = _by_block(x, block)
    scales = np.abs(blocks).max(axis=-1) / q_max
    q = np.rint(blocks / np.where(scales, scales, 1)[..., None])
    return {"q": q.reshape(x.shape), "scales": scales}


def _is_nearest(x: Array, q: Array, scales: Array, block: int, q_max: float) -> Array:
    """Under the scale that was stored, or under the true one, from before it was rounded."""
    blocks, steps = _by_block(x, block), np.ones(())
    if q.dtype.kind == "f":
        fraction_bits, least = (3, 2.0**-6) if q_max <= 448 else (2, 2.0**-14)
        steps = np.ldexp(0.5, np.frexp(np.maximum(np.abs(q), least))[1] - fraction_bits)
    right = np.zeros(x.shape, bool)
    for scale in (scales, _quantize(x, block, q_max)["scales"]):
        wanted = np.where(blocks, blocks / scale[..., None], 0).reshape(x.shape)
        right |= np.abs(q - wanted) <= (0.5 + _SLACK) * steps
    return right


def _dequantize(q: Array, scales: Array, block: int) -> Array:
    return (_by_block(q, block) * scales[..., None]).reshape(q.shape)


def _quantized_matmul(x: Array, q: Array, scales: Array, block: int) -> Array:
    return x @ _dequantize(q, scales, block).T


def _q(*shape: str) -> Input:
    span = ranges.read([("-q_max", "q_max + 1")])
    return Input(expressions(*shape), span, role="weight", dtype=DTYPES["i8"])


_PARAMS = {"block": expressions(32, 128), "q_max": expressions(127, 7)}
_SCALES = expressions("rows", "cols / block")
_DEQUANTIZE = Op(
    "dequantize",
    {
        "q": _q("rows", "cols"),
        "scales": Input(_SCALES, between(2**-10, 2**-5), between(0, 6e4), dtype=F32),
    },
    {"out": Output(ROWS)},
    Builtin(_dequantize),
    independent=("rows",),
    params=_PARAMS,
    requires=parse("cols % block == 0"),
    shapes=table("rows cols", (1, 4096), (21, 1024), (448, 128)),
    small={"rows": 3, "cols": 384},
    hard=table("rows cols", (12, 128), (12, 2176)),
    claim=(1e-5, 1e-5),
)

OPS = (
    replace(
        _DEQUANTIZE,
        name="quantize",
        inputs={"x": Input(ROWS, within(4), HALF_RANGE)},
        outputs={
            "q": Output(ROWS, DTYPES["i8"], valid=Builtin(_is_nearest), gradient=False),
            "scales": Output(_SCALES, F32, gradient=False),
        },
        builtin=Builtin(_quantize),
        relative_floor=1e-6,
    ),
    _DEQUANTIZE,
    Op(
        "quantized_matmul",
        {
            "x": Input(expressions("m", "k"), domain=HALF_RANGE),
            "q": _q("n", "k"),
            "scales": Input(
                expressions("n", "k / block"), between(2**-10, 2**-6), role="weight", dtype=F32
            ),
        },
        {"out": Output(expressions("m", "n"))},
        Builtin(_quantized_matmul),
        reduced=("k",),
        independent=("m", "n"),
        params=_PARAMS,
        requires=parse("k % block == 0"),
        shapes=LAYERS,
        small={"m": 3, "n": 5, "k": 384},
        hard=table("m n k", (12, 5, 128), (12, 3, 2176)),
        claim=(1e-3, 1e-3),
    ),
)
