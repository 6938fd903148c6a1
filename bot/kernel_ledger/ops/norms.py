"""Normalising each row."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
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
    normal: Array = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps)
    return normal if weight is None else normal * weight


def _layer_norm(x: Array, eps: float, weight: Array | None, bias: Array | None) -> Array:
    scaled = _rms_norm(x - x.mean(axis=-1, keepdims=True), eps, weight)
    return scaled if bias is None else scaled + bias


def _l2_norm(x: Array, eps: float) -> Array:
    squares = (x * x).sum(axis=-1, keepdims=True)
    return x / np.sqrt(np.where(squares < eps * eps, eps * eps, squares))


def _add_rms_norm(x: Array, residual: Array, eps: float, weight: Array | None) -> dict[str, Array]:
    total = x + residual
    return {"out": _rms_norm(total, eps, weight), "residual_out": total}


def _group_norm(
    x: Array, groups: int, eps: float, weight: Array | None, bias: Array | None
) -> Array:
    normal = _layer_norm(x.reshape(len(x), groups, -1), eps, None, None).reshape(x.shape)
    scaled = normal if weight is None else normal * weight[:, None]
    return scaled if bias is None else scaled + bias[:, None]


_ADDED = _norm(Builtin(_add_rms_norm), ("weight",), 1e-5)
_BY_CHANNEL = Input(expressions("channels"), role="weight", optional=True)
_GROUPED = expressions("batch", "channels", "spatial")

OPS = (
    _norm(Builtin(_rms_norm), ("weight",), 1e-5),
    _norm(Builtin(_layer_norm), ("weight", "bias"), 1e-4),
    replace(_norm(Builtin(_l2_norm), (), 1e-5), params={"eps": expressions(1e-12, 1e-3)}),
    replace(
        _ADDED,
        inputs={"x": _ADDED.inputs["x"], "residual": _ADDED.inputs["x"], **_ADDED.inputs},
        outputs={"out": Output(ROWS), "residual_out": Output(ROWS, optional=True)},
    ),
    Op(
        "group_norm",
        {"x": Input(_GROUPED, within(2), HALF_RANGE), "weight": _BY_CHANNEL, "bias": _BY_CHANNEL},
        {"out": Output(_GROUPED)},
        Builtin(_group_norm),
        reduced=("width", "spatial"),
        independent=("batch",),
        params={"eps": expressions(1e-5, 1e-6, 1e-3)},
        epsilon="eps",
        let={"channels": parse("groups * width")},
        shapes=table(
            "batch groups width spatial", (1, 32, 10, 1024), (2, 32, 4, 256), (8, 8, 8, 49)
        ),
        small={"batch": 2, "groups": 3, "width": 5, "spatial": 7},
        hard=table("batch groups width spatial", (4, 3, 1, 7), (2, 2, 4, 64), (2, 2, 3, 701)),
        claim=(1e-4, 1e-4),
    ),
)
