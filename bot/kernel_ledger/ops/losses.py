"""Losses, and the step of an optimiser."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.core import ranges
from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.intervals import between, within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import frozen, np
from kernel_ledger.ops.model import (
    FLAG,
    HALF_RANGE,
    HARD_ROWS,
    ROWS,
    Input,
    Op,
    Output,
    constants,
    expressions,
    table,
)
from kernel_ledger.ops.softmax import log_softmax

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _cross_entropy(
    logits: Array,
    labels: Array,
    ignore_index: int,
    label_smoothing: float,
    softcap: float | None,
    reduction: str,
) -> Array:
    counted = labels != ignore_index
    logs = log_softmax(softcap * np.tanh(logits / softcap) if softcap else logits)
    losses = -np.take_along_axis(logs, np.where(counted, labels, 0)[:, None], axis=-1)[:, 0]
    if label_smoothing:
        losses = (1 - label_smoothing) * losses - label_smoothing * logs.mean(axis=-1)
    losses = np.where(counted, losses, 0)
    if reduction == "none":
        return losses
    return losses.sum(keepdims=True) / (counted.sum() if reduction == "mean" else 1)


def _kl_div(x: Array, target: Array, reduction: str, log_target: bool) -> Array:
    if log_target:
        terms = np.exp(target) * (target - x)
    else:
        terms = np.where(frozen(target) == 0, 0, target * np.log(target)) - target * x
    if reduction == "none":
        return terms
    return terms.sum(keepdims=True) / {"mean": x.size, "batchmean": len(x), "sum": 1}[reduction]


def _adamw(
    param: Array,
    grad: Array,
    exp_avg: Array,
    exp_avg_sq: Array,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> dict[str, Array]:
    first = beta1 * exp_avg + (1 - beta1) * grad
    second = beta2 * exp_avg_sq + (1 - beta2) * grad * grad
    update = first / (1 - beta1**step) / (np.sqrt(second / (1 - beta2**step)) + eps)
    out = param * (1 - lr * weight_decay) - lr * update
    return {"param_out": out, "exp_avg_out": first, "exp_avg_sq_out": second}


def _unless_reduced(*sizes: str) -> tuple[Expression, ...]:
    return expressions(*(f"{size} if reduction == 'none' else 1" for size in sizes))


_FLAT = expressions("n")
_LABELS = ranges.read([("ignore_index", "ignore_index + 1"), (0, "cols")])

OPS = (
    Op(
        "cross_entropy",
        {
            "logits": Input(ROWS, within(4), HALF_RANGE),
            "labels": Input(expressions("rows"), _LABELS, role="index", dtype=DTYPES["i64"]),
        },
        # The mean of no labels is NaN in PyTorch, and 0 in others.
        {"out": Output(_unless_reduced("rows"), empty=0.0)},
        Builtin(_cross_entropy),
        reduced=("cols",),
        params={
            "ignore_index": expressions(-100),
            "label_smoothing": expressions(0.0, 0.1),
            "softcap": constants(None, 30.0),
            "reduction": constants("mean", "sum", "none"),
        },
        shapes=table("rows cols", (1, 32000), (21, 8192), (128, 1000), (448, 10)),
        small={"rows": 5, "cols": 19},
        hard=HARD_ROWS,
        claim=(1e-3, 1e-5),
    ),
    Op(
        "kl_div",
        {
            "x": Input(ROWS, between(-8, -1), between(-6e4, 0)),
            "target": Input(ROWS, between(2**-6, 1), between(0, 1)),
        },
        {"out": Output(_unless_reduced("rows", "cols"))},
        Builtin(_kl_div),
        reduced=("cols",),
        params={"reduction": constants("mean", "batchmean", "sum", "none"), "log_target": FLAG},
        shapes=table("rows cols", (1, 8192), (21, 1000), (448, 10)),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        claim=(0.5, 1e-5),  # a sum over every element has few digits after the point
    ),
    Op(
        "adamw",
        {
            "param": Input(_FLAT, domain=within(1e4)),
            "grad": Input(_FLAT, domain=within(1e4)),
            "exp_avg": Input(_FLAT, domain=within(1e4)),
            "exp_avg_sq": Input(_FLAT, between(0.01, 1), between(0, 1e8)),
        },
        {
            f"{name}_out": Output(_FLAT, gradient=False)
            for name in ("param", "exp_avg", "exp_avg_sq")
        },
        Builtin(_adamw),
        independent=("n",),
        epsilon="eps",
        params={
            "lr": expressions(1e-3, 0.1),
            "beta1": expressions(0.9, 0.5),
            "beta2": expressions(0.999, 0.95),
            "eps": expressions(1e-8, 1e-2),
            "weight_decay": expressions(0.01),
            "step": expressions(1, 1000),
        },
        shapes=table("n", (1000,), (3072,), (256 * 1024,)),
        small={"n": 37},
        claim=(1e-4, 1e-4),
    ),
)
