"""A case's input tensors, in the kernel's dtypes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from kernel_ledger.cases import pointwise, stress
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.family import Family
from kernel_ledger.cases.family import Tensors as Tensors
from kernel_ledger.cases.sampling import InputSets, Stream
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.model import Values

# Has the contract's own function make a tensor of some shape, from sizes and parameters.
Generate = Callable[[Function, Values, tuple[int, ...]], Array]


class InputMaker:
    """`generate` is needed only to make the inputs of an op with tables of its author's own."""

    def __init__(self, contract: Contract, generate: Generate | None = None) -> None:
        self.contract = contract
        self.op = contract.op
        self.generate = generate
        self.sources = {
            name: InputSets.of(contract.dtypes[name], one.range, one.domain)
            for name, one in contract.inputs.items()
        }
        for name, source in self.sources.items():
            for key, values in (("range", source.range), ("domain", source.domain)):
                if not values.count:
                    message = f"the {key} of {name} holds no finite {source.dtype} value; widen it"
                    raise contract.error(message, "inputs")

    @cached_property
    def families(self) -> dict[str, Family]:
        """By the name that a case gives."""
        families = pointwise.families if self.op.pointwise else stress.families
        return {family.name: family for family in families(self.op, self.sources)}

    def story(self, case: Case) -> str | None:
        return self.families[case.family].story if case.family in self.families else None

    def is_stress(self, case: Case) -> bool:
        return case.family in self.families and self.families[case.family].stress

    def in_range(self, point: Mapping[str, float]) -> bool:
        """Whether it gives every input a value at which the numeric claims hold."""
        return point.keys() == self.sources.keys() and all(
            source.range.holds(floats.rounded(np.array([point[name]]), source.dtype))[0]
            for name, source in self.sources.items()
        )

    def make(self, case: Case) -> dict[str, Array]:
        if case.family != UNIFORM and case.family not in self.families:
            raise CheckError(f"--case: {unknown('family', case.family, [UNIFORM, *self.families])}")
        with np.errstate(all="ignore"):
            chosen = {} if case.family == UNIFORM else self.families[case.family].draw(case)
            tensors = {name: self._tensor(name, case, chosen) for name in self.sources}
        if case.family == UNIFORM and not case.point:
            self._write_edges(tensors)
        return tensors

    def _tensor(self, name: str, case: Case, chosen: Tensors) -> Array:
        source, shape = self.sources[name], self.op.shape(name, case.values)
        if name in case.point:
            return np.full(shape, floats.rounded(case.point[name], source.dtype))
        if name in chosen:
            return chosen[name]
        if function := self.op.inputs[name].generate:
            return floats.rounded(self._table(function, case.values, shape), source.dtype)
        stream = Stream(*case.key(self.op, name))
        drawn = source.range.uniform(stream, math.prod(shape)).reshape(shape)
        return source.domain.nearest(floats.widened(drawn)) if self.is_stress(case) else drawn

    def _table(self, function: Builtin | Function, values: Values, shape: tuple[int, ...]) -> Array:
        if isinstance(function, Builtin):
            return np.asarray(function(values))
        assert self.generate, f"{function} is the contract's own, which only the engine may run"
        return self.generate(function, values, shape)

    def _write_edges(self, tensors: Tensors) -> None:
        for name, (places, values) in self._edges.items():
            if tensors[name].size > places[-1]:
                tensors[name].reshape(-1)[places] = values

    @cached_property
    def _edges(self) -> dict[str, tuple[list[int], Array]]:
        """For each input, where its edges go and what they are."""
        dtypes = self.contract.dtypes
        kept = [e for e in self.contract.edges if all(_holds(dtypes[k], v) for k, v in e.items())]
        found = {}
        for name in self.sources:
            if places := [place for place, edge in enumerate(kept) if name in edge]:
                values = np.array([kept[place][name] for place in places], np.float64)
                found[name] = places, floats.rounded(values, dtypes[name])
        return found


def _holds(dtype: DType, value: float) -> bool:
    """Whether an edge keeps its meaning in a dtype: it neither overflows nor vanishes."""
    if not dtype.is_float:
        return dtype.lowest <= value <= dtype.largest and value % 1 == 0
    if math.isinf(value):
        return dtype.has_infinity
    nearest = float(floats.rounded([value], dtype)[0])
    return math.isnan(value) or (math.isfinite(nearest) and (nearest != 0 or value == 0))
