"""A large case as a small block, repeated along an independent axis, to spare the reference."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernel_ledger.cases import costs
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.running import CaseRunner

# Primes that divide neither 2¹⁶ − 1 nor 2²⁴ − 1, so that an index which wraps meets other values.
_PERIODS = (11, 61, 251, 1021, 4093, 16381)
_LEAST_ELEMENTS = 2**15
_LEAST_REPEATS = 8


@dataclass(frozen=True)
class Blocks:
    whole: Case
    block: Case
    size: str
    axes: dict[str, int]  # where the size is, in each tensor that has it

    @classmethod
    def of(cls, runner: CaseRunner, case: Case) -> Blocks | None:
        contract = runner.contract
        for size in sorted(contract.op.independent, key=lambda size: -case.sizes[size]):
            periods = [n for n in _PERIODS if n * _LEAST_REPEATS <= case.sizes[size]]
            if periods and (axes := _axes(contract, size)):
                share = costs.elements(contract, case) / case.sizes[size]
                period = next((n for n in periods if n * share >= _LEAST_ELEMENTS), periods[-1])
                blocks = cls(case, _with(case, size, period), size, axes)
                if blocks._results_repeat(runner):
                    return blocks
        return None

    def repeated(self, tensors: Tensors) -> dict[str, Array]:
        def whole(array: Array, axis: int) -> Array:
            count, rest = divmod(self.whole.sizes[self.size], array.shape[axis])
            return np.concatenate([*[array] * count, _part(array, axis, 0, rest)], axis)

        return {k: whole(v, self.axes[k]) if k in self.axes else v for k, v in tensors.items()}

    def distinct(self, outputs: Tensors) -> Iterator[tuple[int, dict[str, Array]]]:
        """The first block of the outputs and each that differs from it, with where it starts."""
        period, length = self.block.sizes[self.size], self.whole.sizes[self.size]
        first = {k: _part(v, self.axes[k], 0, period) for k, v in outputs.items()}
        yield 0, {name: part.copy() for name, part in first.items()}
        for start in range(period, length, period):
            parts = {k: _part(v, self.axes[k], start, start + period) for k, v in outputs.items()}
            if start + period > length:  # The first block makes up what the last one lacks.
                rests = {
                    k: _part(v, self.axes[k], length - start, period) for k, v in first.items()
                }
                parts = {k: np.concatenate([v, rests[k]], self.axes[k]) for k, v in parts.items()}
            if any((floats.bits(v) != floats.bits(first[k])).any() for k, v in parts.items()):
                yield start, {name: part.copy() for name, part in parts.items()}

    def _results_repeat(self, runner: CaseRunner) -> bool:
        """Slices that don't bear on each other may still depend on their place, or their number."""
        op = runner.contract.op
        if any(one.valid for one in op.outputs.values()):
            return False  # Right answers need not repeat.
        if not op.reference:
            return True
        reference, length = runner.reference, 2 * self.block.sizes[self.size] + 1
        twice = replace(self, whole=_with(self.whole, self.size, length))
        try:
            inputs = runner.maker.make(self.block)
            once, again = (
                reference.expected(reference.encode(tensors, case.values)[1], case.values)
                for tensors, case in ((inputs, self.block), (twice.repeated(inputs), twice.whole))
            )
        except (CheckError, ValueError):  # The block is no shape of this op's.
            return False
        wanted = twice.repeated(once)
        return again.keys() == runner.contract.op.outputs.keys() and all(
            np.allclose(wanted[name], result, 1e-9, 0, equal_nan=True)
            for name, result in again.items()
        )


def _axes(contract: Contract, size: str) -> dict[str, int]:
    """Nothing, unless every tensor can be cut along the size."""
    op, axes = contract.op, {}
    for name in contract.dtypes:
        shape = op.tensors[name].shape
        found = [axis for axis, length in enumerate(shape) if size in length.names]
        made = name in op.inputs and op.inputs[name].generate
        if name in contract.inputs and size in contract.inputs[name].follows:
            return {}
        if found[1:] or (found and (shape[found[0]].term != size or made)):
            return {}
        if found:
            axes[name] = found[0]
    plain = all(name in axes and not one.keepdim for name, one in op.outputs.items())
    return axes if plain else {}


def _with(case: Case, size: str, length: int) -> Case:
    return replace(case, sizes={**case.sizes, size: length})


def _part(array: Array, axis: int, start: int, stop: int) -> Array:
    return array[(*[slice(None)] * axis, slice(start, stop))]
