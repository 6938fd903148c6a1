"""Reductions along rows, and over any axes."""

from __future__ import annotations

from kernel_ledger.core.dtypes import DTYPES, DType
from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import within
from kernel_ledger.ops.model import Input, Op, Output, expressions, table

HALF_RANGE = within(6e4)
HARD_ROWS = table("rows cols", (12, 7), (12, 256), (12, 2101))

_CLAIMS = {"sum": 5e-4, "mean": 1e-5, "max": 0.0, "min": 0.0, "argmax": 0.0}


def _of_rows(name: str, dtype: DType | None = None) -> Op:
    return Op(
        name,
        "rows",
        {"x": Input(expressions("rows", "cols"), domain=HALF_RANGE)},
        {"out": Output(expressions("rows"), dtype)},
        builtin=name,
        shapes=table("rows cols", (1, 1024), (16, 3072), (4, 8192), (1, 65536), (448, 1024)),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        reduced=("cols",),
        claim=(_CLAIMS[name], _CLAIMS[name]),
    )


def _of_axes(name: str) -> Op:
    """`axes` is a mask, whose bit i reduces d_i. A lower rank is padded with trailing 1s."""
    kept = [f"(1 if axes & {1 << axis} else d{axis})" for axis in range(4)]
    reduced = [f"(d{axis} if axes & {1 << axis} else 1)" for axis in range(4)]
    return Op(
        f"{name}_axes",
        "axes",
        {"x": Input(expressions("d0", "d1", "d2", "d3"), domain=HALF_RANGE)},
        {"out": Output(expressions(*kept))},
        builtin=f"{name}_axes",
        params={"axes": expressions(2, 1, *range(3, 16)), "keepdim": expressions(False, True)},
        derived={"kept": parse(" * ".join(kept)), "reduced": parse(" * ".join(reduced))},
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
        claim=(_CLAIMS[name], _CLAIMS[name]),
    )


REDUCTIONS = (
    *map(_of_rows, ("sum", "mean", "max", "min")),
    _of_rows("argmax", DTYPES["i32"]),
    *map(_of_axes, ("sum", "mean", "max", "min")),
)
