"""Judging errors on every ordinary case, on a sweep, and on the ledger's worst inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.numeric import Numeric
from kernel_ledger.core import floats, intervals
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.fills import MemoryCheck
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.records import Finding
from kernel_ledger.sweep import Sweep


class NumericJudge(Judge[Numeric]):
    def __init__(self, claims: Sequence[Numeric], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        outputs = self.contract.op.outputs
        self._claims = {name: [c for c in claims if name in c.outputs] for name in outputs}
        self._sweep: Sweep | None = None
        self._swept: int | None = None
        self._lenient: list[Case] = []  # where an output 1% too large would pass
        # The outputs for which zeros would have passed every case so far.
        self._empty = {name for name, some in self._claims.items() if some}

    def start(self) -> float:
        self._sweep = Sweep(
            self.runner, self.runner.job.sweeps_on(self.runner.kernel.context.device)
        )
        return self._sweep.due

    def observe(self, result: CaseResult) -> None:
        if not result.planned.stress:
            self._tally(result)
            self._try_wrong_outputs(result)

    def finish(self) -> None:
        runner = self.runner
        if self._sweep and self._sweep.due:
            for case, outputs in self._sweep.candidates(runner.job.cores):
                self.confirm(case, outputs)
                runner.run(Planned(case, "family"))  # as the next run will, from the ledger
            self._swept = self._sweep.space.total
        # Any worst case but a point comes round again by itself.
        for point in filter(runner.maker.in_range, runner.job.worst_inputs):
            self._try_alone(point)
        for tally in self.tallies.values():
            if not tally.holds and tally.element:
                self._try_alone(tally.element.inputs)

    def close(self) -> None:
        if self._sweep:
            self._sweep.close()

    def evidence(self, tally: Tally) -> dict[str, object]:
        inputs = self.contract.inputs
        return {
            "reference": self.runner.reference.description,
            "ranges": {name: intervals.describe(one.range) for name, one in inputs.items()},
            "coverage": "exhaustive" if self._swept else "sampled",
            "swept": self._swept,
        }

    def warnings(self) -> Iterator[Finding]:
        if lenient := self._lenient:
            more = f" and {len(lenient) - 1} more" if lenient[1:] else ""
            reason = f"an output 1% too large would pass at {lenient[0].shape}{more}"
            remedy = "tighten the claims, or lower relative_floor"
            yield Finding.at(self.contract, f"{reason}; {remedy}", "claims")

    def check_the_claims(self) -> None:
        if names := ", ".join(sorted(self._empty)):
            message = (
                f"these claims are empty: an all-zero {names} would meet them wherever the "
                "reference is finite; tighten them, or choose another range"
            )
            raise self.contract.error(message, "claims")

    def _try_alone(self, point: Mapping[str, float]) -> None:
        for case in self.runner.cases.points(point):
            self.runner.run(Planned(case, "family"))

    def confirm(self, case: Case, outputs: Tensors) -> None:
        """Judge what a sweep saw. Launching it again could let a passing fault go."""
        reference = self.runner.reference
        _, seen = reference.encode(self.runner.maker.make(case), case.values)
        runs = [outputs]
        self._tally(CaseResult(Planned(case, "family"), reference, seen, runs, MemoryCheck(runs)))

    def _tally(self, result: CaseResult) -> None:
        for one in result.observations():
            claims, metrics = self._claims[one.output], ErrorMetrics.of(self.contract, one.output)
            worst = metrics.worst({c.name for c in claims}, one.got.ravel(), one.expected.ravel())
            for claim in claims:
                figure, place = (math.inf, 0) if one.refusal else worst[claim.name]
                self.tallies[claim].add(result.case, figure, one, place)

    def _try_wrong_outputs(self, result: CaseResult) -> None:
        """See whether the claims could tell a plainly wrong output from a right one."""

        def would_pass(name: str, wrong: Callable[[Array], Array]) -> bool:
            claims, metrics = self._claims[name], ErrorMetrics.of(self.contract, name)
            if self.contract.op.outputs[name].valid:
                got = floats.rounded(wrong(floats.widened(result.runs[0][name])), metrics.dtype)
                spoilt = replace(result, runs=[{**result.runs[0], name: got}]).observations()
                return not any(one.refusal for one in spoilt if one.output == name)
            expected = result.expected[name].ravel()
            # Only finite results count, or a reference that is always NaN would prove something.
            finite = np.where(np.isfinite(expected), wrong(expected), expected)
            got = floats.rounded(finite, metrics.dtype)
            worst = metrics.worst({claim.name for claim in claims}, got, expected)
            return bool(claims) and all(claim.holds(worst[claim.name][0]) for claim in claims)

        self._empty = {name for name in self._empty if would_pass(name, np.zeros_like)}
        # A handful of pointwise values may all happen to be near zero, which proves nothing.
        enough = not self.contract.op.pointwise or result.case.work >= 16
        if result.planned.origin == "stated" and enough:
            dtypes = self.contract.dtypes
            names = [k for k, v in result.expected.items() if dtypes[k].is_float and v.any()]
            if any(would_pass(name, lambda expected: expected * 1.01) for name in names):
                self._lenient.append(result.case)
