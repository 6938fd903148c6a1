"""Which views are tried, and on which shapes.

The shapes are taken from the kernel's ordinary cases, so that a layout is all that is new.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from kernel_ledger.cases.boundaries import Fitter
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.layouts import NoSuchViewError, View, count_ways, place, tensors_in
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.layouts import BROADCAST, LAYOUTS, OFFSET, PADDED, PERMUTED, STRIDED

_MOST_WORK = 2**21  # as a product of all sizes
_MOST_ELEMENTS = 2**17  # of all tensors together
_MOST_FOR_PARAMETERS = 8
_MOST_SHRINKS = 12


class Chooser:
    def __init__(self, cases: Cases, packed: Callable[[Case], Tensors]) -> None:
        """`packed` gives a case's packed arrays, whose shapes only their `encode` knows."""
        self.cases, self.contract, self.packed = cases, cases.contract, packed
        self.free = self.contract.layouts.tensors
        self.layouts = [k for k in LAYOUTS if any(k in one.layouts for one in self.free.values())]
        self._any_strides = Fitter(cases.op, [], self.contract.cases)

    def chosen(self, ordinary: Sequence[Case]) -> list[Case]:
        """Each tensor alone in each layout, and then all together on more shapes."""
        by_work = sorted(ordinary, key=lambda case: case.work)
        modest = [case for case in by_work if self._is_modest(case)] or by_work[:1]
        if not modest:
            return []
        ragged, aligned, tiled = (max(modest, key=key) for key in (_ragged, _aligned, _tiled))
        found = [
            *self._alone(ragged, every_way=True),
            *self._alone(aligned, every_way=False),
            *self._together(ragged, self.layouts, turn=1),
            *self._together(aligned, self.layouts, aligned=True),
            *self._together(aligned, [k for k in self.layouts if k in (OFFSET, PADDED)]),
            *self._together(tiled, self.layouts),
        ]
        # Any other path through the kernel meets the two layouts that differ most from dense.
        gapped = [k for k in (STRIDED, PADDED, OFFSET) if k in self.layouts][:1]
        rest = [k for k in (PERMUTED, BROADCAST) if k in self.layouts]
        for turn, case in enumerate(self._other_paths(modest, ragged)):
            layouts = [*gapped, *([rest[turn % len(rest)]] if rest else [])]
            found += self._together(case, layouts, turn=turn % 4)
        return list({case.label: case for case in found}.values())

    def shrunk(self, case: Case) -> list[Case]:
        """The same view of smaller shapes, the smallest first."""
        sizes, view = list(case.sizes), View.of(case, self.contract)
        lengths = [(1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (3, 5), (2, 9), (2, 17), (2, 65)]
        shapes = [
            {**dict.fromkeys(sizes, others), **dict.fromkeys(sizes[-1:], last), **case.params}
            for others, last in lengths
        ]
        fitted = self.cases.of(case.family, shapes, self.cases.choices[:1])
        smaller = sorted((one for one in fitted if one.work < case.work), key=lambda c: c.work)
        return [view.on(one) for one in smaller[:_MOST_SHRINKS] if self.exists(view.on(one))]

    def exists(self, case: Case) -> bool:
        if not self._any_strides.admits(case.values):
            return False
        try:
            place(self.contract, case, self.packed(case))
        except NoSuchViewError:
            return False
        return True

    def _alone(self, case: Case, every_way: bool) -> Iterator[Case]:
        dense = place(self.contract, case, self.packed(case))
        for name, one in self.free.items():
            for layout in one.layouts:
                ways = count_ways(self.contract, name, dense[name], layout)
                for turn in range(ways if every_way else min(ways, 1)):
                    views = (
                        View(dict.fromkeys(names, (layout,)), turn, aligned=not every_way)
                        for names in ([name], self._tied(name, layout))
                    )
                    yield from self._first(view.on(case) for view in views)

    def _together(
        self, case: Case, layouts: Iterable[str], turn: int = 0, aligned: bool = False
    ) -> Iterator[Case]:
        """Each tensor in the nearest layout that it has and `requires` admits, at an offset too."""
        for layout in layouts:
            nearest = [layout, PADDED, OFFSET] if layout != OFFSET else [OFFSET]
            wanted = {
                name: [
                    (one, *shift)
                    for one in dict.fromkeys(nearest)
                    for shift in ([OFFSET] if one != OFFSET and OFFSET in free.layouts else [], [])
                    if one in free.layouts
                ]
                for name, free in self.free.items()
            }
            view = View({k: some[0] for k, some in wanted.items() if some}, turn, aligned)
            if not self.exists(view.on(case)):
                view = replace(view, layouts={})
                for name, choices in wanted.items():
                    wider = (
                        replace(view, layouts={**view.layouts, **dict.fromkeys(tied, choice)})
                        for choice in choices
                        for tied in ([name], self._tied(name, *choice))
                    )
                    view = next((one for one in wider if self.exists(one.on(case))), view)
            if view.layouts:
                yield view.on(case)

    def _other_paths(self, modest: Sequence[Case], ragged: Case) -> Iterator[Case]:
        """The longest and the shortest of each axis, the author's shapes, and other parameters."""
        for size in ragged.sizes:
            yield max(modest, key=lambda case: (_spread(case), case.sizes[size]))
            yield max(modest, key=lambda case: (-case.sizes[size], _ragged(case)))
        yield from itertools.islice((case for case in self.cases.stated if case in modest), 2)
        varied = [name for name, tried in self.contract.params.items() if tried[1:]]
        met = {(name, ragged.params[name]) for name in varied}
        for _ in range(_MOST_FOR_PARAMETERS):
            unmet = [c for c in modest if any((k, c.params[k]) not in met for k in varied)]
            if unmet:
                yield (case := max(unmet, key=_ragged))
                met.update((name, case.params[name]) for name in varied)
        # Where `requires` aligns the rows' starts, only a view can have rows that end ragged.
        for size, length in ragged.sizes.items() if self.contract.layouts.requires else ():
            case = replace(ragged, sizes={**ragged.sizes, size: length + 1})
            if not self.cases.fitter.admits(case.values):
                yield case

    def _tied(self, name: str, *layouts: str) -> list[str]:
        """The tensors that `requires` may make move with this one."""
        tied, groups = {name}, list(map(tensors_in, self.contract.layouts.conditions))
        for _ in groups:
            tied = tied.union(*(group for group in groups if group & tied))
        return [k for k, one in self.free.items() if k in tied and set(layouts) <= set(one.layouts)]

    def _first(self, cases: Iterable[Case]) -> Iterator[Case]:
        return itertools.islice(filter(self.exists, cases), 1)

    def _is_modest(self, case: Case) -> bool:
        shapes = (self.cases.op.shape(name, case.values) for name in self.contract.dtypes)
        return case.work <= _MOST_WORK and sum(map(math.prod, shapes)) <= _MOST_ELEMENTS


# Orders of preference. Of equals, the smallest is taken.


def _spread(case: Case) -> int:
    """A stride matters only along an axis that is longer than 1."""
    return sum(length > 1 for length in case.sizes.values())


def _ragged(case: Case) -> tuple[int, ...]:
    lengths = case.sizes.values()
    odd = sum(length % 2 for length in lengths)
    return _spread(case), len(set(lengths)), odd, sum(min(length, 9) for length in lengths)


def _aligned(case: Case) -> tuple[int, ...]:
    lengths = case.sizes.values()
    return _spread(case), sum(math.gcd(length, 16) for length in lengths), min(case.work, 1024)


def _tiled(case: Case) -> tuple[float, ...]:
    lengths = case.sizes.values()
    most = 1025 if len(lengths) == 1 else 129
    return _spread(case), sum(math.log2(min(length, most)) for length in lengths)
