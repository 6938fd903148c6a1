"""The primitives of a formula, in float64."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.floats import Array
from kernel_ledger.ops.formulas import PRIMITIVES, Formula, evaluate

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
IN_FLOAT64: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in PRIMITIVES if hasattr(np, name)},
    **{name: _as_number(test) for name, test in _TESTS.items()},
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "**": np.power,
    "exp": _exp,
    "neg": np.negative, "round": np.rint, "erf": _special("erf"), "erfc": _special("erfc"),
}  # fmt: skip


def compute(formula: Formula, values: Mapping[str, Array | Number]) -> Array:
    operands = {name: values[name] for name in formula.expression.names}
    arrays = {k: v if isinstance(v, np.ndarray) else _constant(v) for k, v in operands.items()}
    return evaluate(formula, arrays, IN_FLOAT64, _constant)


def _constant(value: Number) -> Array:
    return np.array(value, np.float64)
