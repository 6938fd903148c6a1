"""Sweeps: an elementwise kernel on every value in its range, a block at a time.

A sweep only nominates its worst inputs, with the outputs that it saw. `Accuracy` confirms them.
`space` puts the inputs in order, `cuda` sweeps without leaving the GPU, and `host` does the rest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.core import floats
from kernel_ledger.measure.accuracy import Accuracy
from kernel_ledger.measure.case import UNIFORM, Case
from kernel_ledger.measure.cases import Cases, Choice
from kernel_ledger.measure.inputs import Tensors
from kernel_ledger.measure.sweep import cuda, host
from kernel_ledger.measure.sweep.judge import Judge
from kernel_ledger.measure.sweep.space import Findings, Nominee, Report, Space

MOST_POINTS = 2**32
_MOST_CHEAP_LAUNCHES = 2**22
_FEW_POINTS = 2**22  # The host judges so many sooner than nvcc compiles a judge.


class Sweep:
    """Make it before the kernel's first launch, so that its judge compiles meanwhile."""

    def __init__(self, accuracy: Accuracy, cases: Cases, exhaustive: bool) -> None:
        self.accuracy, self.cases = accuracy, cases
        self.contract, self.kernel = accuracy.contract, accuracy.kernel
        self.space = Space.of({name: one.range for name, one in accuracy.maker.sources.items()})
        self.due = self._is_possible() and (exhaustive or self._is_cheap())
        self._gpu = None
        if self.due and cuda.can_judge(self.contract) and self.space.total > _FEW_POINTS:
            self._gpu = cuda.GpuSweep(
                accuracy.oracle.root, self.kernel, self.space, cases.stated[0]
            )

    def nominees(self) -> Iterator[tuple[Case, Tensors]]:
        """Each as a case of one point, with what the kernel gave for it."""
        for index, choice in enumerate(self.cases.choices if self.due else ()):

            def report(share: float, index: int = index) -> None:
                done = (index + share) / len(self.cases.choices)
                self.kernel.clock.progress("the sweep", (1 + done) / 2)

            # A combination of parameters that `requires` rules out has nothing to sweep.
            if blocks := self._blocks(choice, cuda.BLOCK if self._gpu else host.BLOCK):
                report(0)
                block, findings = self._sweep(blocks, report)
                for _, nominee in sorted(findings.worst.items()):
                    yield self._point(block, choice, nominee)

    def close(self) -> None:
        if self._gpu:
            self._gpu.close()

    def _is_possible(self) -> bool:
        op, inputs = self.contract.op, self.contract.inputs.values()
        return (
            op.kind == "elementwise"
            and len({tensor.shape for tensor in op.tensors.values()}) == 1
            and not any(one.encode for one in inputs)
            and bool(self.contract.numeric)
            and self.space.total <= MOST_POINTS
        )

    def _is_cheap(self) -> bool:
        axes = self.space.axes.values()
        if self.space.total <= 2**16 and all(axis.dtype.bits <= 16 for axis in axes):
            return True
        if self.contract.code.backend != "cuda" or self.contract.op.reference:
            return False
        longest = max(case.work for case in (*self.cases.stated, *self.cases.boundary))
        return self.space.blocks(longest) <= _MOST_CHEAP_LAUNCHES

    def _blocks(self, choice: Choice, most: int) -> list[Case]:
        """Launches that meet `requires`, the best first."""
        measured = [case.work for case in (*self.cases.stated, *self.cases.boundary)]
        if self.kernel.context.caveat:
            # A longer launch than any other could meet a quirk of the device, as if it were a fault.
            most = min(most, max(measured))
        most = min(most, self.space.total)
        lengths = [most, *(2**k for k in range(most.bit_length()))]
        shapes = [{"n": n} for n in (*lengths, *(case.work for case in self.cases.stated))]
        found = self.cases.of(UNIFORM, shapes, [choice])
        return sorted(found, key=lambda case: abs(math.log(case.work / most)))

    def _sweep(self, blocks: list[Case], report: Report) -> tuple[Case, Findings]:
        for block in blocks:
            try:
                findings = self._findings(block, report)
            except UnlaunchableError:
                continue
            if findings.judged != self.space.total:
                counted = (
                    f"judged {findings.judged:,} values where its range has {self.space.total:,}"
                )
                message = f"the sweep {counted}; look for a write far outside the kernel's tensors"
                raise self.contract.error(message, "source", "runner")
            return block, findings
        message = "no block of its sweep can be launched here; see whether the device has room"
        raise self.contract.error(message, "grid", "runner")

    def _findings(self, block: Case, report: Report) -> Findings:
        judge = Judge(self.accuracy.oracle, self.space, block)
        if self._gpu:
            findings = self._gpu.run(block, report)
            if all(self._borne_out(judge, key, one) for key, one in findings.worst.items()):
                return findings
        return host.run(self.kernel, judge, report)

    def _borne_out(self, judge: Judge, key: tuple[str, str], nominee: Nominee) -> bool:
        """An error that only the GPU's reference sees may have crowded out a real one."""
        ours = judge(nominee.place, nominee.outputs).worst.get(key)
        figure, bound = ours.figure if ours else 0.0, self.contract.bound(key[1], key[0])
        assert bound is not None
        if nominee.figure > bound:
            return figure > bound
        return math.isclose(figure, nominee.figure, rel_tol=1e-4)

    def _point(self, block: Case, choice: Choice, nominee: Nominee) -> tuple[Case, Tensors]:
        point = {
            name: (float if self.contract.dtypes[name].is_float else int)(floats.widened(one)[0])
            for name, one in self.space.inputs(nominee.place, 1).items()
        }
        smallest = [*self.cases.of(UNIFORM, [{"n": 1, **block.params}], [choice]), block][0]
        outputs = {name: np.repeat(one, smallest.work) for name, one in nominee.outputs.items()}
        return replace(smallest, point=point, seed=0), outputs
