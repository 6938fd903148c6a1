"""Judging a sweep's outputs on the host, in this process."""

from __future__ import annotations

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.claims.numeric import numeric_claims
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.reference import Reference
from kernel_ledger.sweep.space import Candidate, Findings, Space

# Few enough elements that a formula's temporaries stay in the processor's cache.
_PIECE = 2**16


class Judge:
    """Takes outputs in the order of their places, with or without gaps, and keeps the worst."""

    def __init__(self, reference: Reference, space: Space, block: Case) -> None:
        self.reference, self.space, self.block = reference, space, block
        contract = reference.contract
        # A contract's own reference may count on `requires`, so it is given whole blocks.
        self.piece = block.work if contract.op.reference else min(block.work, _PIECE)
        self._judged = 0
        self._worst: dict[tuple[str, str], Candidate] = {}

    def take(self, start: int, outputs: Tensors) -> None:
        """`outputs` are what the kernel gave from the place `start` on."""
        for at in range(0, min(length_of(outputs), self.space.total - start), self.piece):
            self._take_piece(start + at, part_of(outputs, at, self.piece))

    def findings(self) -> Findings:
        return Findings(self._judged, self._worst)

    def _take_piece(self, start: int, outputs: Tensors) -> None:
        reference, contract, length = self.reference, self.reference.contract, length_of(outputs)
        values, real = (
            {**self.block.params, **dict.fromkeys(self.block.sizes, length)},
            min(length, self.space.total - start),
        )
        _, seen = reference.encode(self.space.inputs(start, length), values)
        expected = reference.expected(seen, values)
        tiny = any(axis.nears_zero(start, start + real) for axis in self.space.axes.values())
        flushed = reference.flushed(seen, values) if tiny else []
        for name, got in outputs.items():
            error_metrics = ErrorMetrics.of(contract, name)
            nearest = error_metrics.nearest(got, expected[name], [one[name] for one in flushed])
            metrics = [claim.name for claim in numeric_claims(contract, name)]
            so_far = {metric: (self.record(name, metric), 0) for metric in metrics}
            worst = error_metrics.worst(metrics, got[:real], nearest[:real], so_far)
            for metric, (figure, at) in worst.items():
                if figure > so_far[metric][0]:
                    saw = {k: v.copy() for k, v in part_of(outputs, at, 1).items()}
                    self._worst[name, metric] = Candidate(figure, start + at, saw)
        self._judged += real

    def record(self, output: str, metric: str) -> float:
        candidate = self._worst.get((output, metric))
        return candidate.figure if candidate else 0.0


def length_of(outputs: Tensors) -> int:
    return len(next(iter(outputs.values())))


def part_of(outputs: Tensors, start: int, length: int) -> Tensors:
    return {name: array[start : start + length] for name, array in outputs.items()}
