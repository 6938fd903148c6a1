"""A reference that is an expression. An arithmetic supplies the primitives; the rest follows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.expressions import Expression, Term, parse
from kernel_ledger.core.fingerprint import Deferred, Fingerprint, Fingerprinted, digest
from kernel_ledger.ops.builtin import code_digest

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


@dataclass(frozen=True)
class Formula(Fingerprinted):
    """It holds the formulas that it calls, so they count in its fingerprint and no others do."""

    expression: Expression
    calls: Mapping[str, Formula]

    @classmethod
    def read(cls, source: str, functions: Mapping[str, Formula]) -> Formula:
        """A function's arguments are its names, in alphabetical order. Raises ValueError."""
        expression = parse(source)
        if expression.has_words:
            raise ValueError("a formula holds only numbers; for strings or None, use a `reference`")
        arities = {name: len(one.expression.names) for name, one in functions.items()}
        expression.check_calls({**arities, **PRIMITIVES, "//": 2, "min": None, "max": None})
        called = _called(expression.term).intersection(functions).difference(PRIMITIVES)
        return cls(expression, {name: functions[name] for name in sorted(called)})

    def __str__(self) -> str:
        return str(self.expression)

    def __call__(self, names: Mapping[str, Any]) -> Any:
        """Its value in float64."""
        from kernel_ledger.ops.arithmetic import compute

        return compute(self, names)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        arithmetic = Deferred(code_digest, "kernel_ledger.ops.arithmetic", "compute")
        return Fingerprint(Deferred(digest, super().fingerprint.digest, arithmetic), ())


def evaluate(
    formula: Formula,
    values: Mapping[str, T],
    primitives: Mapping[str, Callable[..., T]],
    number: Callable[[Number], T],
) -> T:
    """A formula's value in the arithmetic that `primitives` and `number` define."""

    def call(other: Formula, *operands: T) -> T:
        arguments = dict(zip(sorted(other.expression.names), operands, strict=True))
        return evaluate(other, arguments, primitives, number)

    functions: dict[str, Callable[..., T]] = {
        **primitives,
        **{name: partial(call, other) for name, other in formula.calls.items()},
        "//": lambda a, b: primitives["floor"](primitives["/"](a, b)),
        "min": lambda *operands: reduce(primitives["minimum"], operands),
        "max": lambda *operands: reduce(primitives["maximum"], operands),
    }
    return formula.expression.fold(values, functions, number)


def _called(term: Term) -> set[str]:
    return {term[0]}.union(*map(_called, term[1:])) if isinstance(term, tuple) else set()
