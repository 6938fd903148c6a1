"""Reductions along rows, and over any axes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kernel_ledger.core.expressions import parse
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    FLAG,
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


def of_rows(reference: Builtin, claim: float) -> Op:
    return Op(
        str(reference),
        {"x": Input(ROWS, domain=HALF_RANGE)},
        {"out": Output(expressions("rows"))},
        reference,
        reduced=("cols",),
        independent=("rows",),
        shapes=table("rows cols", (1, 1024), (16, 3072), (4, 8192), (1, 65536), (448, 1024)),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        claim=(claim, claim),
    )


def _sum(x: Array) -> Any:
    return x.sum(axis=-1)


def _mean(x: Array) -> Any:
    return x.mean(axis=-1)


def _max(x: Array) -> Any:
    return x.max(axis=-1)


def _min(x: Array) -> Any:
    return x.min(axis=-1)


def _var(x: Array, correction: int) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    return (centred * centred).sum(axis=-1) / (x.shape[-1] - correction)


def _cumsum(x: Array) -> Any:
    return np.cumsum(x, axis=-1)


def _of_axes(reference: Builtin, claim: float) -> Op:
    """`axes` is a mask, whose bit i reduces d_i. A lower rank is padded with trailing 1s."""
    chosen = {f"d{axis}": f"axes & {1 << axis}" for axis in range(4)}
    kept = [f"(1 if {test} else {size})" for size, test in chosen.items()]
    reduced = [f"({size} if {test} else 1)" for size, test in chosen.items()]
    return Op(
        str(reference),
        {"x": Input(expressions(*chosen), domain=HALF_RANGE)},
        {"out": Output(expressions(*kept), keepdim=parse("keepdim"))},
        reference,
        reduced_if={size: parse(test) for size, test in chosen.items()},
        params={"axes": expressions(2, 1, *range(3, 16)), "keepdim": FLAG},
        let={"kept": parse(" * ".join(kept)), "reduced": parse(" * ".join(reduced))},
        shapes=table(
            "d0 d1 d2 d3 axes keepdim",
            (1, 1024, 1, 1, 0b010, False),
            (16, 3072, 1, 1, 0b010, False),
            (4, 8192, 1, 1, 0b010, False),
            (1, 65536, 1, 1, 0b010, False),
            (448, 1024, 1, 1, 0b010, True),
            (1024, 64, 1, 1, 0b001, False),
            (8, 64, 128, 1, 0b010, False),
            (8, 64, 128, 1, 0b101, True),
            (8, 64, 128, 1, 0b111, False),
        ),
        small={"d0": 2, "d1": 5, "d2": 3, "d3": 2},
        hard=table("d0 d1 d2 d3", (3, 7, 2, 5), (12, 301, 3, 2)),
        claim=(claim, claim),
    )


def _chosen(x: Array, axes: int, keepdim: bool) -> dict[str, Any]:
    chosen = tuple(axis for axis in range(x.ndim) if int(axes) >> axis & 1)
    return {"axis": chosen, "keepdims": bool(keepdim)}


def _sum_axes(x: Array, axes: int, keepdim: bool) -> Any:
    return x.sum(**_chosen(x, axes, keepdim))


def _mean_axes(x: Array, axes: int, keepdim: bool) -> Any:
    return x.mean(**_chosen(x, axes, keepdim))


def _max_axes(x: Array, axes: int, keepdim: bool) -> Any:
    return x.max(**_chosen(x, axes, keepdim))


def _min_axes(x: Array, axes: int, keepdim: bool) -> Any:
    return x.min(**_chosen(x, axes, keepdim))


OPS = (
    of_rows(Builtin(_sum), 5e-4),
    of_rows(Builtin(_mean), 1e-5),
    of_rows(Builtin(_max), 0.0),
    of_rows(Builtin(_min), 0.0),
    replace(
        of_rows(Builtin(_var), 1e-5),
        params={"correction": expressions(1, 0)},
        requires=parse("cols > correction"),
    ),
    replace(
        of_rows(Builtin(_cumsum), 1e-3),
        outputs={"out": Output(ROWS)},
        shapes=table("rows cols", (1, 1024), (16, 3072), (4, 8192), (448, 128)),
    ),
    _of_axes(Builtin(_sum_axes), 5e-4),
    _of_axes(Builtin(_mean_axes), 1e-5),
    _of_axes(Builtin(_max_axes), 0.0),
    _of_axes(Builtin(_min_axes), 0.0),
)
