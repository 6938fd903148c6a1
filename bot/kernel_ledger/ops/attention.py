"""Attention, and the rotary embedding that comes before it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import FLAG, UNIT, Attends, Input, Op, Output, expressions, table
from kernel_ledger.ops.softmax import softmax

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _angles(seq: int, dim: int, theta: float, offset: int) -> Array:
    import numpy as np

    return np.outer(offset + np.arange(seq), float(theta) ** (-2 * np.arange(dim // 2) / dim))


def _cos_table(seq: int, dim: int, theta: float, offset: int) -> Array:
    import numpy as np

    return np.cos(_angles(seq, dim, theta, int(offset)))


def _sin_table(seq: int, dim: int, theta: float, offset: int) -> Array:
    import numpy as np

    return np.sin(_angles(seq, dim, theta, int(offset)))


def _rope(
    x: Array,
    cos_table: Array | None,
    sin_table: Array | None,
    theta: float,
    offset: int,
    interleaved: bool,
) -> Array:
    import numpy as np

    _, seq, dim = x.shape
    angles = _angles(seq, dim, theta, offset)
    cos = np.cos(angles) if cos_table is None else cos_table
    sin = np.sin(angles) if sin_table is None else sin_table
    halves = slice(None, dim // 2), slice(dim // 2, None)
    first, second = (slice(0, None, 2), slice(1, None, 2)) if interleaved else halves
    out = np.empty_like(x)
    out[..., first] = x[..., first] * cos - x[..., second] * sin
    out[..., second] = x[..., first] * sin + x[..., second] * cos
    return out


def _table(generate: Builtin) -> Input:
    shape = expressions("seq", "dim / 2")
    return Input(shape, role="table", optional=True, generate=generate, carries=("offset",))


_ROPE = Op(
    "rope",
    {
        "x": Input(expressions("outer", "seq", "dim"), domain=UNIT),
        "cos_table": _table(Builtin(_cos_table)),
        "sin_table": _table(Builtin(_sin_table)),
    },
    {"out": Output(expressions("outer", "seq", "dim"))},
    Builtin(_rope),
    independent=("outer",),
    params={
        "theta": expressions(10000.0, 500000.0),
        "offset": expressions(0, 1, 1000, 131071),
        "interleaved": FLAG,
    },
    requires=parse("dim % 2 == 0"),
    shapes=table(
        "outer seq dim", (16, 1, 128), (8, 1, 128), (16, 21, 128), (1, 64, 128), (4, 512, 64)
    ),
    small={"outer": 3, "seq": 5, "dim": 14},
    hard=table("outer seq dim", (2, 7, 64)),
    claim=(1e-5, 1e-5),
)


def _attention(q: Array, k: Array, v: Array, scale: float, causal: bool) -> Array:
    import numpy as np

    scores = q @ k.swapaxes(-1, -2) * scale
    if causal:
        q_len, kv_len = scores.shape[-2:]
        # Added, as in PyTorch, so that a NaN in a masked key may show or not.
        scores += np.where(np.tri(q_len, kv_len, kv_len - q_len, dtype=bool), 0, -np.inf)
    result: Array = softmax(scores) @ v
    return result


_QUERIES = expressions("heads", "q_len", "dim")
_KEYS = Input(expressions("heads", "kv_len", "dim"), domain=within(100))
_ATTENTION = Op(
    "attention",
    {"q": Input(_QUERIES, domain=within(100)), "k": _KEYS, "v": _KEYS},
    {"out": Output(_QUERIES)},
    Builtin(_attention),
    reduced=("kv_len", "dim"),
    independent=("heads",),
    attends=Attends("q", "k", "v"),
    params={"scale": expressions("dim ** -0.5", "0.7 * dim ** -0.5"), "causal": FLAG},
    requires=parse("not causal or q_len <= kv_len"),
    shapes=table("heads q_len kv_len dim", (16, 1, 512, 128), (16, 21, 21, 128), (4, 128, 256, 64)),
    small={"heads": 2, "q_len": 3, "kv_len": 7, "dim": 5},
    hard=table("heads q_len kv_len dim", (2, 5, 5, 16), (2, 3, 21, 128), (3, 4, 300, 24)),
    claim=(1e-5, 1e-5),
)

OPS = (_ROPE, _ATTENTION)
