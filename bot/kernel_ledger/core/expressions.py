"""Arithmetic in contracts. It is read with `ast` into plain terms, and never passed to `eval`."""

from __future__ import annotations

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeVar, cast

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.problems import unknown

MAX_CHARACTERS = 500
MAX_DEPTH = 60
MAX_TERMS = 2000  # with `let` names written out


@dataclass(frozen=True)
class Word:
    """A string or None: a value that can be compared, but takes no part in arithmetic."""

    value: str | None


# A number, a name, a word, or an operator or function followed by its operands.
Term = Number | str | Word | tuple[Any, ...]
T = TypeVar("T")

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.Is: "==", ast.IsNot: "!=",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "neg",
}  # fmt: skip


class LayoutName(NamedTuple):
    """`stride(x, 1)`, or with no axis `offset(x)`. In a term, its text is one name."""

    tensor: str
    axis: int | None = None

    def __str__(self) -> str:
        if self.axis is None:
            return f"offset({self.tensor})"
        return f"stride({self.tensor}, {self.axis})"


def layout_of(name: str) -> LayoutName | None:
    found = re.fullmatch(r"offset\((\w+)\)|stride\((\w+), (-?\d+)\)", name)
    return found and (LayoutName(found[1]) if found[1] else LayoutName(found[2], int(found[3])))


@dataclass(frozen=True)
class Expression:
    """Two are equal if they differ only in spaces, brackets or the spelling of numbers."""

    term: Term
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text

    def __call__(self, values: Mapping[str, Number]) -> Number:
        """The value, as a plain number. Raises ValueError where there is none."""
        try:
            return _evaluate(self.term, values)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"`{self}` has no value: {error}") from None

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(term for term in _walk(self.term) if isinstance(term, str))

    @property
    def numbers(self) -> set[Number]:
        return {term for term in _walk(self.term) if isinstance(term, Number)}

    @property
    def has_words(self) -> bool:
        return any(isinstance(term, Word) for term in _walk(self.term))

    def conditions(self) -> list[Expression]:
        """The parts that `and` joins."""
        if not (isinstance(self.term, tuple) and self.term[0] == "and"):
            return [self]
        return [c for part in self.term[1:] for c in Expression(part, self.text).conditions()]

    def substitute(self, definitions: Mapping[str, Expression]) -> Expression:
        """Write out the names that `definitions` holds. The text stays as the author wrote it."""
        if self.names.isdisjoint(definitions):
            return self
        term = _substitute(self.term, definitions)
        if next(islice(_walk(term), MAX_TERMS, None), None) is not None or _depth(term) > MAX_DEPTH:
            raise ValueError(f"`{self}` is too large with its `let` names written out")
        return Expression(term, self.text)

    def check_calls(self, arities: Mapping[str, int | None]) -> None:
        """Raise ValueError unless each function is known. An arity of None is two or more."""
        for term in _walk(self.term):
            if isinstance(term, tuple):
                name, count = term[0], len(term) - 1
                if name not in arities:
                    kind = "function" if name.isidentifier() else "operator"
                    raise ValueError(unknown(kind, name, filter(str.isidentifier, arities)))
                if count != (arities[name] or max(count, 2)):
                    wanted = arities[name] or "2 or more"
                    raise ValueError(
                        f"{name}() takes {wanted} argument(s), and `{self}` gives {count}"
                    )

    def fold(
        self,
        values: Mapping[str, T],
        functions: Mapping[str, Callable[..., T]],
        number: Callable[[Number], T],
    ) -> T:
        """Work the expression out in another arithmetic: arrays, exact numbers, or source code."""

        def visit(term: Term) -> T:
            if isinstance(term, tuple):
                return functions[term[0]](*map(visit, term[1:]))
            assert not isinstance(term, Word)
            return values[term] if isinstance(term, str) else number(term)

        return visit(self.term)


@lru_cache(maxsize=4096, typed=True)
def parse(source: str | Number) -> Expression:
    """Raises ValueError, with the remedy."""
    if not isinstance(source, str):
        return Expression(source, str(source))
    if len(source) > MAX_CHARACTERS:
        raise ValueError(f"an expression may be {MAX_CHARACTERS} characters long at most")
    text = " ".join(source.replace("−", "-").split())
    if text.count("(") != text.count(")"):
        raise ValueError(
            f"`{text}` has unmatched brackets; YAML splits [...] and {{...}} at every comma, "
            'so quote an expression that holds one: "min(d, 1024)"'
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"`{text}` is not an expression; write it as in Python") from None
    return Expression(_read(tree.body, 0), text)


def constant(value: Number | str | None) -> Expression:
    """Unlike `parse`, it takes a string for itself."""
    return parse(value) if isinstance(value, Number) else Expression(Word(value), repr(value))


