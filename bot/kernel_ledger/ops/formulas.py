"""What a formula may call. An arithmetic supplies the primitives, and the rest follows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TypeVar

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.expressions import Expression
from kernel_ledger.ops.elementwise import ELEMENTWISE
from kernel_ledger.ops.model import Op

T = TypeVar("T")

# Comparisons give 0 or 1. `round` takes ties to even, `%` has the divisor's sign, and `maximum`
# and `minimum` pass NaN on.
PRIMITIVES: dict[str, int] = {
    **dict.fromkeys(["neg", "not", "abs", "floor", "ceil", "round", "trunc", "sqrt", "cbrt"], 1),
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log2", "log1p", "erf", "erfc"], 1),
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"], 1),
    **dict.fromkeys(["+", "-", "*", "/", "%", "**", "maximum", "minimum"], 2),
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!=", "and", "or"], 2),
    "where": 3,
}
_DERIVED = [op for op in ELEMENTWISE if op.name not in PRIMITIVES]

ARITIES: dict[str, int | None] = {
    **PRIMITIVES,
    **{op.name: len(op.inputs) for op in _DERIVED},
    "//": 2,
    "min": None,
    "max": None,
}


def evaluate(
    formula: Expression,
    values: Mapping[str, T],
    primitives: Mapping[str, Callable[..., T]],
    number: Callable[[Number], T],
) -> T:
    """A formula's value in the arithmetic that `primitives` and `number` define."""

    def call(op: Op, *operands: T) -> T:
        assert isinstance(op.builtin, Expression)
        return op.builtin.fold(dict(zip(op.inputs, operands, strict=True)), functions, number)

    functions: dict[str, Callable[..., T]] = {
        **primitives,
        **{op.name: partial(call, op) for op in _DERIVED},
        "//": lambda a, b: primitives["floor"](primitives["/"](a, b)),
        "min": lambda *operands: reduce(primitives["minimum"], operands),
        "max": lambda *operands: reduce(primitives["maximum"], operands),
    }
    return formula.fold(values, functions, number)
