"""Sweeps: an elementwise kernel on every value in its range, a block at a time.

A sweep only nominates its worst inputs, with the outputs that it saw. The numeric claims'
judge confirms them.
`space` puts the inputs in order, `drivers` may sweep on the GPU, and `host` does the rest.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kernel_ledger.backends.base import KernelError, UnlaunchableError
from kernel_ledger.backends.loop_cap import LoopCapError, caps_loops
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.claims.numeric import tightest
from kernel_ledger.core import floats
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.ops.model import Values
from kernel_ledger.sweep import drivers, host
from kernel_ledger.sweep.judge import Judge
from kernel_ledger.sweep.space import Candidate, Findings, Report, Space

MOST_POINTS = 2**32
_MOST_CHEAP_LAUNCHES = 2**22
_FEW_POINTS = 2**22  # The host judges so many sooner than a GPU's judge compiles.
_SAME_FIGURE = 1e-4  # relative; more than the last place of a reference explains


class Sweep:
    """Make it before the kernel's first launch, so that its judge compiles meanwhile."""

    def __init__(self, runner: CaseRunner, exhaustive: bool) -> None:
        self.runner, self.cases = runner, runner.cases
        self.contract, self.kernel = runner.contract, runner.kernel
        self.space = Space.of({name: one.range for name, one in runner.maker.sources.items()})
        self.due = self._is_possible() and (exhaustive or self._is_cheap())
        self._gpu = None
        large = self.due and self.space.total > _FEW_POINTS
        self._driver = drivers.judging(self.kernel) if large else None
        if self._driver:
            self._gpu = self._driver.GpuSweep(
                runner.reference.root, self.kernel, self.space, self.cases.stated[0]
            )

    def candidates(self, cores: int) -> Iterator[tuple[Case, Tensors]]:
        """Each as a case of one point, with what the kernel gave for it."""
        tried = {tuple(case.params.items()): case.params for case in self.cases.stated}
        for index, params in enumerate(tried.values() if self.due else ()):
            block, findings = self._sweep(params, cores, partial(self._report, index, len(tried)))
            for _, candidate in sorted(findings.worst.items()):
                yield self._point(block, candidate)

    def close(self) -> None:
        if self._gpu:
            self._gpu.close()

    def _is_possible(self) -> bool:
        contract = self.contract
        return (
            contract.op.pointwise
            and not (contract.packed or contract.op.forward)
            and not any(one.is_sized for one in contract.inputs.values())
            and not any(one.valid for one in contract.op.outputs.values())
            and self.space.total <= MOST_POINTS
        )

    def _is_cheap(self) -> bool:
        axes = self.space.axes.values()
        if self.space.total <= 2**16 and all(axis.dtype.bits <= 16 for axis in axes):
            return True
        if not (self.contract.code.backend.judging_module and self.contract.op.formula):
            return False
        return self.space.blocks(self._longest_case) <= _MOST_CHEAP_LAUNCHES

    @property
    def _longest_case(self) -> int:
        return max(case.work for case in (*self.cases.stated, *self.cases.boundary))

    def _report(self, index: int, count: int, share: float) -> None:
        """The sweep is the second half of a kernel's work."""
        self.kernel.clock.progress("the sweep", (1 + (index + share) / count) / 2)

    def _launches(self, params: Values, lengths: Iterable[int]) -> list[Case]:
        """Those that meet `requires` and come nearest to these lengths, and the contract's own."""
        fitted = self.cases.of(
            UNIFORM,
            [{self.contract.op.sizes[0]: n, **params} for n in lengths],
            self.cases.choices[:1],
        )
        return [*fitted, *(case for case in self.cases.stated if case.params == params)]

    def _blocks(self, params: Values) -> list[Case]:
        """The best first. The others are for a device that can't launch it."""
        length = self._driver.BLOCK if self._driver else host.block_length(self.contract)
        best = min(length, self.space.total)
        if caps_loops(self.kernel.context.device):
            # A launch longer than any case could be cut short, and the sweep would start again.
            best = min(best, self._longest_case)
        found = self._launches(params, [best, *(2**k for k in range(best.bit_length()))])
        return sorted(found, key=lambda case: abs(math.log(case.work / best)))

    def _sweep(self, params: Values, cores: int, report: Report) -> tuple[Case, Findings]:
        report(0)
        for block in self._blocks(params):
            try:
                findings = self._findings(block, cores, report)
            except LoopCapError as error:
                if block.work <= max(case.work for case in self.cases.stated):
                    raise KernelError(f"a loop seems never to end on some input: {error}") from None
                continue
            except UnlaunchableError:
                continue
            if findings.judged != self.space.total:
                counted = f"{findings.judged:,} values where its range has {self.space.total:,}"
                remedy = "look for a write far outside the kernel's tensors"
                raise self.contract.error(
                    f"the sweep judged {counted}; {remedy}", "source", "runner"
                )
            return block, findings
        message = "no block of its sweep can be launched here; see whether the device has room"
        raise self.contract.error(message, "grid", "runner")

    def _findings(self, block: Case, cores: int, report: Report) -> Findings:
        if self._gpu:
            findings = self._gpu.run(block, report)
            if all(self._borne_out(block, key, one) for key, one in findings.worst.items()):
                return findings
        return host.run(self.kernel, Judge(self.runner.reference, self.space, block), cores, report)

    def _borne_out(self, block: Case, key: tuple[str, str], candidate: Candidate) -> bool:
        """An error that only the GPU's reference sees may have crowded out a real one."""
        judge = Judge(self.runner.reference, self.space, block)
        judge.take(candidate.place, candidate.outputs)
        output, metric = key
        claim = tightest(self.contract, metric, output)
        figure, bound = judge.record(output, metric), claim.bound if claim else 0
        if max(figure, candidate.figure) > bound:
            return figure > bound
        return math.isclose(figure, candidate.figure, rel_tol=_SAME_FIGURE)

    def _point(self, block: Case, candidate: Candidate) -> tuple[Case, Tensors]:
        point = {
            name: (float if self.contract.dtypes[name].is_float else int)(floats.widened(one)[0])
            for name, one in self.space.inputs(candidate.place, 1).items()
        }
        smallest = self._launches(block.params, [1])[0]
        outputs = {name: np.repeat(one, smallest.work) for name, one in candidate.outputs.items()}
        return replace(smallest, point=point, seed=0), outputs
