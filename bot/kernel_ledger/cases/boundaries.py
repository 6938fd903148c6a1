"""Boundary shapes, and fitting a shape to what a kernel requires."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.ops.model import Op, Values

Sizes = dict[str, int]

_PRIMES = (11, 13, 23, 53, 101, 211, 421, 769, 1543, 3079, 6151, 12289, 24593, 49157, 196613)
# Every axis at once, just past a tile or just short of one, where two tails meet in a corner.
_CORNERS = ((17, 33, 9), (65, 31, 35), (63, 129, 67), (131, 67, 133), (32, 64, 16))
_MOST_WHERE_AXES_MEET = 2**18
_MOST_CORNER_WORK = 2**18  # where more axes multiply a corner's, unless a stated shape has more
_DENSE_ACROSS_ROWS = 257
_SPARSE = (513, 1025, 4097)
_MOST_TRIED = 20_000


def lengths(longest: int) -> list[int]:
    """1, 2, 3, primes, powers of two with their neighbours, and three times a power of two."""
    powers = [2**exponent for exponent in range(longest.bit_length())]
    found = {n for power in powers for n in (power - 1, power, power + 1, 3 * power)}
    return sorted(n for n in {*found, *_PRIMES, 10, 20, 100, 1000, longest} if 1 <= n <= longest)


def boundary_shapes(op: Op, longest: int, dearest: int) -> Iterator[tuple[Sizes, str | None]]:
    """Each shape, with the axis that it is there for. `dearest` is the most work that is stated."""
    small = {size: int(op.small[size]) for size in op.sizes}
    yield dict.fromkeys(small, 1), None
    for size in op.sizes:
        for length in lengths(longest):
            yield small | {size: length}, size
    inner = op.sizes[-3:]
    for corner in _CORNERS if len(inner) > 1 else ():
        for turned in (corner[: len(inner)], corner[: len(inner)][::-1]):
            shape = small | {k: min(n, longest) for k, n in zip(inner, turned, strict=True)}
            while op.sizes[3:] and math.prod(shape.values()) > max(dearest, _MOST_CORNER_WORK):
                size = max(shape, key=shape.__getitem__)
                shape[size] = shape[size] // 2 | shape[size] % 2
            yield shape, None


def is_telling(op: Op, values: Values, axis: str | None, longest: int) -> bool:
    """Whether a boundary shape is worth its cost.

    Along a row, every length may take another path through a kernel. Across rows, past the size of
    any tile, a few lengths find a cap or a narrow index as surely as all of them would.
    """
    elements = max(math.prod(n(values) for n in one.shape) for one in op.inputs.values())
    if (axis is None or op.reduced_if) and elements > _MOST_WHERE_AXES_MEET:
        return False
    # A claim is for sums as long as the models', which several axes together would outgrow.
    if op.reduced_if and math.prod(values[size] for size in op.reduced_sizes(values)) > longest:
        return False
    if axis is None:
        return True
    # Where the reduced axes are fixed, kernels also vectorise along the last, as a matmul's n.
    last = [] if op.reduced_if else [-1]
    in_a_row = any(
        axis in one.shape[index].names
        for name, one in op.inputs.items()
        for index in (*op.along(name, values), *(last if one.shape else []))
    )
    return in_a_row or values[axis] <= _DENSE_ACROSS_ROWS or values[axis] in (*_SPARSE, longest)


class Fitter:
    """Moves a shape to the nearest ones that meet some conditions."""

    def __init__(
        self, op: Op, demands: Iterable[Expression | None], known: Sequence[Values]
    ) -> None:
        """`known` are shapes that probably meet them."""
        computed = {
            n for tensor in op.tensors.values() for n in tensor.shape if not isinstance(n.term, str)
        }
        whole = [
            parse("n >= 1 and n % 1 == 0").substitute({"n": n}) for n in sorted(computed, key=str)
        ]
        stated = [demand for demand in (op.requires, *demands, *whole) if demand]
        self.sizes = op.sizes
        self.known = known
        self.conditions = [condition for demand in stated for condition in demand.conditions()]
        numbers = {int(n) for c in self.conditions for n in c.numbers if 1 <= n < 2**31}
        self.numbers = sorted(numbers | {a * b for a in numbers for b in (*numbers, 2, 8)})[:64]
        self._near = cache(self._candidates)
        self._known_allowed: dict[tuple[object, ...], list[int]] = {}

    def admits(self, values: Values) -> bool:
        return all(_holds(condition, values) for condition in self.conditions)

    def fit(self, wanted: Sizes, params: Values, axis: str | None = None) -> list[Sizes]:
        """The shape itself if it fits. Else the nearest, on each side along `axis`; or none."""
        if self.admits({**params, **wanted}):
            return [wanted]
        if axis is None:
            return self._nearest(wanted, params, None, 0)
        sides = [shape for side in (-1, 1) for shape in self._nearest(wanted, params, axis, side)]
        return sides[:1] if len(sides) == 2 and sides[0] == sides[1] else sides

    def longest(self, size: str, most: int, params: Values) -> int:
        """The greatest length up to `most` that an axis may have by itself, or else the nearest."""
        allowed = self._allowed(size, most, params)
        found = max((n for n in allowed if n <= most), default=allowed[0] if allowed else most)
        # A cap and a multiple together may hide it, as in `n < 5000 and n % 64 == 0`.
        caps = (cap for cap in self.numbers if found < cap < most)
        return max([found, *(n for c in caps for n in self._allowed(size, c, params) if n <= most)])

    def ragged(self, size: str, length: int, params: Values) -> int:
        """A length near this one, with as few factors of 2 as the axis allows."""
        length = min(length, self.longest(size, 2 * length, params))
        allowed = self._allowed(size, length, params)
        near = [n for n in allowed if length <= 2 * n <= 3 * length] or allowed[:1]
        return min(near, key=lambda n: n & -n, default=length)

    def _allowed(self, size: str, length: int, params: Values) -> list[int]:
        """Lengths that meet the conditions on this axis alone, the nearest first."""
        own = [c for c in self.conditions if c.names.intersection(self.sizes) == {size}]
        if not own:
            return [length, length + 1]
        key = (size, length, *params.items())
        if key not in self._known_allowed:
            near = {n for one in (length, length * 7 // 8 + 1) for n in self._near(one, ())}
            valid = (n for n in near if all(_holds(c, {**params, size: n}) for c in own))
            self._known_allowed[key] = sorted(valid, key=lambda n: (abs(math.log(n / length)), n))
        return self._known_allowed[key]

    def _nearest(self, wanted: Sizes, params: Values, axis: str | None, side: int) -> list[Sizes]:
        coupled = [c for c in self.conditions if len(c.names.intersection(self.sizes)) != 1]
        tied = [size for size in self.sizes if any(size in c.names for c in coupled)]
        options = {}
        for size in self.sizes:
            own = [c for c in self.conditions if size in c.names and c not in coupled]
            near = self._near(wanted[size], tuple(wanted[other] for other in tied if size in tied))
            near = [n for n in near if size != axis or side * (n - wanted[size]) >= 0]
            valid = (n for n in near if all(_holds(c, {**params, size: n}) for c in own))
            options[size] = list(itertools.islice(valid, None if size in tied else 1))
            if not options[size]:
                return []

        # Tied axes move one at a time, then two, and so on. The one under test moves last.
        best = {size: choices[0] for size, choices in options.items()}
        groups = [g for count in range(len(tied) + 1) for g in itertools.combinations(tied, count)]
        for group in sorted(groups, key=lambda g: (axis in g, len(g))):
            each = max(2, int(_MOST_TRIED ** (1 / max(len(group), 1)) / 4))
            for moved in itertools.product(*(options[size][:each] for size in group)):
                shape = best | dict(zip(group, moved, strict=True))
                if all(_holds(c, {**params, **shape}) for c in coupled):
                    return [shape]
        return []

    def _candidates(self, length: int, others: tuple[int, ...]) -> list[int]:
        """Lengths that a condition might be asking for, the nearest first."""
        found = {length + step for step in range(-4, 5)}
        found |= {int(shape[size]) for shape in self.known for size in self.sizes}
        found |= {2 ** (length.bit_length() - down) for down in (0, 1)}
        for unit in (*self.numbers, *others):
            below = length // unit * unit
            found |= {unit - 1, unit, unit + 1, below, below + unit}
            found |= {below + rest for rest in self.numbers[:4]}
        found |= {n for other in others for k in self.numbers for n in (other * k, other // k)}
        return sorted((n for n in found if n >= 1), key=lambda n: (abs(math.log(n / length)), n))


def _holds(condition: Expression, values: Values) -> bool:
    try:
        return bool(condition(values))
    except ValueError:  # a shape at which a condition has no value does not meet it
        return False
