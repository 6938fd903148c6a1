"""A case's input tensors, in the kernel's dtypes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from kernel_ledger.cases import indices, pointwise, stress
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.edges import Edges
from kernel_ledger.cases.family import Family
from kernel_ledger.cases.family import Tensors as Tensors
from kernel_ledger.cases.sampling import InputSets, Stream
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import Helper, Values

Fetch = Callable[[str], Array]
# Has the contract's own function make the input of some name, from `rng`, sizes and parameters.
Generate = Callable[[Function, str, Values, Fetch], Array]


class InputMaker:
    """`generate` is needed only to make the inputs of an op with tables of its author's own."""

    def __init__(self, contract: Contract, generate: Generate | None = None) -> None:
        self.contract = contract
        self.op = contract.op
        self.generate = generate
        self.sources = {
            name: self._checked(name, InputSets.of(contract.dtypes[name], one.range, one.domain))
            for name, one in contract.inputs.items()
            if self.op.inputs[name].role != "saved"
        }
        self._sized = [name for name in self.sources if contract.inputs[name].is_sized]
        self._edges = Edges(contract)

    @cached_property
    def families(self) -> dict[str, Family]:
        """By the name that a case gives."""
        op = self.op
        if op.pointwise:
            return {family.name: family for family in pointwise.families(op, self.sources)}
        whole = [name for name in self.sources if self._is_an_index(name)]
        found = (
            *stress.families(op, {k: v for k, v in self.sources.items() if k not in whole}),
            *indices.families(op, whole, self.sources_at),
        )
        return {family.name: family for family in found}

    def sources_at(self, case: Case) -> dict[str, InputSets]:
        """Where a range follows sizes or parameters, each case has its own."""
        sources = dict(self.sources)
        for name in self._sized:
            try:
                sets = InputSets.of(
                    sources[name].dtype, *self.contract.inputs[name].at(case.values)
                )
            except ValueError as error:
                raise self.contract.error(f"at {case.shape}, {error}", "inputs") from None
            sources[name] = self._checked(name, sets, f" at {case.shape}")
        return sources

    def story(self, case: Case) -> str | None:
        return self.families[case.family].story if case.family in self.families else None

    def is_stress(self, case: Case) -> bool:
        return case.family in self.families and self.families[case.family].stress

    def in_range(self, point: Mapping[str, float]) -> bool:
        """Whether it gives every input a value at which the numeric claims hold, in any case."""
        return (
            not self._sized
            and point.keys() == self.sources.keys()
            and all(
                source.range.holds(floats.rounded(np.array([point[name]]), source.dtype))[0]
                for name, source in self.sources.items()
            )
        )

    def make(self, case: Case, *, edges: bool = True) -> dict[str, Array]:
        if case.family != UNIFORM and case.family not in self.families:
            raise CheckError(f"--case: {unknown('family', case.family, [UNIFORM, *self.families])}")
        with np.errstate(all="ignore"):
            chosen = {} if case.family == UNIFORM else self.families[case.family].draw(case)
            tensors = {
                name: self._drawn(name, source, case, chosen)
                for name, source in self.sources_at(case).items()
                if name in case.point or not self.op.inputs[name].generate
            }
        if edges and case.family == UNIFORM and not case.point:
            self._edges.write(tensors, case)
        return {name: self._fetched(name, case, tensors) for name in self.sources}

    def _drawn(self, name: str, source: InputSets, case: Case, chosen: Tensors) -> Array:
        shape, hard = self.op.shape(name, case.values), self.is_stress(case)
        if name in case.point:
            return np.full(shape, floats.rounded(case.point[name], source.dtype))
        if name in chosen and name in self._sized:  # A family knows only what all cases span.
            values = source.domain if hard and not self._is_an_index(name) else source.range
            wide = floats.widened(chosen[name])
            return np.where(values.holds(chosen[name]), chosen[name], values.nearest(wide))
        if name in chosen:
            return chosen[name]
        stream = Stream(*case.key(self.op, name))
        drawn = source.range.uniform(stream, math.prod(shape)).reshape(shape)
        if name in self._sized and not source.dtype.is_float:
            drawn = indices.with_ends(drawn, source.range)
        return source.domain.nearest(floats.widened(drawn)) if hard else drawn

    def _fetched(
        self, name: str, case: Case, tensors: dict[str, Array], waiting: tuple[str, ...] = ()
    ) -> Array:
        """A table is made once the inputs that its function names are. `waiting` need this one."""
        if name in waiting:
            circle = " → ".join([*waiting[waiting.index(name) :], name])
            raise self.contract.error(f"`generate` goes in a circle, {circle}; break it", "inputs")
        if name not in tensors and (helper := self.op.inputs[name].generate):
            table = self._table(
                helper, name, case, lambda k: self._fetched(k, case, tensors, (*waiting, name))
            )
            tensors[name] = floats.rounded(table, self.sources[name].dtype)
        return tensors[name]

    def _table(self, helper: Helper, name: str, case: Case, fetch: Fetch) -> Array:
        names = {"rng": Stream(*case.key(self.op, name)).generator(), **case.values}
        if isinstance(helper, Builtin):
            others = {k: fetch(k) for k in helper.parameters if k in self.sources}
            return np.asarray(helper({**dict.fromkeys(self.op.inputs), **names, **others}))
        assert self.generate, f"{helper} is the contract's own, which only the engine may run"
        return self.generate(helper, name, names, fetch)

    def _is_an_index(self, name: str) -> bool:
        one, stated = self.op.inputs[name], self.contract.inputs[name]
        return not one.generate and (one.role == "index" or stated.indexes is not None)

    def _checked(self, name: str, sets: InputSets, where: str = "") -> InputSets:
        for key, values in (("range", sets.range), ("domain", sets.domain)):
            if not values.count:
                empty = f"the {key} of {name} holds no finite {sets.dtype} value{where}"
                raise self.contract.error(f"{empty}; widen it", "inputs")
        return sets
