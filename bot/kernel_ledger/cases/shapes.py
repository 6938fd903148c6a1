"""Which cases a kernel is measured on."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from kernel_ledger.cases import costs
from kernel_ledger.cases.boundaries import Fitter, boundary_shapes, is_telling
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.edges import Edges
from kernel_ledger.cases.family import Family
from kernel_ledger.cases.pairs import Pairs
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.expressions import Expression
from kernel_ledger.ops.model import Values

# Past this many elements, a boundary shape costs more than it is likely to show.
MAX_BOUNDARY_ELEMENTS = 2**24
_SMALL, _LARGE = 2**10, 2**20  # as products of all sizes
_MOST_STRESS_WORK = 2**21  # a shape is run once for each of a hundred families
_LEAST_LIST_LAUNCH = 2**15
_MOST_PARTS = 64
_LAST_RESORT_ELEMENTS, _LEAST_FAMILIES = 2**27, 4

Choice = Mapping[str, Expression]


@dataclass(frozen=True)
class Planned:
    """A case to run, and whether `stress` judges it or the numeric claims do."""

    case: Case
    origin: Literal["stated", "boundary", "paired", "family"]
    stress: bool = False


class Cases:
    """`others` are kernels that must be able to run the same cases."""

    def __init__(self, contract: Contract, seed: int = 0, others: Sequence[Contract] = ()) -> None:
        self.contract = contract
        self.op = contract.op
        self.seed = seed
        demands = [demand for one in (contract, *others) for demand in one.demands]
        self.fitter = Fitter(self.op, demands, contract.cases)

    def planned(self, families: Mapping[str, Family]) -> list[Planned]:
        """Every case, in the order to run them."""
        of_rows = [name for name, one in families.items() if not one.length]
        drawn = self._on_hard_shapes(of_rows)
        if self.contract.version > 1:
            usual = {case.label for case in drawn}
            drawn += [c for c in self._pairs.stressed(of_rows, drawn) if c.label not in usual]
        for name, family in families.items():
            drawn += self._in_parts(name, family.length(self.seed)) if family.length else []
        parts = Edges(self.contract).parts(self.stated, self.boundary)
        return [
            *(Planned(case, "stated") for case in self.stated),
            *(Planned(case, "boundary") for case in self.boundary),
            *(Planned(case, "boundary") for case in parts),
            *self.paired,
            *(Planned(case, "family", families[case.family].stress) for case in drawn),
        ]

    @cached_property
    def choices(self) -> list[Choice]:
        """Every combination of parameters. The last, which is usually a flag, turns fastest."""
        params = self.contract.params
        return [dict(zip(params, one, strict=True)) for one in itertools.product(*params.values())]

    @cached_property
    def stated(self) -> list[Case]:
        """The author's cases or the op's model shapes. Large ones share out open parameters."""
        pinned = any(v[1:] and v != self.op.params[k] for k, v in self.contract.params.items())
        turns = self.turns()
        cases = self.fitted(
            (shape, None, self.choices if pinned or self._work(shape) <= _LARGE else next(turns))
            for shape in self.contract.cases
        )
        if not cases:
            message = "no shape was found that meets `requires`; correct it, or add `cases` that do"
            raise self.contract.error(message, "requires")
        return cases

    @cached_property
    def small(self) -> Case:
        """Cheap, but with no axis so short that it is a special case."""
        return (self.of(UNIFORM, [self.op.small], self.choices[:1]) or self.stated)[0]

    @cached_property
    def boundary(self) -> list[Case]:
        stated = {case.label for case in self.stated}
        cases = self.fitted(self._boundary_shapes())
        return [case for case in cases if case.label not in stated and self._affordable(case)]

    @cached_property
    def paired(self) -> list[Planned]:
        """Numeric claims are made for the stated cases' sums, so stress judges longer ones."""
        known = {case.label for case in (*self.stated, *self.boundary)}
        return [
            Planned(case, "paired", costs.sums_further(self.op, case, self.stated))
            for case in (self._pairs.ordinary if self.contract.version > 1 else ())
            if case.label not in known
        ]

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self)

    def last_resort(self, families: Sequence[str]) -> list[Case]:
        """Where no hard shape can be had: as many families as the least stated case can afford."""
        least = min(self.stated, key=lambda case: costs.cost(self.contract, case))
        count = max(_LAST_RESORT_ELEMENTS // costs.cost(self.contract, least), _LEAST_FAMILIES)
        chosen = families[:: -math.ceil(len(families) / count)][::-1]
        return [replace(least, family=family) for family in chosen]

    def _boundary_shapes(self) -> Iterator[tuple[Values, str | None, Sequence[Choice]]]:
        op, turns = self.op, self.turns()
        shapes = [*op.shapes, *self.contract.cases]
        lengths = [int(shape[size]) for shape in shapes for size in op.sizes if size in shape]
        longest = max([*lengths, 512 if op.shapes else 1024])
        dearest = max(self._work({**op.small, **shape}) for shape in shapes)
        for shape, axis in boundary_shapes(op, longest, dearest):
            # A small shape can afford several turns, which are mostly enough for every combination.
            count = 4 if self._work(shape) <= _SMALL else 1
            for choice in itertools.chain.from_iterable(itertools.islice(turns, count)):
                if is_telling(op, {**shape, **self._params(choice, {}, shape)}, axis, longest):
                    yield shape, axis, [choice]

    def _on_hard_shapes(self, families: Collection[str]) -> list[Case]:
        """Each family on short and long rows, ragged and aligned, and on the longest."""
        cases = []
        for index, shape in enumerate(self._hard):
            # Each shape starts one turn later, so that a family meets other parameters on each.
            turns = itertools.islice(self.turns(), index, None)
            cases += [case for family in families for case in self.of(family, [shape], next(turns))]
        return cases

    def of(self, family: str, shapes: Iterable[Values], choices: Sequence[Choice]) -> list[Case]:
        fitted = self.fitted((shape, None, choices) for shape in shapes)
        return [replace(case, family=family) for case in fitted if self._affordable(case)]

    def _in_parts(self, family: str, length: int) -> list[Case]:
        """Launches that between them hold a list of so many values."""
        longest = max(_LEAST_LIST_LAUNCH, *(case.work for case in self.stated))
        shape = dict.fromkeys(self.op.sizes, min(length, longest))
        firsts = self.of(family, [shape], self.choices) if length else []
        cases = []
        for first in firsts:
            parts = math.ceil(length / first.work)
            cases += [
                replace(first, part=p) for p in range(0, parts, math.ceil(parts / _MOST_PARTS))
            ]
        return cases

    def points(self, point: Mapping[str, float]) -> list[Case]:
        """The smallest launches of one element's inputs. Only a pointwise op has any."""
        if not self.op.pointwise or any(one.is_sized for one in self.contract.inputs.values()):
            return []
        fitted = self.fitted([(dict.fromkeys(self.op.sizes, 1), None, self.choices)])
        return [replace(case, point=point, seed=0) for case in fitted]

    def shrunk(self, case: Case) -> list[Case]:
        """The same family and parameters on smaller shapes, the smallest first."""
        rows = self.op.reduced or self.op.sizes[-1:]
        shapes = [
            {**dict.fromkeys(case.sizes, 1), **dict.fromkeys(rows, length), **case.params}
            for length in (1, 2, 3, 5, 9, 17, 33, 65, 129)
        ]
        return [c for c in self.of(case.family, shapes, self.choices[:1]) if c.work < case.work]

    @cached_property
    def _hard(self) -> list[Values]:
        op, rows = self.op, self.op.reduced or self.op.sizes[-1:]
        shapes = [{**op.small, **shape} for shape in op.hard]
        shapes = shapes or [{**op.small}, {**op.small, **dict.fromkeys(rows, 256)}]
        # A kernel may have a path of its own for its longest rows. Two of those are enough.
        two = {size: min(2, length) for size, length in shapes[-1].items() if size not in rows}
        for size in op.reduced:
            longest = max(shape.get(size, 0) for shape in (*op.shapes, *self.contract.cases))
            others = self._work({**shapes[-1], **two, size: 1})
            length = min(longest, _MOST_STRESS_WORK // others)
            if length > max(shape[size] for shape in shapes):
                shapes.append({**shapes[-1], **two, size: length})
        return list(shapes)

    def turns(self) -> Iterator[list[Choice]]:
        """Combinations in rotation. A flag is tried both ways at every turn."""
        count = len(self.choices)
        tried = self.contract.params.values()
        each = 2 if any(v[1:] and isinstance(v[0].term, bool) for v in tried) else 1
        for turn in itertools.count():
            # The drift keeps a shape's place in a list from always meeting the same values.
            start = (turn + turn // (count + 3)) * each
            yield [self.choices[(start + offset) % count] for offset in range(each)]

    def _work(self, shape: Values) -> int:
        return math.prod(int(shape[size]) for size in self.op.sizes)

    def fitted(self, wanted: Iterable[tuple[Values, str | None, Sequence[Choice]]]) -> list[Case]:
        """A shape may fix parameters too."""
        cases = {}
        for shape, axis, choices in wanted:
            sizes = {size: int(shape[size]) for size in self.op.sizes}
            for choice in choices:
                for fitted in self.fitter.fit(sizes, self._params(choice, shape, sizes), axis):
                    case = Case(fitted, self._params(choice, shape, fitted), seed=self.seed)
                    cases[case.label] = case
        return list(cases.values())

    def _params(self, choice: Choice, fixed: Values, sizes: Values) -> Values:
        try:
            return {name: fixed.get(name, value(sizes)) for name, value in choice.items()}
        except ValueError as error:
            raise self.contract.error(str(error), "params") from None

    def _affordable(self, case: Case) -> bool:
        return costs.elements(self.contract, case) <= MAX_BOUNDARY_ELEMENTS
