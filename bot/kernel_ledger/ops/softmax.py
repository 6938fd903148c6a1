"""Rows of scores, as probabilities."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from kernel_ledger.core.intervals import Intervals, merged, within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import frozen, np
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

MASKED = merged([*HALF_RANGE, (-math.inf, -math.inf)])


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
    weights = np.exp(x - frozen(x).max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _top_and_rest(x: Array) -> tuple[Array, Array]:
    """The largest of each row, and what the others add to it in a log-sum-exp."""
    first = frozen(x).argmax(axis=-1, keepdims=True)
    top = np.take_along_axis(x, first, axis=-1)
    # The largest term is 1. Summing the others apart keeps their digits when they are tiny.
    others = np.where(np.arange(x.shape[-1]) == first, 0, np.exp(x - top))
    return top, np.log1p(others.sum(axis=-1, keepdims=True))


def log_softmax(x: Array) -> Array:
    top, rest = _top_and_rest(x)
    return x - top - rest


def logsumexp(x: Array) -> Array:
    top, rest = _top_and_rest(x)
    return (top + rest)[..., 0]


OPS = (
    _of_scores(Builtin(softmax), MASKED, relative_floor=1e-6),
    _of_scores(Builtin(log_softmax), HALF_RANGE),
    replace(_of_scores(Builtin(logsumexp), MASKED), outputs={"out": Output(expressions("rows"))}),
)
