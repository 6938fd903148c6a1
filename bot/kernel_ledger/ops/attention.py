"""Attention: plain, with grouped heads, over a paged cache, and merged from parts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from kernel_ledger.core import ranges
from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.core.expressions import parse
from kernel_ledger.core.intervals import within
from kernel_ledger.core.ranges import below
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    FLAG,
    INDEX,
    Attends,
    Input,
    Op,
    Output,
    constants,
    expressions,
    table,
)
from kernel_ledger.ops.softmax import MASKED, logsumexp, softmax

if TYPE_CHECKING:
    from kernel_ledger.core.floats import Array


def _attention(q: Array, k: Array, v: Array, scale: float, causal: bool) -> Array:
    scores = q @ k.swapaxes(-1, -2) * scale
    if causal:
        q_len, kv_len = scores.shape[-2:]
        # Added, as in PyTorch, so that a NaN in a masked key may show or not.
        scores = scores + np.where(np.tri(q_len, kv_len, kv_len - q_len, dtype=bool), 0, -np.inf)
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


def _capped(scores: Array, softcap: float | None) -> Array:
    return softcap * np.tanh(scores / softcap) if softcap else scores


def _mask(rng: Any, batch: int, q_len: int, kv_len: int) -> Array:
    """Padding at the front, and scattered holes. Each query still sees the key at its own place."""
    raw = rng.bit_generator.random_raw
    kept = raw(batch * q_len * kv_len).reshape(batch, q_len, kv_len) % 4 > 0
    kept &= np.arange(kv_len) >= raw(batch)[:, None, None] % kv_len
    return kept | (np.arange(kv_len) == np.maximum(np.arange(q_len) + kv_len - q_len, 0)[:, None])


def _gqa_attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None,
    bias: Array | None,
    scale: float,
    softcap: float | None,
    window: int | None,
    causal: bool,
) -> dict[str, Array]:
    (batch, kv_heads, kv_len, dim), q_len = k.shape, q.shape[2]
    grouped = q.reshape(batch, kv_heads, -1, dim) @ k.swapaxes(-1, -2)
    scores = _capped(grouped.reshape(batch, -1, q_len, kv_len) * scale, softcap)
    behind = np.arange(kv_len - q_len, kv_len)[:, None] - np.arange(kv_len)
    visible = ((behind >= 0) | (not causal)) & (np.abs(behind) < (window or math.inf))
    # Added, as in PyTorch, so that a NaN in a masked key may show or not.
    scores = scores + np.where(visible if mask is None else visible & mask[:, None], 0, -np.inf)
    scores = scores if bias is None else scores + bias[:, None]
    out = softmax(scores).reshape(batch, kv_heads, -1, kv_len) @ v
    return {"out": out.reshape(q.shape), "lse": logsumexp(scores)}


_GROUPED_QUERIES = expressions("batch", "heads", "q_len", "dim")
_GROUPED_KEYS = Input(expressions("batch", "kv_heads", "kv_len", "dim"), domain=within(100))
_SCORES = expressions("batch", "q_len", "kv_len")
_GROUPED_SIZES = "batch kv_heads group q_len kv_len dim"
# Scores are near 1, where a model's cap of 30 hardly shows.
_SOFTCAPS = constants(None, 30.0, 1.0)
_GQA = Op(
    "gqa_attention",
    {
        "q": Input(_GROUPED_QUERIES, domain=within(100)),
        "k": _GROUPED_KEYS,
        "v": _GROUPED_KEYS,
        "mask": Input(
            _SCORES, role="table", optional=True, generate=Builtin(_mask), dtype=DTYPES["bool"]
        ),
        "bias": Input(_SCORES, within(2), role="weight", optional=True),
    },
    {"out": Output(_GROUPED_QUERIES), "lse": Output(_GROUPED_QUERIES[:3], F32, optional=True)},
    Builtin(_gqa_attention),
    reduced=("kv_len", "dim"),
    independent=("batch",),
    attends=Attends("q", "k", "v"),
    params={
        "scale": _ATTENTION.params["scale"],
        "softcap": _SOFTCAPS,
        "window": constants(None, 3, 100),
        "causal": FLAG,
    },
    let={"heads": parse("kv_heads * group")},
    requires=parse("not (causal or window) or q_len <= kv_len"),
    shapes=table(
        _GROUPED_SIZES, (2, 2, 4, 1, 512, 128), (1, 4, 2, 21, 21, 128), (1, 2, 3, 128, 256, 64)
    ),
    small={"batch": 2, "kv_heads": 2, "group": 3, "q_len": 3, "kv_len": 7, "dim": 5},
    hard=table(_GROUPED_SIZES, (2, 1, 2, 5, 5, 16), (1, 2, 3, 4, 300, 24)),
    claim=(1e-5, 1e-5),
)


def _paged_attention(
    q: Array,
    k_cache: Array,
    v_cache: Array,
    page_table: Array,
    lengths: Array,
    scale: float,
    softcap: float | None,
) -> dict[str, Array]:
    batch, (_, page_size, kv_heads, dim) = len(q), k_cache.shape
    used = np.arange(page_table.shape[1] * page_size) < lengths[:, None]

    def gathered(cache: Array) -> Array:
        slots = cache[page_table].reshape(batch, -1, kv_heads, dim)
        return np.where(used[:, :, None, None], slots, 0).swapaxes(1, 2)

    scores = q.reshape(batch, kv_heads, -1, dim) @ gathered(k_cache).swapaxes(-1, -2) * scale
    scores = np.where(used[:, None, None], _capped(scores, softcap), -np.inf)
    out = softmax(scores) @ gathered(v_cache)
    return {"out": out.reshape(q.shape), "lse": logsumexp(scores).reshape(batch, -1)}


_DECODING = expressions("batch", "heads", "dim")
_CACHE = Input(expressions("pages", "page_size", "kv_heads", "dim"), domain=within(100))
_PAGED_SIZES = "batch kv_heads group pages max_pages page_size dim"
_PAGED = Op(
    "paged_attention",
    {
        "q": Input(_DECODING, domain=within(100)),
        "k_cache": _CACHE,
        "v_cache": _CACHE,
        "page_table": Input(
            expressions("batch", "max_pages"), below("pages"), role="index", dtype=INDEX
        ),
        "lengths": Input(
            expressions("batch"),
            ranges.read([(1, "max_pages * page_size + 1")]),
            role="index",
            dtype=INDEX,
        ),
    },
    {"out": Output(_DECODING), "lse": Output(_DECODING[:2], F32, optional=True)},
    Builtin(_paged_attention),
    reduced=("max_pages", "page_size", "dim"),
    independent=("batch",),
    attends=Attends("q", "k_cache", "v_cache"),
    params={"scale": _ATTENTION.params["scale"], "softcap": _SOFTCAPS},
    let={"heads": parse("kv_heads * group")},
    shapes=table(_PAGED_SIZES, (4, 2, 4, 64, 32, 16, 128), (1, 4, 1, 16, 8, 64, 64)),
    small=table(_PAGED_SIZES, (2, 2, 3, 9, 3, 4, 5))[0],
    hard=table(_PAGED_SIZES, (3, 1, 2, 9, 5, 16, 16)),
    claim=(1e-5, 1e-5),
)


def _merge_attention(lse_a: Array, lse_b: Array, a: Array, b: Array) -> dict[str, Array]:
    both = np.stack([lse_a, lse_b], axis=-1)
    shares = softmax(both)
    return {"out": a * shares[..., :1] + b * shares[..., 1:], "lse": logsumexp(both)}


_PART = Input(expressions("tokens", "heads", "dim"), domain=within(100))
_LSE = Input(_PART.shape[:2], within(4), MASKED, dtype=F32)
_MERGE = Op(
    "merge_attention",
    {"lse_a": _LSE, "lse_b": _LSE, "a": _PART, "b": _PART},
    {"out": Output(_PART.shape), "lse": Output(_LSE.shape, F32, optional=True)},
    Builtin(_merge_attention),
    independent=("tokens", "heads"),
    shapes=table("tokens heads dim", (1, 32, 128), (21, 8, 128), (256, 4, 64)),
    small={"tokens": 3, "heads": 5, "dim": 7},
    hard=table("tokens heads dim", (12, 7, 5), (4, 32, 64)),
    claim=(1e-5, 1e-5),
)

OPS = (_ATTENTION, _GQA, _PAGED, _MERGE)
