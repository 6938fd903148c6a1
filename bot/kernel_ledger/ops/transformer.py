"""The ops of a transformer's decode and prefill step."""

from __future__ import annotations

import math

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import Intervals, merged, within
from kernel_ledger.ops.model import UNIT, Input, Op, Output, expressions, table
from kernel_ledger.ops.reductions import HALF_RANGE, HARD_ROWS

_ROWS = expressions("rows", "cols")
_FLAG = expressions(False, True)
_MASKED = merged([*HALF_RANGE, (-math.inf, -math.inf)])


def _norm(name: str, weights: tuple[str, ...], claim: float) -> Op:
    weight = Input(expressions("cols"), role="weight", optional=True)
    return Op(
        name,
        "rows",
        {"x": Input(_ROWS, within(2), HALF_RANGE), **dict.fromkeys(weights, weight)},
        {"out": Output(_ROWS)},
        builtin=name,
        params={"eps": expressions(1e-5, 1e-6, 1e-3)},
        shapes=table(
            "rows cols",
            *[(1, 1024), (16, 1024), (21, 1024), (1, 3072), (8, 128)],
            *[(16, 128), (448, 128), (1, 4096), (32, 64)],
        ),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        reduced=("cols",),
        claim=(claim, claim),
    )


def _softmax(name: str, domain: Intervals) -> Op:
    return Op(
        name,
        "rows",
        {"x": Input(_ROWS, within(4), domain)},
        {"out": Output(_ROWS)},
        builtin=name,
        shapes=table(
            "rows cols", (1, 22), (16, 22), (16, 128), (28, 1024), (16, 2048), (8, 4096), (1, 8192)
        ),
        small={"rows": 3, "cols": 19},
        hard=HARD_ROWS,
        reduced=("cols",),
        claim=(1e-5, 1e-5),
    )


_MATMUL = Op(
    "matmul",
    "rows",
    {
        "a": Input(expressions("m", "k"), domain=HALF_RANGE),
        "b": Input(expressions("k", "n"), domain=HALF_RANGE),
    },
    {"out": Output(expressions("m", "n"))},
    builtin="matmul",
    shapes=table(
        "m n k",
        *[(1, 1024, 1024), (1, 3072, 1024), (1, 1024, 3072), (1, 8192, 1024), (1, 64, 4096)],
        *[(4, 1024, 1024), (16, 3072, 1024), (21, 1024, 1024), (31, 512, 2048)],
        *[(32, 1024, 1024), (64, 3072, 1024), (127, 1024, 4096)],
    ),
    small={"m": 3, "n": 5, "k": 7},
    hard=table("m n k", (12, 5, 7), (16, 32, 256), (12, 3, 2101)),
    reduced=("k",),
    claim=(1e-3, 1e-3),
)

_TABLE = Input(expressions("seq", "dim / 2"), role="table", optional=True)
_ROPE = Op(
    "rope",
    "rows",
    {
        "x": Input(expressions("outer", "seq", "dim"), domain=UNIT),
        "cos_table": _TABLE,
        "sin_table": _TABLE,
    },
    {"out": Output(expressions("outer", "seq", "dim"))},
    builtin="rope",
    params={
        "theta": expressions(10000.0, 500000.0),
        "offset": expressions(0, 1, 1000, 131071),
        "interleaved": _FLAG,
    },
    requires=parse("dim % 2 == 0"),
    shapes=table(
        "outer seq dim", (16, 1, 128), (8, 1, 128), (16, 21, 128), (1, 64, 128), (4, 512, 64)
    ),
    small={"outer": 3, "seq": 5, "dim": 14},
    hard=table("outer seq dim", (2, 7, 64)),
    claim=(1e-5, 1e-5),
)

_QUERIES = expressions("heads", "q_len", "dim")
_KEYS = Input(expressions("heads", "kv_len", "dim"), domain=within(100))
_ATTENTION = Op(
    "attention",
    "attention",
    {"q": Input(_QUERIES, domain=within(100)), "k": _KEYS, "v": _KEYS},
    {"out": Output(_QUERIES)},
    builtin="attention",
    params={"scale": expressions("dim ** -0.5", "0.7 * dim ** -0.5"), "causal": _FLAG},
    requires=parse("not causal or q_len <= kv_len"),
    shapes=table("heads q_len kv_len dim", (16, 1, 512, 128), (16, 21, 21, 128), (4, 128, 256, 64)),
    small={"heads": 2, "q_len": 3, "kv_len": 7, "dim": 5},
    hard=table("heads q_len kv_len dim", (2, 5, 5, 16), (2, 3, 21, 128), (3, 4, 300, 24)),
    reduced=("kv_len", "dim"),
    claim=(1e-5, 1e-5),
)

TRANSFORMER = (
    _MATMUL,
    _norm("rms_norm", ("weight",), 1e-5),
    _norm("layer_norm", ("weight", "bias"), 1e-4),
    _softmax("softmax", _MASKED),
    _softmax("log_softmax", HALF_RANGE),
    _ROPE,
    _ATTENTION,
)