def _read(node: ast.expr, depth: int) -> Term:
    if depth > MAX_DEPTH:
        raise ValueError(f"an expression may be nested {MAX_DEPTH} deep at most")

    def read(child: ast.expr) -> Term:
        return _read(child, depth + 1)

    match node:
        case ast.Constant(value=bool() | int() | float() as value):
            return value
        case ast.Constant(value=str() | None as word):
            return Word(word)
        case ast.Name(id="null"):
            return Word(None)
        case ast.Compare(left=left, ops=[ast.NotIn()], comparators=comparators):
            return ("not", read(ast.Compare(left, [ast.In()], comparators)))
        case ast.Name(id=name):
            return {"true": True, "false": False, "pi": math.pi}.get(name, name)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return read(operand)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return (_OPERATORS[type(op)], read(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return (_OPERATORS[type(op)], read(left), read(right))
        case ast.BoolOp(op=op, values=values):
            return reduce(lambda a, b: (_OPERATORS[type(op)], a, b), map(read, values))
        case ast.Compare(
            left=left, ops=[ast.In()], comparators=[ast.Tuple() | ast.List() as among]
        ):
            tests: list[Term] = [("==", read(left), read(item)) for item in among.elts]
            return reduce(lambda a, b: ("or", a, b), tests or [False])
        case ast.Compare(left=left, ops=ops) if all(type(op) in _OPERATORS for op in ops):
            pairs = zip(ops, pairwise(map(read, [left, *node.comparators])), strict=True)
            links: list[Term] = [(_OPERATORS[type(op)], *pair) for op, pair in pairs]
            return reduce(lambda a, b: ("and", a, b), links)
        case ast.IfExp(test=test, body=body, orelse=other):
            return ("where", read(test), read(body), read(other))
        case ast.Call(func=ast.Name(id="stride" | "offset")):
            if layout_of(text := ast.unparse(node)):
                return text
            raise ValueError(
                f"`{text[:60]}` names no stride or offset; write stride(x, 0) or offset(x), "
                "with a tensor's name and an axis's number"
            )
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            return (name, *map(read, args))
    hint = "; a power is written **" if isinstance(getattr(node, "op", None), ast.BitXor) else ""
    raise ValueError(
        f"`{ast.unparse(node)[:60]}` is not allowed: an expression holds only numbers, names, "
        f"arithmetic, comparisons and calls of known functions{hint}"
    )


def _walk(term: Term) -> Iterator[Term]:
    pending = [term]
    while pending:
        yield (term := pending.pop())
        if isinstance(term, tuple):
            pending += term[1:]


def _depth(term: Term) -> int:
    return 1 + max(map(_depth, term[1:]), default=0) if isinstance(term, tuple) else 0


def _substitute(term: Term, definitions: Mapping[str, Expression]) -> Term:
    if isinstance(term, tuple):
        return (term[0], *(_substitute(operand, definitions) for operand in term[1:]))
    return definitions[term].term if isinstance(term, str) and term in definitions else term


def _power(base: Number, exponent: Number) -> Number:
    approximate = math.pow(base, exponent)  # overflows at once, where ** would run for hours
    whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if whole else approximate


def _multiply(a: Number, b: Number) -> Number:
    float(product := a * b)  # likewise
    return product


_BINARY: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": _multiply, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": _power,
    "<<": lambda a, b: _multiply(a, _power(2, b)), ">>": operator.rshift,
    "&": operator.and_, "|": operator.or_,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
    "cdiv": lambda a, b: -(-a // b), "pow": _power,
}  # fmt: skip
_UNARY: dict[str, Callable[..., Any]] = {
    "neg": operator.neg, "not": operator.not_, "abs": abs,
    "ceil": math.ceil, "floor": math.floor, "round": round, "int": int,
    "sqrt": math.sqrt, "rsqrt": lambda a: 1 / math.sqrt(a),
    "exp": math.exp, "log": math.log, "log2": math.log2,
    "next_pow2": lambda a: 1 << max(math.ceil(a) - 1, 0).bit_length(),
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {**_BINARY, **_UNARY, "min": min, "max": max}

# What an expression over sizes and parameters may use.
SIZE_ARITIES: dict[str, int | None] = {
    **dict.fromkeys([*_BINARY, "and", "or"], 2),
    **dict.fromkeys(_UNARY, 1),
    **dict.fromkeys(["min", "max"]),
    "where": 3,
}


def _evaluate(term: Term, values: Mapping[str, Number]) -> Number:
    if isinstance(term, Word):
        return cast(Number, term.value)  # it is kept out of arithmetic below
    if not isinstance(term, tuple):
        return values[term] if isinstance(term, str) else term
    name, first = term[0], _evaluate(term[1], values)
    # These three are lazy, so that one operand can shield another from a division by zero.
    if name == "and":
        return first and _evaluate(term[2], values)
    if name == "or":
        return first or _evaluate(term[2], values)
    if name == "where":
        return _evaluate(term[2] if first else term[3], values)
    operands = [first, *[_evaluate(other, values) for other in term[2:]]]
    if name not in ("==", "!=", "not"):
        for operand in operands:
            if operand is None or isinstance(operand, str):
                raise TypeError(f"{operand!r} is no number, so test for it first with == or !=")
    result: Number = _FUNCTIONS[name](*operands)
    return result
