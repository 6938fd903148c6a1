"""A case's input tensors, in the kernel's dtypes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np

from kernel_ledger.cases import stress
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.pools import POOLS
from kernel_ledger.cases.sampling import InputSets, Stream
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.ops.references import TABLES

Tensors = Mapping[str, Array]


class InputMaker:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.op = contract.op
        self.pool = cache(self._pool)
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
    def families(self) -> dict[str, stress.Family]:
        return {} if self.op.kind == "elementwise" else stress.families(self.op, self.sources)

    def story(self, case: Case) -> str | None:
        family = self.families.get(case.family) or POOLS.get(case.family)
        return family.story if family else None

    def is_stress(self, case: Case) -> bool:
        return case.family in self.families or (case.family in POOLS and POOLS[case.family].stress)

    def pool_length(self, family: str, seed: int) -> int:
        return min(map(len, self.pool(family, seed).values()), default=0)

    def make(self, case: Case) -> dict[str, Array]:
        known = [UNIFORM, *(self.families or POOLS)]
        if case.family not in known:
            raise CheckError(f"--case: {unknown('family', case.family, known)}")
        with np.errstate(all="ignore"):
            tensors = {name: self._tensor(name, case) for name in self.sources}
        if case.family == UNIFORM and not case.point:
            self._write_edges(tensors)
        return tensors

    def _tensor(self, name: str, case: Case) -> Array:
        source, values = self.sources[name], case.values
        shape = self.op.shape(name, values)
        count = math.prod(shape)
        if name in case.point:
            return np.full(shape, floats.rounded(case.point[name], source.dtype))
        if self.op.inputs[name].role == "table":
            table = TABLES[name](shape[0], 2 * shape[1], values["theta"], int(values["offset"]))
            return floats.rounded(table, source.dtype)
        if self.op.kind == "elementwise" and case.family != UNIFORM:
            column = self.pool(case.family, case.seed)[name]
            return column[(case.part * count + np.arange(count)) % len(column)]

        stream = Stream(self.op.name, name, sorted(case.sizes.items()), case.family, case.seed)
        family = self.families.get(case.family)
        if family and name in family.makers:
            return family.draw(self.op, name, source, values, stream)
        drawn = source.range.uniform(stream, count).reshape(shape)
        return source.domain.nearest(floats.widened(drawn)) if family else drawn

    def _pool(self, family: str, seed: int) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return POOLS[family].draw(self.sources, Stream(self.op.name, family, seed))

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
