"""Constant expressions, as WGSL declarations and `#if` both write them."""

from __future__ import annotations

import math
import operator
import re
from collections import deque
from collections.abc import Callable
from typing import Any

from kernel_ledger.backends.wgpu.syntax import Group, Nodes, ReadError, spell, split
from kernel_ledger.core.dtypes import Number

Lookup = Callable[[str], Number]
_Later = Callable[[], Any]  # worked out on demand, so that `N != 0 && 8 / N` is safe


def _divide(a: Number, b: Number) -> Number:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _shift_left(a: int, b: int) -> int:
    if b > 64:
        raise OverflowError(f"a shift by {b}")
    return a << b


# From the loosest to the tightest. `||` and `&&` bind looser still.
_LEVELS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": _shift_left, ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a - b * int(_divide(a, b))},
)
_OPERATORS = {symbol: function for level in _LEVELS for symbol, function in level.items()}
_LEVEL_OF = {s: i for i, level in enumerate((["||"], ["&&"], *_LEVELS)) for s in level}
_PREFIXES: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "!": operator.not_,
    "~": operator.invert,
}
_FUNCTIONS: dict[str, Callable[..., Number]] = {
    **dict.fromkeys(("i32", "i64", "u64"), int),
    **dict.fromkeys(("f16", "f32", "f64"), float),
    "u32": lambda x: int(x) % 2**32,
    "bool": bool,
    "abs": abs,
    "min": min,
    "max": max,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "select": lambda no, yes, condition: yes if condition else no,
    "ceil": lambda x: float(math.ceil(x)),
    "floor": lambda x: float(math.floor(x)),
    "sqrt": math.sqrt,
    "log2": math.log2,
    "pow": math.pow,
}


def evaluate(nodes: Nodes, lookup: Lookup) -> Number:
    """Raises `ReadError` for all but scalar arithmetic."""
    try:
        value: Number = _whole(nodes, lookup)()
    except ReadError:
        raise
    except (ArithmeticError, ValueError, TypeError, RecursionError) as error:
        raise ReadError(f"can't work out {spell(nodes)[:80]!r}: {error}") from None
    return value


def _whole(nodes: Nodes, lookup: Lookup) -> _Later:
    rest: deque[str | Group] = deque()
    for node in nodes:
        if rest and rest[-1] == ">" and node in (">", "="):
            rest[-1] = f">{node}"
        else:
            rest.append(node)
    value = _conditional(rest, lookup)
    if rest:
        raise ValueError("an operator is missing")
    return value


def _conditional(rest: deque[str | Group], lookup: Lookup) -> _Later:
    condition = _binary(rest, lookup, 0)
    if not rest or rest[0] != "?":
        return condition
    rest.popleft()
    yes = _conditional(rest, lookup)
    if not rest or rest.popleft() != ":":
        raise ValueError("a ':' is missing")
    no = _conditional(rest, lookup)
    return lambda: yes() if condition() else no()


def _binary(rest: deque[str | Group], lookup: Lookup, lowest: int) -> _Later:
    left = _operand(rest, lookup)
    while rest and isinstance(symbol := rest[0], str) and _LEVEL_OF.get(symbol, -1) >= lowest:
        rest.popleft()
        left = _apply(symbol, left, _binary(rest, lookup, _LEVEL_OF[symbol] + 1))
    return left


def _apply(symbol: str, left: _Later, right: _Later) -> _Later:
    if symbol == "&&":
        return lambda: bool(left() and right())
    if symbol == "||":
        return lambda: bool(left() or right())
    return lambda: _OPERATORS[symbol](left(), right())


def _operand(rest: deque[str | Group], lookup: Lookup) -> _Later:
    if not rest:
        raise ValueError("a value is missing")
    first = rest.popleft()
    if isinstance(first, Group):
        return _whole(first.items, lookup)
    if first in _PREFIXES:
        operand = _operand(rest, lookup)
        return lambda: _PREFIXES[first](operand())
    if first in _FUNCTIONS and rest and isinstance(call := rest[0], Group):
        rest.popleft()
        arguments = [_whole(argument, lookup) for argument in split(call.items)]
        return lambda: _FUNCTIONS[first](*(argument() for argument in arguments))
    if first in ("true", "false"):
        return lambda: first == "true"
    return lambda: lookup(first) if first.isidentifier() else _literal(first)


def _literal(text: str) -> Number:
    if whole := re.fullmatch(r"(0x[0-9a-f]+|\d+)[iul]*", text.lower()):
        return int(whole[1], 8 if re.fullmatch(r"0\d+", whole[1]) else 0)
    if text.lower().startswith("0x"):
        return float.fromhex(text.rstrip("fh") if "p" in text.lower() else text)
    return float(text.rstrip("fhl"))
