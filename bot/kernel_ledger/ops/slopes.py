"""The derivatives of a formula, worked out beside its value.

Going forwards, a branch that `where` does not take can't spoil the result, and a term that has
levelled off stays level where the next one overflows, as in 1 / (1 + exp(-x)).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kernel_ledger.core.floats import Array
from kernel_ledger.ops.arithmetic import IN_FLOAT64
from kernel_ledger.ops.formulas import Formula, evaluate


class _Sloped(NamedTuple):
    value: Array
    slope: Array | None  # None: it does not depend on the input


def _bell(x: Array) -> Any:
    return 2 / np.sqrt(np.pi) * np.exp(-x * x)


def _wins(a: Array, b: Array) -> Any:
    """A tie is shared."""
    return np.where(a == b, 0.5, ~(a < b))


# For each operand, the derivative by it, from the result and the operands. The rest are steps.
_PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "neg": (lambda y, x: -1.0,),
    "abs": (lambda y, x: np.sign(x),),
    "sqrt": (lambda y, x: 0.5 / y,),
    "cbrt": (lambda y, x: 1 / (3 * y * y),),
    "exp": (lambda y, x: y,),
    "exp2": (lambda y, x: y * np.log(2),),
    "expm1": (lambda y, x: np.exp(x),),
    "log": (lambda y, x: 1 / x,),
    "log2": (lambda y, x: 1 / (x * np.log(2)),),
    "log1p": (lambda y, x: 1 / (1 + x),),
    "erf": (lambda y, x: _bell(x),),
    "erfc": (lambda y, x: -_bell(x),),
    "sin": (lambda y, x: np.cos(x),),
    "cos": (lambda y, x: -np.sin(x),),
    "tan": (lambda y, x: 1 + y * y,),
    "asin": (lambda y, x: 1 / np.sqrt((1 - x) * (1 + x)),),
    "acos": (lambda y, x: -1 / np.sqrt((1 - x) * (1 + x)),),
    "atan": (lambda y, x: 1 / (1 + x * x),),
    "sinh": (lambda y, x: np.cosh(x),),
    "cosh": (lambda y, x: np.sinh(x),),
    "tanh": (lambda y, x: np.cosh(x) ** -2,),
    "+": (lambda y, a, b: 1.0, lambda y, a, b: 1.0),
    "-": (lambda y, a, b: 1.0, lambda y, a, b: -1.0),
    "*": (lambda y, a, b: b, lambda y, a, b: a),
    "/": (lambda y, a, b: 1 / b, lambda y, a, b: -y / b),
    "%": (lambda y, a, b: 1.0, lambda y, a, b: -np.floor_divide(a, b)),
    "**": (lambda y, a, b: _times(b, a ** (b - 1)), lambda y, a, b: _times(y, np.log(a))),
    "maximum": (lambda y, a, b: _wins(a, b), lambda y, a, b: _wins(b, a)),
    "minimum": (lambda y, a, b: _wins(b, a), lambda y, a, b: _wins(a, b)),
}


def slope(formula: Formula, values: Mapping[str, Any], by: str) -> Array:
    """The derivative by one of its names."""
    operands = {
        name: _Sloped(np.asarray(values[name], np.float64), np.ones(()) if name == by else None)
        for name in formula.expression.names
    }
    primitives = {name: partial(_apply, name) for name in IN_FLOAT64}
    found = evaluate(formula, operands, primitives, lambda n: _Sloped(np.array(float(n)), None))
    return np.zeros(()) if found.slope is None else found.slope


def _apply(name: str, *operands: _Sloped) -> _Sloped:
    values = [one.value for one in operands]
    result = np.asarray(IN_FLOAT64[name](*values))
    if name == "where":
        slopes = [0.0 if one.slope is None else one.slope for one in operands[1:]]
        return _Sloped(result, np.where(values[0], *slopes))
    terms = [
        _times(derivative(result, *values), one.slope)
        for derivative, one in zip(_PARTIALS.get(name, ()), operands, strict=False)
        if one.slope is not None
    ]
    return _Sloped(result, np.asarray(sum(terms)) if terms else None)


def _times(a: Array, b: Array) -> Any:
    """Zero times infinity is zero."""
    return np.where(((a == 0) & np.isinf(b)) | (np.isinf(a) & (b == 0)), 0.0, a * b)
