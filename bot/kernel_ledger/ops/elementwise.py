"""The one-input and two-input ops. Each is a formula, which serves every kind of reference."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.intervals import Intervals, between, magnitudes, within
from kernel_ledger.ops.formulas import Formula
from kernel_ledger.ops.model import FINITE, FLAG, UNIT, Input, Op, Output, expressions, table

SIGNS = (0.0, -0.0, 1, -1, 0.5, -0.5, 1e-30, -1e-30)
TIES = (0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 0.49999997, 0.0, -0.0, 8388608, 1e-30)
UNITS = (0, 1, -1)

EXACT = (0.0, 0.0)
TIGHT = (1e-5, 1e-5)
GROWING = (1e-4, 1e-5)  # results far above 1 have fewer digits after the point

Params = Mapping[str, tuple[Expression, ...]]

EIGHT = within(8)
DIVISORS = magnitudes(0.25, 8)
_FLAT = expressions("n")
_SHAPES = table("n", (1,), (1000,), (3072,), (448 * 1024,), (4 * 8192,))

# What a formula may call besides the primitives: each op below, from its definition on.
FUNCTIONS: dict[str, Formula] = {}


def elementwise(
    name: str,
    formula: Formula,
    inputs: Mapping[str, tuple[Intervals, Intervals]],
    edges: tuple[Mapping[str, float], ...] = (),
    claim: tuple[float, float] | None = None,
) -> Op:
    """`inputs` gives each one's range and domain."""
    return Op(
        name,
        {tensor: Input(_FLAT, *sets) for tensor, sets in inputs.items()},
        {"out": Output(_FLAT)},
        formula,
        independent=("n",),
        edges=edges,
        shapes=_SHAPES,
        small={"n": 37},
        claim=claim,
    )


def _define(name: str, source: str, params: Params) -> Formula:
    """Another formula calls it with its inputs alone, so its parameters have their defaults."""
    formula = Formula.read(source, FUNCTIONS)
    usual = {param: tried[0] for param, tried in params.items()}
    FUNCTIONS[name] = replace(formula, expression=formula.expression.substitute(usual))
    return formula


def _unary(
    name: str,
    formula: str,
    range: Intervals = EIGHT,
    edges: tuple[float, ...] = UNITS,
    claim: tuple[float, float] = TIGHT,
    domain: Intervals = FINITE,
    **params: tuple[Expression, ...],
) -> Op:
    inputs, listed = {"x": (range, domain)}, table("x", *zip(edges))
    op = elementwise(name, _define(name, formula, params), inputs, listed, claim)
    return replace(op, params=params)


def _binary(
    name: str,
    formula: str,
    edges: tuple[tuple[float, float], ...] = ((0, 0), (1, -1), (1, 1), (0, 5), (-1, 3)),
    claim: tuple[float, float] = TIGHT,
    a: tuple[Intervals, Intervals] = (EIGHT, FINITE),
    b: tuple[Intervals, Intervals] = (EIGHT, FINITE),
    **params: tuple[Expression, ...],
) -> Op:
    inputs, listed = {"a": a, "b": b}, table("a b", *edges)
    op = elementwise(name, _define(name, formula, params), inputs, listed, claim)
    return replace(op, params=params)


def _where() -> Op:
    formula = Formula.read("where(condition, a, b)", {})
    op = elementwise("where", formula, dict.fromkeys("ab", (EIGHT, FINITE)), claim=EXACT)
    condition = Input(_FLAT, between(0, 2), role="index", dtype=DTYPES["bool"])
    return replace(op, inputs={"condition": condition, **op.inputs})


# A sound activation is off by a rounding of 1 in its tail, and the other factor multiplies that.
_GATE, _GATED = (within(6), within(1e4)), (within(2), within(1e4))

