"""Products of matrices."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.core.intervals import between, within
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.lazy import np
from kernel_ledger.ops.model import (
    FLAG,
    HALF_RANGE,
    INDEX,
    Input,
    Op,
    Output,
    expressions,
    table,
)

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


def _linear(x: Array, weight: Array, bias: Array | None) -> Array:
    return x @ weight.T if bias is None else x @ weight.T + bias


def _group_ends(rng: Any, m: int, groups: int) -> Array:
    """Unequal groups, some of them empty."""
    cuts = rng.bit_generator.random_raw(groups - 1) % (m + 1)
    cuts[1::4] = cuts[:-1:4]
    return np.append(np.sort(cuts), m).astype(np.int64)


def _grouped_matmul(a: Array, b: Array, offsets: Array) -> Array:
    spans = enumerate(pairwise([0, *offsets.tolist()]))
    return np.concatenate([a[start:end] @ b[group] for group, (start, end) in spans if end > start])


def _scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, bias: Array | None) -> Array:
    scaled = a @ b * scale_a[:, None] * scale_b
    return scaled if bias is None else scaled + bias


def _data(*shape: str) -> Input:
    return Input(expressions(*shape), domain=HALF_RANGE)


def _fp8(*shape: str) -> Input:
    return Input(expressions(*shape), within(4), within(448), dtype=DTYPES["f8e4m3"])


def _scale(size: str) -> Input:
    shape = expressions(f"{size} if rowwise else 1")
    return Input(shape, between(1 / 16, 1 / 4), role="weight", dtype=F32)


_BIAS = Input(expressions("n"), role="weight", optional=True)
LAYERS = table("m n k", (1, 1024, 1024), (16, 3072, 1024), (21, 512, 2048), (127, 256, 1024))

OPS = (
    _MATMUL,
    replace(
        _MATMUL,
        name="linear",
        inputs={"x": _data("m", "k"), "weight": _data("n", "k"), "bias": _BIAS},
        builtin=Builtin(_linear),
        shapes=LAYERS,
    ),
    replace(
        _MATMUL,
        name="batched_matmul",
        inputs={"a": _data("batch", "m", "k"), "b": _data("batch", "k", "n")},
        outputs={"out": Output(expressions("batch", "m", "n"))},
        independent=("batch", "m", "n"),
        shapes=table("batch m n k", (16, 1, 512, 128), (16, 21, 21, 128), (4, 128, 64, 1024)),
        small={"batch": 2, "m": 3, "n": 5, "k": 7},
        hard=tuple({"batch": 2, **shape} for shape in _MATMUL.hard),
    ),
    replace(
        _MATMUL,
        name="grouped_matmul",
        inputs={
            "a": _data("m", "k"),
            "b": _data("groups", "k", "n"),
            "offsets": Input(
                expressions("groups"), role="table", generate=Builtin(_group_ends), dtype=INDEX
            ),
        },
        builtin=Builtin(_grouped_matmul),
        independent=("n",),
        shapes=table("groups m n k", (8, 2, 256, 512), (8, 128, 128, 1024), (64, 256, 64, 128)),
        small={"groups": 4, "m": 9, "n": 5, "k": 7},
        hard=tuple({"groups": 3, **shape} for shape in _MATMUL.hard),
    ),
    replace(
        _MATMUL,
        name="scaled_matmul",
        inputs={
            "a": _fp8("m", "k"),
            "b": _fp8("k", "n"),
            "scale_a": _scale("m"),
            "scale_b": _scale("n"),
            "bias": _BIAS,
        },
        builtin=Builtin(_scaled_matmul),
        independent=(),
        params={"rowwise": FLAG},
        shapes=LAYERS,
        claim=(2e-2, 2e-2),  # FP8 tensor cores keep about 14 bits of a sum
    ),
)
