"""Normalising each row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.core.intervals import within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import (
    HALF_RANGE,
    HARD_ROWS,
    ROWS,
    Input,
    Op,
    Output,
    expressions,
    table,
)

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _norm(reference: Builtin, weights: tuple[str, ...], claim: float) -> Op:
    weight = Input(expressions("cols"), role="weight", optional=True)
    return Op(
        str(reference),
        {"x": Input(ROWS, within(2), HALF_RANGE), **dict.fromkeys(weights, weight)},
        {"out": Output(ROWS)},
        reference,
        reduced=("cols",),
        independent=("rows",),
        params={"eps": expressions(1e-5, 1e-6, 1e-3)},
        epsilon="eps",
        shapes=table(
            "rows cols",
            *[(1, 1024), (16, 1024), (21, 1024), (1, 3072), (8, 128)],
            *[(16, 128), (448, 128), (1, 4096), (32, 64)],
        ),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        claim=(claim, claim),
    )


def _rms_norm(x: Array, eps: float, weight: Array | None) -> Array:
    import numpy as np

    normal: Array = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps)
    return normal if weight is None else normal * weight


def _layer_norm(x: Array, eps: float, weight: Array | None, bias: Array | None) -> Array:
    scaled = _rms_norm(x - x.mean(axis=-1, keepdims=True), eps, weight)
    return scaled if bias is None else scaled + bias


OPS = (
    _norm(Builtin(_rms_norm), ("weight",), 1e-5),
    _norm(Builtin(_layer_norm), ("weight", "bias"), 1e-4),
)