OPS = (
    _unary("neg", "-x", edges=SIGNS, claim=EXACT),
    _unary("abs", "abs(x)", edges=SIGNS, claim=EXACT),
    _unary("relu", "maximum(x, 0)", edges=SIGNS, claim=EXACT),
    _unary("sign", "where(x > 0, 1, where(x < 0, -1, 0))", edges=SIGNS, claim=EXACT),
    _unary("step", "where(x > 0, 1, 0)", edges=SIGNS, claim=EXACT),
    _unary("sqr", "x * x", edges=SIGNS),
    _unary("floor", "floor(x)", edges=TIES, claim=EXACT),
    _unary("ceil", "ceil(x)", edges=TIES, claim=EXACT),
    _unary("round", "round(x)", edges=TIES, claim=EXACT),
    _unary("sqrt", "sqrt(x)", between(0.01, 100), edges=(0, 1, 4)),
    _unary("rsqrt", "1 / sqrt(x)", between(0.01, 100), edges=(1, 4, 0.01)),
    _unary("log", "log(x)", between(0.01, 100), edges=(1, math.e, 0.01)),
    _unary("recip", "1 / x", DIVISORS, edges=(1, -1, 0.25, -0.25, 8)),
    _unary("exp", "exp(x)", between(-10, 5), claim=GROWING),
    _unary("sin", "sin(x)", within(20), domain=within(1e4)),
    _unary("cos", "cos(x)", within(20), domain=within(1e4)),
    _unary("tanh", "tanh(x)", within(5)),
    _unary("erf", "erf(x)", within(6)),
    _unary("sigmoid", "1 / (1 + exp(-x))", within(6)),
    _unary("silu", "x * sigmoid(x)", within(6)),
    # Written so that nothing cancels in the left tail, as 1 + erf and 1 + tanh would.
    _unary("gelu", "x / 2 * erfc(-x / sqrt(2))", within(6)),
    _unary("gelu_tanh", "x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x * x * x))", within(6)),
    _unary("trunc", "trunc(x)", edges=TIES, claim=EXACT),
    _unary("copy", "x", edges=SIGNS, claim=EXACT),
    _unary("cbrt", "cbrt(x)", magnitudes(0.01, 100), edges=(1, -1, 8)),
    _unary("exp2", "exp2(x)", between(-10, 7), claim=GROWING),
    _unary("expm1", "expm1(x)", between(-10, 5), edges=SIGNS, claim=GROWING),
    _unary("log2", "log2(x)", between(0.01, 100), edges=(1, 2, 0.25)),
    _unary("log1p", "log1p(x)", between(-0.9, 100), edges=(0, 1, 1e-30)),
    _unary("tan", "tan(x)", within(1.4), domain=within(1e4)),
    _unary("asin", "asin(x)", within(0.9), edges=(0, 0.5), domain=UNIT),
    _unary("acos", "acos(x)", within(0.9), edges=(0, 0.5), domain=UNIT),
    _unary("atan", "atan(x)"),
    _unary("sinh", "sinh(x)", within(5), claim=GROWING),
    _unary("cosh", "cosh(x)", within(5), claim=GROWING),
    _unary("erfc", "erfc(x)", within(6)),
    _unary(
        "softplus",
        "where(x * beta > threshold, x, log1p(exp(x * beta)) / beta)",
        beta=expressions(1.0, 2.0),
        threshold=expressions(20.0),
    ),
    _unary("elu", "where(x > 0, x, alpha * expm1(x))", alpha=expressions(1.0, 0.5)),
    _unary(
        "leaky_relu",
        "where(x > 0, x, x * negative_slope)",
        edges=SIGNS,
        negative_slope=expressions(0.01, 0.2),
    ),
    _unary("mish", "x * tanh(softplus(x))"),
    _unary("hardsigmoid", "minimum(maximum(x + 3, 0), 6) / 6", edges=(0, 3, -3)),
    _unary("hardswish", "x * hardsigmoid(x)", edges=(0, 3, -3)),
    _unary(
        "clamp",
        "minimum(maximum(x, min), max)",
        edges=(*UNITS, 6),
        claim=EXACT,
        min=expressions(-1.0, 0.0),
        max=expressions(1.0, 6.0),
    ),
    _binary("swiglu", "silu(a) * b", a=_GATE, b=_GATED),
    _binary(
        "geglu",
        "where(approximate, gelu_tanh(a), gelu(a)) * b",
        a=_GATE,
        b=_GATED,
        approximate=FLAG,
    ),
    _where(),
    _binary("add", "a + b"),
    _binary("sub", "a - b"),
    _binary("mul", "a * b"),
    _binary("div", "a / b", ((1, 1), (0, 3), (-1, 4)), b=(DIVISORS, FINITE)),
    _binary(
        "rem",
        "a % b",
        ((5, 3), (5, -3), (-5, 3), (-5, -3)),
        a=(EIGHT, magnitudes(2**-8, 2**8)),
        b=(DIVISORS, magnitudes(2**-8, 2**8)),
    ),
    _binary("maximum", "maximum(a, b)", ((1, 1), (0.0, -0.0), (-1, 2)), EXACT),
    _binary("minimum", "minimum(a, b)", ((1, 1), (0.0, -0.0), (-1, 2)), EXACT),
    _binary(
        "pow",
        "a ** b",
        ((2, 3), (1, 3), (4, -2)),
        GROWING,
        a=(between(0.5, 4), between(1e-30, 1e30)),
        b=(within(3), within(128)),
    ),
)

FUNCTIONS["clamp"] = Formula.read("minimum(maximum(a, b), c)", FUNCTIONS)  # as clamp(x, lo, hi)
