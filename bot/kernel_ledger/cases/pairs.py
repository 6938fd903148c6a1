"""Shapes on which axes meet: many faults need two of them to be ragged or long at once."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from kernel_ledger.cases import costs
from kernel_ledger.cases.boundaries import Sizes
from kernel_ledger.cases.case import UNIFORM, Case

if TYPE_CHECKING:
    from kernel_ledger.cases.shapes import Cases, Choice

_Item = TypeVar("_Item")

_TINY, _PAST_A_TILE, _ALIGNED, _RAGGED = _CLASSES = ("tiny", "past a tile", "aligned", "ragged")
_SHORT = {_TINY: (1, 2, 3), _PAST_A_TILE: (33, 129, 17, 65, 257)}
_SHORT_OF_ALIGNED = (3, 27, 61, 13, 39)
_LEAST_LONG, _USUAL_LONG, _MOST_CAP = 320, 1088, 2**16

# Elements of a case. Two long, ragged axes show the most, so those cases share a sum of their own.
_MOST_ELEMENTS, _ALL_RAGGED_ELEMENTS = 2**17, 2**21 + 2**19
_DEAR = (2**22, 2**26)  # elements and work, where `requires` admits nothing smaller
_FEW_PAIRS = 3  # up to which each pair of classes is met twice, at other lengths

_TILES = (35, 67, 131, 261)
_CHEAP, _USUAL_TILED, _DEAR_TILED = (2**15, 2**18), (2**17, 2**20 + 2**18), (2**20, 2**24)
_STRESS_SHARE, _LEAST_STRESS = 0.15, 2**20  # of what stress costs on the op's own hard shapes


class Pairs:
    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.contract, self.op, self.fitter = cases.contract, cases.op, cases.fitter
        self._pairs = list(itertools.combinations(self.op.sizes, 2))
        self._small = {size: int(self.op.small[size]) for size in self.op.sizes}
        self._stated = {k: max(case.sizes[k] for case in cases.stated) for k in self.op.sizes}

    @cached_property
    def ordinary(self) -> list[Case]:
        """Every pair of axes in every pair of classes, and all the axes in each class."""
        wanted = [
            (dict(zip(pair, classes, strict=True)), again)
            for again in ((False, True) if len(self._pairs) <= _FEW_PAIRS else (False,))
            for pair in self._pairs
            for classes in itertools.product(_CLASSES, repeat=2)
        ]
        if len(self._pairs) > 1:
            wanted += [(dict.fromkeys(self.op.sizes, one), False) for one in _CLASSES]
        found = {
            case.label: case
            for turn, (one, choices) in enumerate(zip(wanted, self.cases.turns(), strict=False))
            for case in self._meeting(*one, turn, choices)
        }
        return list(found.values())

    def stressed(self, families: Sequence[str], usual: Sequence[Case]) -> list[Case]:
        """Hard inputs on such shapes. `usual` are the cases that stress has without them."""
        if not self._pairs or not families:
            return []
        # An axis that the author made long is likelier to be tiled than a count of heads is.
        ranked = sorted(self.op.sizes, key=lambda size: (-self._stated[size], self._shared(size)))
        found = self._on(self._tiled(ranked), _extremes(families))

        tiled = [self._tiled(pair) for pair in itertools.combinations(ranked, 2)]
        mixed = [case.sizes for case in self.ordinary if self._within(case, *_CHEAP)]
        budget = max(
            _STRESS_SHARE * sum(costs.cost(self.contract, c) for c in usual), _LEAST_STRESS
        )
        shapes = _shuffled([*tiled, *mixed], first=len(tiled))
        for shape, family, choices in zip(
            itertools.cycle(shapes), itertools.cycle(_shuffled(families)), self.cases.turns()
        ):
            drawn = self.cases.of(family, [shape], choices[-1:])
            budget -= sum(costs.cost(self.contract, case) for case in drawn) or _LEAST_STRESS / 64
            if budget < 0:
                break
            found += drawn
        return list({case.label: case for case in found}.values())

    def _meeting(
        self, classes: Mapping[str, str], again: bool, turn: int, choices: Sequence[Choice]
    ) -> list[Case]:
        """The long axes give way, the longest first, until the case is affordable."""
        most = _MOST_ELEMENTS * _FEW_PAIRS // max(len(self._pairs), _FEW_PAIRS)
        if ragged := set(classes.values()) == {_RAGGED} and not again:
            most = max(most, _ALL_RAGGED_ELEMENTS // len(self._pairs))
        reach = {k: self._reach(k, again) for k, one in classes.items() if one not in _SHORT}
        least = _LEAST_LONG if len(classes) == 2 else 1
        others = dict(self._small)
        while True:
            # Each axis steps through its lengths at its own pace, or the same would always meet.
            lengths = {
                size: self._length(size, one, reach.get(size, 0), turn + place * (turn // 4 + 1))
                for place, (size, one) in enumerate(classes.items())
            }
            # Where axes are tied, the others move to suit the longest.
            kept = max(lengths, key=lengths.__getitem__)
            fits = (self.cases.fitted([(others | lengths, kept, [one])]) for one in choices)
            found = [sides[-1] for sides in fits if sides]
            if found and all(
                self._within(c, most, most * costs.PRODUCTS_AN_ELEMENT) for c in found
            ):
                return found
            longest = max(reach, key=reach.__getitem__, default=None)
            if longest and reach[longest] > max(_USUAL_LONG, least):
                reach[longest] = max(reach[longest] // 2, _USUAL_LONG)
            elif any(n > 2 for size, n in others.items() if size not in classes):
                others = {size: min(n, 2) for size, n in others.items()}
            elif longest and reach[longest] > least:
                reach[longest] = max(reach[longest] * 2 // 3, least)
            else:
                some = found if ragged else found[turn % 2 :][:1] or found
                return [] if again else [c for c in some if self._within(c, *_DEAR)]

    def _reach(self, size: str, again: bool) -> int:
        """What counts as long: near the cap, if there is one. `again`, no more than is stated."""
        cap, stated = self._caps[size], self._stated[size]
        reach = cap if cap < _MOST_CAP // 2 else min(max(stated, _USUAL_LONG), _MOST_CAP)
        if not again:
            return reach
        return stated if _TILES[1] < stated < reach else max(reach * 5 // 8, 1)

    @cached_property
    def _caps(self) -> dict[str, int]:
        params = self.cases.stated[0].params
        return {size: self.fitter.longest(size, _MOST_CAP, params) for size in self.op.sizes}

    def _length(self, size: str, kind: str, reach: int, turn: int) -> int:
        params = self.cases.stated[0].params
        if kind == _TINY:
            return _SHORT[kind][turn % len(_SHORT[kind])]
        if kind == _ALIGNED:
            unit = 2 ** max(min(reach.bit_length() - 2, 8), 0)
            return self.fitter.longest(size, reach // unit * unit, params)
        if kind == _RAGGED:
            short = _SHORT_OF_ALIGNED[turn % len(_SHORT_OF_ALIGNED)]
            return self.fitter.ragged(size, reach - short % max(reach // 8, 1), params)
        past = [n for n in _SHORT[kind] if n <= self._caps[size]] or [self._caps[size] // 2 + 1]
        return self.fitter.ragged(size, past[turn % len(past)], params)

    def _tiled(self, sizes: Sequence[str]) -> Sizes:
        """Several ragged tiles along each of `sizes` in turn, as far as is affordable."""
        last = {name for one in self.op.inputs.values() for n in one.shape[-1:] for name in n.names}
        shape = {size: 17 if size in last and size in sizes else 2 for size in self.op.sizes}
        params = self.cases.stated[0].params
        first, rest = sizes[:2], sizes[2:]
        turns = [(_TILES[:3], first), (_TILES[:1], rest), (_TILES[3:], first), (_TILES[1:], rest)]
        for length, size in (one for turn in turns for one in itertools.product(*turn)):
            # Unlike lengths, which rise as the op lists them: fewer queries than keys.
            unlike = length + 6 * self.op.sizes.index(size)
            longer = shape | {size: self.fitter.ragged(size, unlike, params)}
            # Where `requires` makes every shape dear, two tiles are still worth it.
            most = _DEAR_TILED if length == _TILES[0] and size in first else _USUAL_TILED
            found = self.cases.of(UNIFORM, [longer], self.cases.choices[-1:])
            if found and self._within(found[0], *most):
                shape = longer
        return shape

    def _on(self, shape: Sizes, families: Sequence[str]) -> list[Case]:
        turns = zip(families, self.cases.turns(), strict=False)
        found = (self.cases.of(family, [shape], choices[-1:]) for family, choices in turns)
        return [case for some in found for case in some if self._within(case, *_DEAR_TILED)]

    def _shared(self, size: str) -> int:
        return sum(any(size in n.names for n in one.shape) for one in self.op.tensors.values())

    def _within(self, case: Case, elements: int, work: int) -> bool:
        return case.work <= work and costs.elements(self.contract, case) <= elements


def _extremes(families: Sequence[str]) -> list[str]:
    """The last two of each kind, which reach furthest, in both signs."""
    kinds: dict[str, list[str]] = {}
    for name in families:
        kinds.setdefault(name.rstrip("0123456789.e+-:"), []).append(name)
    return [name for alike in kinds.values() for name in alike[-2:]]


def _shuffled(items: Sequence[_Item], first: int = 0) -> list[_Item]:
    """In an order of which any start is spread over them all. The `first` few stay in front."""
    golden = (math.sqrt(5) - 1) / 2
    order = sorted(range(first, len(items)), key=lambda place: place * golden % 1)
    return [*items[:first], *(items[place] for place in order)]
