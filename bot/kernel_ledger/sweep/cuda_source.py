"""The macros that fit judge.cu to one contract."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from kernel_ledger.claims.numeric import METRICS, numeric_claims
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType, Number
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.ops import formulas
from kernel_ledger.sweep.space import FILL, Axis, Space

THREADS = 128
_RESIDENT = 6  # blocks on a multiprocessor, which caps the registers

# Every other primitive has its own name in C, or in judge.cu.
_SPELLINGS = {
    **{
        sign: f"{{}} {sign} {{}}" for sign in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")
    },
    "neg": "-{}",
    "not": "{} == 0",
    "and": "{} != 0 && {} != 0",
    "or": "{} != 0 || {} != 0",
    "where": "{} != 0 ? {} : {}",
    "abs": "fabs({})",
    "round": "rint({})",
    "%": "modulo({}, {})",
    "**": "power({}, {})",
}


def param_names(contract: Contract) -> list[str]:
    """What the formula uses besides the inputs. These are passed at the launch."""
    return sorted(_formula(contract).expression.names - contract.inputs.keys())


def defines(contract: Contract, space: Space) -> dict[str, Number | str]:
    dtype, params = contract.dtypes["out"], param_names(contract)
    claimed = {claim.name for claim in numeric_claims(contract)}
    return {
        "THREADS": THREADS,
        "RESIDENT": _RESIDENT,
        "TOTAL": f"{space.total}ull",
        "INPUTS": ", ".join(map(_input, space.axes.values())),
        "INPUT_COUNT": len(space.axes),
        "PARAM_COUNT": max(len(params), 1),
        "FORMULA": statements(_formula(contract), list(space.axes), params),
        "CLAIMED": sum(1 << bit for bit, metric in enumerate(METRICS) if metric in claimed),
        "FLOOR": _literal(max(ErrorMetrics.of(contract, "out").floor, sys.float_info.min)),
        "FLUSH": contract.flush_subnormals,
        "INPLACE": "out" in contract.inplace,
        "POISON": 0 if "out" in contract.zeroed else FILL.poison,
        "OUTPUT": dtype.name.upper(),
        "IS_BOOL": dtype.kind == "bool",
        "HAS_INFINITY": dtype.has_infinity,
        "FRACTION_BITS": dtype.fraction_bits,
        "MIN_EXPONENT": dtype.min_exponent,
        "LOWEST": _literal(dtype.lowest),
        "LARGEST": _literal(dtype.largest),
        "LARGEST_SUBNORMAL": _literal(dtype.smallest_normal * (1 - 2 * dtype.roundoff)),
        "LAST_BINADE": _literal(math.ldexp(1, math.frexp(dtype.largest)[1] - 1)),
        "OVERFLOWS": _literal(_least_overflow(dtype)),
    }


def _formula(contract: Contract) -> formulas.Formula:
    assert contract.op.formula
    return contract.op.formula


def _input(axis: Axis) -> str:
    spans = ", ".join(f"Span<{first}u, {shift % 2**32}u>" for first, shift in axis.spans)
    dtype = f"{axis.dtype.name.upper()}, {axis.dtype.min_exponent}"
    return f"Input<{dtype}, {axis.stride}ull, {axis.count}ull, {spans}>"


def statements(formula: formulas.Formula, inputs: Sequence[str], params: Sequence[str]) -> str:
    """Each term gets a name, or nested ops that use an operand twice would double in length."""
    terms: dict[str, str] = {}

    def term(spelling: str, *operands: str) -> str:
        return terms.setdefault(spelling.format(*operands), f"t{len(terms)}")

    primitives: dict[str, Callable[..., str]] = {
        name: partial(term, _SPELLINGS.get(name) or f"{name}({', '.join(['{}'] * arity)})")
        for name, arity in formulas.PRIMITIVES.items()
    }
    values = {name: f"x[{index}]" for index, name in enumerate(inputs)}
    values |= {name: f"params[{index}]" for index, name in enumerate(params)}
    result = formulas.evaluate(formula, values, primitives, _literal)
    return (
        "".join(f"const double {t} = {text}; " for text, t in terms.items()) + f"return {result};"
    )


def _literal(value: Number) -> str:
    return f"({float(value).hex().replace('inf', 'infinity()')})"


@cache
def _least_overflow(dtype: DType) -> float:
    """Found by asking the host, whose narrow casts round twice."""
    low, high = float(dtype.largest), 2.0 * dtype.largest
    while low < (middle := (low + high) / 2) < high:
        finite = np.isfinite(floats.widened(floats.rounded([middle], dtype)))[0]
        low, high = (middle, high) if finite else (low, middle)
    return high
