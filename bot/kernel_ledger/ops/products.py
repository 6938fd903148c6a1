"""Products of matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import HALF_RANGE, Input, Op, Output, expressions, table

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _matmul(a: Array, b: Array) -> Array:
    return a @ b


_MATMUL = Op(
    "matmul",
    {
        "a": Input(expressions("m", "k"), domain=HALF_RANGE),
        "b": Input(expressions("k", "n"), domain=HALF_RANGE),
    },
    {"out": Output(expressions("m", "n"))},
    Builtin(_matmul),
    reduced=("k",),
    independent=("m", "n"),
    shapes=table(
        "m n k",
        *[(1, 1024, 1024), (1, 3072, 1024), (1, 1024, 3072), (1, 8192, 1024), (1, 64, 4096)],
        *[(4, 1024, 1024), (16, 3072, 1024), (21, 1024, 1024), (31, 512, 2048)],
        *[(32, 1024, 1024), (64, 3072, 1024), (127, 1024, 4096)],
    ),
    small={"m": 3, "n": 5, "k": 7},
    hard=table("m n k", (12, 5, 7), (16, 32, 256), (12, 3, 2101)),
    claim=(1e-3, 1e-3),
)

OPS = (_MATMUL,)
