"""Edges: the values that a contract wants tried, written over the start of a case's inputs.

Where a tensor is too short for them all, the parts of a case share them out.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.family import Tensors
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType

_MOST_PARTS = 32  # of a case, unless no other holds the edges


class Edges:
    def __init__(self, contract: Contract) -> None:
        self.op, self.dtypes = contract.op, contract.dtypes
        self.all = [
            edge
            for edge in contract.edges
            if all(_holds(self.dtypes[name], value) for name, value in edge.items())
        ]
        self._places = _places(self.all)

    def write(self, tensors: Tensors, case: Case) -> None:
        edges, places = self.all, self._places
        if case.part and edges:
            room = self._room(case)
            edges = edges[(case.part - 1) * room : case.part * room]
            places = _places(edges)
        for name, own in places.items():
            if tensors[name].size > own[-1]:
                values = [float(edges[place][name]) for place in own]
                tensors[name].reshape(-1)[own] = floats.rounded(values, self.dtypes[name])

    def parts(self, stated: Sequence[Case], boundary: Sequence[Case]) -> list[Case]:
        """For the author's cases that are too short, and for the roomiest if every case is."""
        short = [case for case in stated if not self._fit(case)]
        whole = []
        if short and not any(map(self._fit, (*stated, *boundary))):
            roomiest = max((*stated, *boundary), key=lambda case: (self._room(case), -case.work))
            whole = [case for case in (*stated, *boundary) if case.sizes == roomiest.sizes]
        found = {
            (one := replace(case, part=part + 1)).label: one
            for cases, most in ((whole, len(self.all)), (short, _MOST_PARTS))
            for case in cases
            for part in range(min(math.ceil(len(self.all) / self._room(case)), most))
        }
        return list(found.values())

    def _fit(self, case: Case) -> bool:
        return all(self._size(name, case) > own[-1] for name, own in self._places.items())

    def _room(self, case: Case) -> int:
        return min(self._size(name, case) for name in self._places)

    def _size(self, name: str, case: Case) -> int:
        return math.prod(self.op.shape(name, case.values))


def _places(edges: Sequence[Mapping[str, float]]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, edge in enumerate(edges):
        for name in edge:
            places.setdefault(name, []).append(place)
    return places


def _holds(dtype: DType, value: float) -> bool:
    """Whether an edge keeps its meaning in a dtype: it neither overflows nor vanishes."""
    if not dtype.is_float:
        return dtype.lowest <= value <= dtype.largest and value % 1 == 0
    if math.isinf(value):
        return dtype.has_infinity
    nearest = float(floats.rounded([value], dtype)[0])
    return math.isnan(value) or (math.isfinite(nearest) and (nearest != 0 or value == 0))
