"""Rotary position embeddings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.ranges import below
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    FLAG,
    INDEX,
    UNIT,
    Input,
    Op,
    Output,
    expressions,
    table,
)

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _angles(seq: int, dim: int, theta: float, offset: int) -> Array:
    return np.outer(offset + np.arange(seq), float(theta) ** (-2 * np.arange(dim // 2) / dim))


def _cos_table(seq: int, dim: int, theta: float, offset: int) -> Array:
    return np.cos(_angles(seq, dim, theta, int(offset)))


def _sin_table(seq: int, dim: int, theta: float, offset: int) -> Array:
    return np.sin(_angles(seq, dim, theta, int(offset)))


def _rope(
    x: Array,
    cos_table: Array | None,
    sin_table: Array | None,
    theta: float,
    offset: int,
    interleaved: bool,
) -> Array:
    _, seq, dim = x.shape
    angles = _angles(seq, dim, theta, offset)
    cos = np.cos(angles) if cos_table is None else cos_table
    sin = np.sin(angles) if sin_table is None else sin_table
    return _turned(x, cos, sin, interleaved)


def _turned(x: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    dim = x.shape[-1]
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


def _cos_by_position(max_position: int, rotary_dim: int, theta: float) -> Array:
    return _cos_table(max_position, rotary_dim, theta, 0)


def _sin_by_position(max_position: int, rotary_dim: int, theta: float) -> Array:
    return _sin_table(max_position, rotary_dim, theta, 0)


def _rope_positions(
    x: Array,
    positions: Array,
    cos_table: Array | None,
    sin_table: Array | None,
    theta: float,
    rotary_dim: int,
    interleaved: bool,
) -> Array:
    angles = positions[:, None] * _angles(1, rotary_dim, theta, 1)
    cos = np.cos(angles) if cos_table is None else cos_table[positions]
    sin = np.sin(angles) if sin_table is None else sin_table[positions]
    turned = _turned(x[..., :rotary_dim], cos[:, None], sin[:, None], interleaved)
    return np.concatenate([turned, x[..., rotary_dim:]], axis=-1)


def _by_position(generate: Builtin) -> Input:
    shape = expressions("max_position", "rotary_dim / 2")
    return Input(shape, role="table", optional=True, generate=generate, carries=("theta",))


_TOKENS = expressions("tokens", "heads", "dim")
_POSITIONS = Op(
    "rope_positions",
    {
        "x": Input(_TOKENS, domain=UNIT),
        "positions": Input(expressions("tokens"), below("max_position"), role="index", dtype=INDEX),
        "cos_table": _by_position(Builtin(_cos_by_position)),
        "sin_table": _by_position(Builtin(_sin_by_position)),
    },
    {"out": Output(_TOKENS)},
    Builtin(_rope_positions),
    independent=("tokens", "heads"),
    params={
        "theta": expressions(10000.0, 500000.0),
        "rotary_dim": expressions("dim", "max(dim // 4, 1) * 2"),
        "interleaved": FLAG,
    },
    requires=parse("dim % 2 == 0"),
    shapes=table(
        "max_position tokens heads dim", (4096, 1, 32, 128), (4096, 21, 8, 128), (512, 128, 4, 64)
    ),
    small={"max_position": 37, "tokens": 5, "heads": 3, "dim": 14},
    hard=table("max_position tokens heads dim", (512, 7, 2, 64)),
    claim=(1e-3, 1e-3),  # with no tables, an f32 angle near 4,096 is off by 2e-4
)

OPS = (_ROPE, _POSITIONS)
