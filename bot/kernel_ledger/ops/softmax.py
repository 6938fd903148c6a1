"""Rows of scores, as probabilities."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from kernel_ledger.core.intervals import Intervals, merged, within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import HALF_RANGE, HARD_ROWS, ROWS, Input, Op, Output, table

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array

_MASKED = merged([*HALF_RANGE, (-math.inf, -math.inf)])


def _of_scores(reference: Builtin, domain: Intervals, relative_floor: float | None = None) -> Op:
    return Op(
        str(reference),
        {"x": Input(ROWS, within(4), domain)},
        {"out": Output(ROWS)},
        reference,
        reduced=("cols",),
        independent=("rows",),
        shapes=table(
            "rows cols", (1, 22), (16, 22), (16, 128), (28, 1024), (16, 2048), (8, 4096), (1, 8192)
        ),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        claim=(1e-5, 1e-5),
        relative_floor=relative_floor,
    )


def softmax(x: Array) -> Array:
    import numpy as np

    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    result: Array = weights / weights.sum(axis=-1, keepdims=True)
    return result


def _log_softmax(x: Array) -> Array:
    import numpy as np

    shifted = x - x.max(axis=-1, keepdims=True)
    # The largest term is 1. Summing the others apart keeps their digits when they are tiny.
    others = np.exp(shifted)
    np.put_along_axis(others, x.argmax(axis=-1, keepdims=True), 0, axis=-1)
    result: Array = shifted - np.log1p(others.sum(axis=-1, keepdims=True))
    return result


OPS = (
    _of_scores(Builtin(softmax), _MASKED, relative_floor=1e-6),
    _of_scores(Builtin(_log_softmax), HALF_RANGE),
)
