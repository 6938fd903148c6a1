"""The catalogue's references, in float64. Each is called with the names that it asks for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.floats import Array
from kernel_ledger.ops import formulas

_EXP_SATURATES = 746  # in float64


def _special(name: str) -> Callable[[Array], Any]:
    def function(x: Array) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(np.asarray(x, np.float64))

    return function


def _exp(x: Array) -> Any:
    """NumPy is slow where exp overflows or vanishes, which is half of a sweep over every float."""
    if x.ndim and abs(x.flat[0]) > _EXP_SATURATES and np.abs(x).min() > _EXP_SATURATES:
        return np.where(x > 0, np.inf, 0.0)
    return np.exp(x)


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: test(*operands).astype(np.float64)


_TESTS: dict[str, Callable[..., Any]] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
}  # fmt: skip
_NUMPY: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in formulas.PRIMITIVES if hasattr(np, name)},
    **{name: _as_number(test) for name, test in _TESTS.items()},
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "**": np.power,
    "exp": _exp,
    "neg": np.negative, "round": np.rint, "erf": _special("erf"), "erfc": _special("erfc"),
}  # fmt: skip


def formula(expression: Expression, values: Mapping[str, Array | Number]) -> Array:
    operands = {name: values[name] for name in expression.names}
    arrays = {k: v if isinstance(v, np.ndarray) else _constant(v) for k, v in operands.items()}
    return formulas.evaluate(expression, arrays, _NUMPY, _constant)


def _constant(value: Number) -> Array:
    return np.array(value, np.float64)


def _over_axes(reduce: Callable[..., Array]) -> Callable[..., Array]:
    def reference(x: Array, axes: int, keepdim: bool) -> Array:
        chosen = tuple(axis for axis in range(x.ndim) if int(axes) >> axis & 1)
        return reduce(x, axis=chosen, keepdims=bool(keepdim))

    return reference


def _rms_norm(x: Array, eps: float, weight: Array | None) -> Array:
    normal: Array = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps)
    return normal if weight is None else normal * weight


def _layer_norm(x: Array, eps: float, weight: Array | None, bias: Array | None) -> Array:
    scaled = _rms_norm(x - x.mean(axis=-1, keepdims=True), eps, weight)
    return scaled if bias is None else scaled + bias


def _softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    result: Array = weights / weights.sum(axis=-1, keepdims=True)
    return result


def _log_softmax(x: Array) -> Array:
    shifted = x - x.max(axis=-1, keepdims=True)
    # The largest term is 1. Summing the others apart keeps their digits when they are tiny.
    others = np.exp(shifted)
    np.put_along_axis(others, x.argmax(axis=-1, keepdims=True), 0, axis=-1)
    result: Array = shifted - np.log1p(others.sum(axis=-1, keepdims=True))
    return result


def _angles(seq: int, dim: int, theta: float, offset: int) -> Array:
    return np.outer(offset + np.arange(seq), float(theta) ** (-2 * np.arange(dim // 2) / dim))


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
    halves = slice(None, dim // 2), slice(dim // 2, None)
    first, second = (slice(0, None, 2), slice(1, None, 2)) if interleaved else halves
    out = np.empty_like(x)
    out[..., first] = x[..., first] * cos - x[..., second] * sin
    out[..., second] = x[..., first] * sin + x[..., second] * cos
    return out


def _attention(q: Array, k: Array, v: Array, scale: float, causal: bool) -> Array:
    scores = q @ k.swapaxes(-1, -2) * scale
    if causal:
        q_len, kv_len = scores.shape[-2:]
        scores = np.where(np.tri(q_len, kv_len, kv_len - q_len, dtype=bool), scores, -np.inf)
    result: Array = _softmax(scores) @ v
    return result


REFERENCES: dict[str, Callable[..., Array]] = {
    "sum": lambda x: x.sum(axis=-1),
    "mean": lambda x: x.mean(axis=-1),
    "max": lambda x: x.max(axis=-1),
    "min": lambda x: x.min(axis=-1),
    "argmax": lambda x: x.argmax(axis=-1),
    "sum_axes": _over_axes(np.sum),
    "mean_axes": _over_axes(np.mean),
    "max_axes": _over_axes(np.max),
    "min_axes": _over_axes(np.min),
    "matmul": lambda a, b: a @ b,
    "rms_norm": _rms_norm,
    "layer_norm": _layer_norm,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "rope": _rope,
    "attention": _attention,
}

# Inputs that follow from a case's sizes and parameters.
TABLES: dict[str, Callable[[int, int, float, int], Array]] = {
    "cos_table": lambda seq, dim, theta, offset: np.cos(_angles(seq, dim, theta, offset)),
    "sin_table": lambda seq, dim, theta, offset: np.sin(_angles(seq, dim, theta, offset)),
}
