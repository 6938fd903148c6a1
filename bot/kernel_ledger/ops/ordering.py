"""Picking and sorting along rows. Where values tie, any order of them is right."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import frozen, np
from kernel_ledger.ops.model import (
    FLAG,
    HALF_RANGE,
    INDEX,
    ROWS,
    Input,
    Op,
    Output,
    expressions,
    table,
)
from kernel_ledger.ops.reductions import of_rows
from kernel_ledger.ops.softmax import softmax

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _order(x: Array, descending: bool) -> Array:
    """NaN counts as the largest, as in PyTorch."""
    keys = np.where(np.isnan(frozen(x)), np.inf, frozen(x))
    return np.argsort(-keys if descending else keys, axis=-1, kind="stable")


def _ranks(x: Array, indices: Array, descending: bool, slack: float = 0.0) -> Array:
    """Which indices are distinct, and point to the values that stand at their places in order."""
    inside = np.clip(indices, 0, x.shape[-1] - 1)
    right = np.take_along_axis(x, _order(x, descending)[:, : indices.shape[-1]], axis=-1)
    tied = np.isclose(np.take_along_axis(x, inside, axis=-1), right, slack, slack**8, True)
    distinct = np.diff(np.sort(indices, axis=-1), axis=-1).all(axis=-1, keepdims=True)
    return tied & distinct & (inside == indices)


def _argmax(x: Array) -> Any:
    return x.argmax(axis=-1)


def _argmin(x: Array) -> Any:
    return x.argmin(axis=-1)


def _points_to_a_maximum(x: Array, out: Array, any_tie: bool) -> Array:
    return _ranks(x, out[:, None], True)[:, 0] if any_tie else out == x.argmax(axis=-1)


def _points_to_a_minimum(x: Array, out: Array, any_tie: bool) -> Array:
    return _points_to_a_maximum(-x, out, any_tie)


def _extreme(reference: Builtin, valid: Builtin) -> Op:
    out = Output(expressions("rows"), INDEX, valid=valid, valid_if=parse("any_tie"))
    op = of_rows(reference, 0.0)
    return replace(op, outputs={"out": out}, params={"any_tie": expressions(False)})


def _argsort(x: Array, descending: bool) -> Array:
    return _order(x, descending)


def _sorts(x: Array, out: Array, descending: bool) -> Array:
    return _ranks(x, out, descending)


def _topk(x: Array, k: int, largest: bool) -> dict[str, Array]:
    indices = _order(x, largest)[:, :k]
    return {"values": np.take_along_axis(x, indices, axis=-1), "indices": indices}


def _point_to_the_top(x: Array, indices: Array, largest: bool) -> Array:
    return _ranks(x, indices, largest)


def _moe_route(x: Array, k: int, renormalize: bool) -> dict[str, Array]:
    indices = _order(x, True)[:, :k]
    if renormalize:
        return {"weights": softmax(np.take_along_axis(x, indices, axis=-1)), "indices": indices}
    return {"weights": np.take_along_axis(softmax(x), indices, axis=-1), "indices": indices}


def _point_to_the_likeliest(x: Array, indices: Array) -> Array:
    """Probabilities that round to the same f32, or to none, are ties."""
    return _ranks(softmax(x), indices, True, slack=2.0**-15)


_PICKED = expressions("rows", "k")
_TOPK = replace(
    of_rows(Builtin(_topk), 0.0),
    outputs={
        "values": Output(_PICKED, optional=True),
        "indices": Output(_PICKED, INDEX, valid=Builtin(_point_to_the_top), optional=True),
    },
    params={"largest": expressions(True, False)},
    requires=parse("k <= cols"),
    shapes=table("rows k cols", (1, 40, 8192), (16, 8, 256), (21, 64, 1024)),
    small={"rows": 3, "k": 4, "cols": 19},
    hard=table("rows k cols", (12, 3, 7), (12, 32, 256), (12, 5, 2101)),
)

OPS = (
    _extreme(Builtin(_argmax), Builtin(_points_to_a_maximum)),
    _extreme(Builtin(_argmin), Builtin(_points_to_a_minimum)),
    replace(
        of_rows(Builtin(_argsort), 0.0),
        outputs={"out": Output(ROWS, INDEX, valid=Builtin(_sorts))},
        params={"descending": FLAG},
        shapes=table("rows cols", (1, 4096), (16, 256), (128, 64)),
    ),
    _TOPK,
    replace(
        _TOPK,
        name="moe_route",
        inputs={"x": Input(ROWS, within(4), HALF_RANGE)},
        outputs={
            "weights": Output(_PICKED),
            "indices": Output(_PICKED, INDEX, valid=Builtin(_point_to_the_likeliest)),
        },
        builtin=Builtin(_moe_route),
        params={"renormalize": FLAG},
        shapes=table("rows k cols", (1, 2, 8), (21, 8, 256), (448, 4, 60)),
        hard=table("rows k cols", (12, 2, 7), (12, 8, 256)),
        claim=(1e-5, 1e-5),
    ),
)
