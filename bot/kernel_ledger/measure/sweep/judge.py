"""Judging a stretch of a sweep on the host."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from kernel_ledger.measure.case import Case
from kernel_ledger.measure.errors import Yardstick
from kernel_ledger.measure.inputs import Tensors
from kernel_ledger.measure.oracle import Oracle
from kernel_ledger.measure.sweep.space import Findings, Nominee, Space

# Few enough elements that a formula's temporaries stay in the processor's cache.
_PIECE = 2**15


@dataclass(frozen=True)
class Judge:
    oracle: Oracle
    space: Space
    case: Case

    def __call__(self, start: int, outputs: Tensors) -> Findings:
        """`outputs` are what the kernel gave from the place `start` on."""
        return Findings.of(self._pieces(start, outputs))

    def _pieces(self, start: int, outputs: Tensors) -> Iterator[Findings]:
        length = min(len(next(iter(outputs.values()))), self.space.total - start)
        for at in range(0, length, _PIECE):
            end = min(at + _PIECE, length)
            yield self._piece(start + at, end - at, {k: v[at:end] for k, v in outputs.items()})

    def _piece(self, start: int, length: int, outputs: Tensors) -> Findings:
        contract, values = self.oracle.contract, {**self.case.values, "n": length}
        _, seen = self.oracle.encode(self.space.inputs(start, length), values)
        expected, flushed = self.oracle.expected(seen, values), self.oracle.flushed(seen, values)
        worst = {}
        for name, got in outputs.items():
            yardstick = Yardstick(
                contract.dtypes[name], contract.relative_floor, contract.flush_subnormals
            )
            nearest = yardstick.nearest(got, expected[name], [one[name] for one in flushed])
            metrics = {claim.name for claim in contract.numeric if name in claim.outputs}
            for metric, (figure, at) in yardstick.worst(metrics, got, nearest).items():
                if figure:
                    saw = {k: v[at : at + 1].copy() for k, v in outputs.items()}
                    worst[name, metric] = Nominee(figure, start + at, saw)
        return Findings(length, worst)
