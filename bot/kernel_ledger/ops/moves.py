"""Moving data about."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kernel_ledger.core.expressions import parse
from kernel_ledger.core.ranges import below
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import frozen, np
from kernel_ledger.ops.model import (
    FINITE,
    HALF_RANGE,
    INDEX,
    ROWS,
    Input,
    Op,
    Output,
    constants,
    expressions,
    table,
)

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _data(*shape: str) -> Input:
    return Input(expressions(*shape), domain=FINITE)


def _index(size: str, *shape: str) -> Input:
    return Input(expressions(*shape), below(size), role="index", dtype=INDEX)


def _move(reference: Builtin, inputs: dict[str, Input], out: tuple[str, ...], **more: Any) -> Op:
    outputs = {"out": Output(expressions(*out))}
    return Op(str(reference), inputs, outputs, reference, **{"claim": (0.0, 0.0), **more})


def _transpose(x: Array) -> Array:
    return x.T


def _concat(a: Array, b: Array) -> Array:
    return np.concatenate([a, b], axis=1)


def _pad(x: Array, left: int, right: int, top: int, bottom: int, value: float) -> Array:
    return np.pad(x, ((0, 0), (top, bottom), (left, right)), constant_values=value)


def _repeat(x: Array, row_repeats: int, col_repeats: int) -> Array:
    return np.tile(x, (row_repeats, col_repeats))


def _embedding(weight: Array, indices: Array, padding_idx: int | None) -> Array:
    rows = weight[indices]
    return np.where((indices == padding_idx)[:, None], frozen(rows), rows)


def _gather(x: Array, index: Array) -> Array:
    return np.take_along_axis(x, index, axis=-1)


def _scatter_add(x: Array, index: Array, src: Array) -> Array:
    added = np.zeros_like(src, shape=x.shape)
    np.add.at(added, (np.arange(len(x))[:, None], index), src)
    return x + added


def _slot_ids(rng: Any, tokens: int, slots: int) -> Array:
    """No slot twice, the last and the first among them, and −1 for every fifth token."""
    keys = rng.bit_generator.random_raw(slots)
    keys[0], keys[-1] = 1, 0
    return np.where(np.arange(tokens) % 5 == 2, -1, np.argsort(keys, kind="stable")[:tokens])


def _kv_write(
    key: Array, value: Array, k_cache: Array, v_cache: Array, slot_ids: Array
) -> dict[str, Array]:
    source, kept = np.full(len(k_cache), -1), slot_ids >= 0
    source[slot_ids[kept]] = np.flatnonzero(kept)
    written = (source >= 0)[:, None, None]
    return {
        "k_out": np.where(written, key[source], k_cache),
        "v_out": np.where(written, value[source], v_cache),
    }


_MATRICES = table("rows cols", (1, 1024), (21, 1024), (448, 128), (512, 512))
_PICKS = table("rows picks cols", (16, 1, 4096), (21, 8, 256), (4, 1024, 512))
_TOKENS, _CACHE = _data("tokens", "heads", "dim"), _data("slots", "heads", "dim")

OPS = (
    _move(
        Builtin(_transpose),
        {"x": _data("rows", "cols")},
        ("cols", "rows"),
        independent=("rows", "cols"),
        shapes=_MATRICES,
        small={"rows": 3, "cols": 19},
    ),
    _move(
        Builtin(_concat),
        {"a": _data("outer", "m", "inner"), "b": _data("outer", "n", "inner")},
        ("outer", "m + n", "inner"),
        independent=("outer", "inner"),
        shapes=table("outer m n inner", (8, 511, 1, 128), (21, 128, 64, 1), (1, 16, 5, 1024)),
        small={"outer": 2, "m": 3, "n": 5, "inner": 7},
    ),
    _move(
        Builtin(_pad),
        {"x": _data("outer", "rows", "cols")},
        ("outer", "top + rows + bottom", "left + cols + right"),
        independent=("outer",),
        params={
            "left": expressions(0, 2),
            "right": expressions(1, 5),
            "top": expressions(0, 3),
            "bottom": expressions(1, 0),
            "value": expressions(0.0, -1.5),
        },
        shapes=table("outer rows cols", (1, 21, 1024), (64, 56, 56), (3, 224, 224)),
        small={"outer": 2, "rows": 3, "cols": 19},
    ),
    _move(
        Builtin(_repeat),
        {"x": _data("rows", "cols")},
        ("rows * row_repeats", "cols * col_repeats"),
        params={"row_repeats": expressions(2, 1, 3), "col_repeats": expressions(1, 4)},
        shapes=_MATRICES[:3],
        small={"rows": 3, "cols": 19},
    ),
    _move(
        Builtin(_embedding),
        {"weight": _data("vocab", "dim"), "indices": _index("vocab", "tokens")},
        ("tokens", "dim"),
        independent=("tokens", "dim"),
        params={"padding_idx": constants(None, 0)},
        shapes=table("vocab tokens dim", (1000, 1, 1024), (4096, 21, 128), (256, 448, 256)),
        small={"vocab": 11, "tokens": 5, "dim": 19},
    ),
    _move(
        Builtin(_gather),
        {"x": _data("rows", "cols"), "index": _index("cols", "rows", "picks")},
        ("rows", "picks"),
        independent=("rows", "picks"),
        shapes=_PICKS,
        small={"rows": 3, "picks": 5, "cols": 19},
    ),
    _move(
        Builtin(_scatter_add),
        {
            "src": Input(expressions("rows", "picks"), domain=HALF_RANGE),
            "x": Input(ROWS, domain=HALF_RANGE),
            "index": _index("cols", "rows", "picks"),
        },
        ("rows", "cols"),
        reduced=("picks",),
        independent=("rows",),
        shapes=_PICKS,
        small={"rows": 3, "cols": 19, "picks": 5},
        claim=(1e-4, 1e-4),
    ),
    Op(
        "kv_write",
        {
            "key": _TOKENS,
            "value": _TOKENS,
            "k_cache": _CACHE,
            "v_cache": _CACHE,
            "slot_ids": Input(
                expressions("tokens"), role="table", generate=Builtin(_slot_ids), dtype=INDEX
            ),
        },
        {"k_out": Output(_CACHE.shape), "v_out": Output(_CACHE.shape)},
        Builtin(_kv_write),
        independent=("heads", "dim"),
        requires=parse("tokens <= slots"),
        shapes=table(
            "slots tokens heads dim", (256, 1, 8, 128), (512, 21, 2, 128), (512, 448, 1, 64)
        ),
        small={"slots": 11, "tokens": 5, "heads": 2, "dim": 7},
        claim=(0.0, 0.0),
    ),
)
