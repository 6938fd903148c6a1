"""The families for pointwise ops. Each is a list of values for every input, taken in step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.family import Family, Tensors
from kernel_ledger.cases.sampling import InputSets, Stream, ValueSet
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.ops.model import Op

Sets = Mapping[str, ValueSet]
Columns = dict[str, Array]
Lister = Callable[[Sets, Stream], Columns]

_SPREAD = 2**18
_MOST = 2**17  # combinations of several inputs' values


def families(op: Op, sources: Mapping[str, InputSets]) -> Iterator[Family]:
    incoming = {k: one.domain for k, one in sources.items() if op.inputs[k].role == "gradient"}
    if incoming:
        story = "an incoming gradient of both signs in every binade"
        yield _family(op, "gradient", story, incoming, _normal(_each(_binades)), stress=True)
    sources = {name: one for name, one in sources.items() if name not in incoming} or sources
    ranges = {name: source.range for name, source in sources.items()}
    domains = {k: s.domain if op.inputs[k].role == "data" else s.range for k, s in sources.items()}

    def numeric(name: str, story: str, lister: Lister) -> Family:
        return _family(op, name, story, ranges, lister, stress=False)

    def stress(name: str, story: str, lister: Lister) -> Family:
        return _family(op, name, story, domains, _normal(lister), stress=True)

    yield numeric("spread", "an even spread of the bit patterns in the range", _spread)
    yield numeric(
        "landmarks", "round numbers and the range's ends, with their neighbours", _each(_landmarks)
    )
    yield numeric("multiples", "one input at or beside a whole multiple of the other", _multiples)
    yield stress("binades", "both signs in every binade of the domain", _each(_binades))
    yield stress("exponentials", "a dense grid where exponentials overflow", _each(_exponentials))
    yield stress("ties", "whole numbers and ties, in every pair of signs", _each(_ties))
    yield stress(
        "cancelling", "inputs of equal size, or whole multiples, across the domain", _multiples
    )


def _family(op: Op, name: str, story: str, sets: Sets, lister: Lister, *, stress: bool) -> Family:
    @cache
    def columns(seed: int) -> Columns:
        with np.errstate(all="ignore"):
            return lister(sets, Stream(op.name, name, seed))

    def length(seed: int) -> int:
        return min(map(len, columns(seed).values()), default=0)

    def draw(case: Case) -> Tensors:
        places = case.part * case.work + np.arange(case.work)
        return {k: one[places % len(one)] for k, one in columns(case.seed).items() if len(one)}

    return Family(name, story, draw, stress, length)


def _both_signs(*parts: Array) -> Array:
    values = np.concatenate([np.ravel(part) for part in parts]).astype(np.float64)
    return np.concatenate([values, -values])


def _powers(values: ValueSet, step: int = 1) -> Array:
    """The start of every normal binade."""
    dtype = values.dtype
    top = math.frexp(dtype.largest)[1] - 1
    exponents = {*range(dtype.min_exponent, top, step), top, *range(-4, 8)}
    return np.ldexp(1.0, sorted(exponents))


def _together(columns: Columns, stream: Stream) -> Columns:
    """Every combination of the inputs' values, or as many at random as is affordable."""
    lengths = [len(column) for column in columns.values()]
    if len(columns) == 1 or math.prod(lengths) <= _MOST:
        picks = list(np.indices(lengths).reshape(len(lengths), -1))
    else:
        picks = [stream.below(length, _MOST) for length in lengths]
    return {name: column[pick] for (name, column), pick in zip(columns.items(), picks, strict=True)}


def _each(values: Callable[[ValueSet, Stream, bool], Array]) -> Lister:
    """`values` is told whether its input is the only one, which can afford more."""

    def draw(sets: Sets, stream: Stream) -> Columns:
        alone = len(sets) == 1
        return _together({name: values(one, stream, alone) for name, one in sets.items()}, stream)

    return draw


def _spread(sets: Sets, stream: Stream) -> Columns:
    if len(sets) == 1:
        return {name: one.spread(stream, _SPREAD) for name, one in sets.items()}
    return {name: one.patterns(stream, _MOST) for name, one in sets.items()}


def _landmarks(values: ValueSet, stream: Stream, alone: bool) -> Array:
    marks = [np.arange(0, 129 if alone else 9, 0.5), _powers(values, 1 if alone else 32)]
    if alone:
        marks += [np.arange(1, 129) * (math.pi / 4), np.array([math.inf, math.nan])]
    return values.around(np.concatenate([_both_signs(*marks), np.ravel(values.ends)]))


def _binades(values: ValueSet, stream: Stream, alone: bool) -> Array:
    powers = _powers(values, 1 if alone else 5 * max(values.dtype.bits // 32, 1) ** 3)
    fractions = 1 + stream.unit(len(powers), 24 if alone else 1)
    found = np.concatenate(
        [_both_signs(powers, powers[:, None] * fractions, np.zeros(1)), np.ravel(values.ends)]
    )
    return values.around(found) if alone else values.keep(found)


def _exponentials(values: ValueSet, stream: Stream, alone: bool) -> Array:
    """exp(x), exp(2x), exp(x²) and exp(x³) overflow in here, in half, single and double."""
    step = 1 / 64 if alone else 1
    grid = np.concatenate([np.arange(0, 192, step), np.arange(192, 1100, 32 * step)])
    return values.keep(_both_signs(grid + stream.unit(len(grid)) * step))


def _ties(values: ValueSet, stream: Stream, alone: bool) -> Array:
    if not alone:
        return values.keep(
            _both_signs(np.arange(0, 17, 0.5), np.array([31, 32, 33, 63, 64, 127, 128]))
        )
    wholes = np.concatenate(
        [np.arange(300), np.add.outer(2.0 ** np.arange(8, 66), [-2, -1, 0, 1]).ravel()]
    )
    quarter_turns = np.add.outer(2.0 ** np.arange(1, 13), np.arange(4)) * (math.pi / 2)
    return values.around(_both_signs(wholes, wholes + 0.5, quarter_turns))


def _multiples(sets: Sets, stream: Stream) -> Columns:
    """The first input at and beside whole multiples of the second, where quotients tip over."""
    if len(sets) != 2:
        return {}
    (first, a), (second, b) = sets.items()
    divisors = np.concatenate([b.patterns(stream, 256), b.uniform(stream, 256)])
    products = np.multiply.outer(
        _both_signs(np.array([1, 2, 3, 5, 7, 10, 29])), floats.widened(divisors)
    )
    exact = floats.rounded(products, a.dtype)
    if a.dtype.is_float:
        exact = floats.from_ordinals(np.add.outer([0, -1, 1], floats.ordinals(exact)), a.dtype)
    inside = a.holds(exact)
    return {first: exact[inside], second: np.broadcast_to(divisors, exact.shape)[inside]}


def _normal(lister: Lister) -> Lister:
    """Without the subnormals."""

    def normal(sets: Sets, stream: Stream) -> Columns:
        columns = lister(sets, stream)
        tiny = [floats.subnormal(floats.widened(v), sets[k].dtype) for k, v in columns.items()]
        return {name: column[~np.any(tiny, axis=0)] for name, column in columns.items()}

    return normal
