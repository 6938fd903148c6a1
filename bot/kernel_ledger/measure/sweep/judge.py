"""Judging a sweep's outputs on the host, in this process."""

from __future__ import annotations

from kernel_ledger.measure.case import Case
from kernel_ledger.measure.errors import Yardstick
from kernel_ledger.measure.inputs import Tensors
from kernel_ledger.measure.oracle import Oracle
from kernel_ledger.measure.sweep.space import Findings, Nominee, Space

# Few enough elements that a formula's temporaries stay in the processor's cache.
_PIECE = 2**16


class Judge:
    """Takes outputs in the order of their places, with or without gaps, and keeps the worst."""

    def __init__(self, oracle: Oracle, space: Space, block: Case) -> None:
        self.oracle, self.space, self.block = oracle, space, block
        contract = oracle.contract
        # A contract's own reference may count on `requires`, so it is given whole blocks.
        self.piece = block.work if contract.op.reference else min(block.work, _PIECE)
        self._judged = 0
        self._worst: dict[tuple[str, str], Nominee] = {}

    def take(self, start: int, outputs: Tensors) -> None:
        """`outputs` are what the kernel gave from the place `start` on."""
        for at in range(0, min(length_of(outputs), self.space.total - start), self.piece):
            self._take_piece(start + at, part_of(outputs, at, self.piece))

    def findings(self) -> Findings:
        return Findings(self._judged, self._worst)

    def _take_piece(self, start: int, outputs: Tensors) -> None:
        oracle, contract, length = self.oracle, self.oracle.contract, length_of(outputs)
        values, real = {**self.block.values, "n": length}, min(length, self.space.total - start)
        _, seen = oracle.encode(self.space.inputs(start, length), values)
        expected = oracle.expected(seen, values)
        tiny = any(axis.nears_zero(start, start + real) for axis in self.space.axes.values())
        flushed = oracle.flushed(seen, values) if tiny else []
        for name, got in outputs.items():
            yardstick = Yardstick.of(contract, name)
            nearest = yardstick.nearest(got, expected[name], [one[name] for one in flushed])
            metrics = [claim.name for claim in contract.numeric if name in claim.outputs]
            so_far = {metric: (self.record(name, metric), 0) for metric in metrics}
            worst = yardstick.worst(metrics, got[:real], nearest[:real], so_far)
            for metric, (figure, at) in worst.items():
                if figure > so_far[metric][0]:
                    saw = {k: v.copy() for k, v in part_of(outputs, at, 1).items()}
                    self._worst[name, metric] = Nominee(figure, start + at, saw)
        self._judged += real

    def record(self, output: str, metric: str) -> float:
        nominee = self._worst.get((output, metric))
        return nominee.figure if nominee else 0.0


def length_of(outputs: Tensors) -> int:
    return len(next(iter(outputs.values())))


def part_of(outputs: Tensors, start: int, length: int) -> Tensors:
    return {name: array[start : start + length] for name, array in outputs.items()}
