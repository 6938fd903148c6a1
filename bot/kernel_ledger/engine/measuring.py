"""One kernel on one device, from its first case to its records."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from kernel_ledger.backends.base import Context, KernelError, UnlaunchableError
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.pools import POOLS
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.claims import (
    BIT_STABLE,
    RUNS,
    STRESS,
    Claim,
    Parity,
    Speedup,
)
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.accuracy import Accuracy
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.comparison import Pair
from kernel_ledger.engine.guard import check_guard
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.recording import Recorder
from kernel_ledger.engine.reference import Reference
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.verdict import Measurement
from kernel_ledger.sweep import Sweep

# Cases with more work than this are launched twice, not 16 times, unless they are the smallest.
_MOST_REPEATED, _MOST_REPEATED_ON_A_CPU = 2**28, 2**22
_REPEAT_EVERY = 12  # of the boundary cases


class Measurer:
    def __init__(
        self, job: Job, context: Context, connect: Callable[[Contract], Context], clock: Clock
    ) -> None:
        """`connect` gives a device for a kernel that this one is compared with."""
        self.job = job
        self.contract = job.contract
        self.context = context
        self.connect = connect
        self.clock = clock
        self.cases = Cases(job.contract, job.options.seed)
        self.reference = Reference(job.root, job.contract, clock)
        self.swept = False

    def run(self) -> Measurement:
        """Raises `KernelError` if the kernel does not run, `CheckError` if it can't be judged."""
        only = self.job.options.case
        with closing(
            LoadedKernel(self.job.root, self.contract, self.context, self.clock)
        ) as self.kernel:
            self.accuracy = Accuracy(self.kernel, self.reference, self.job.others)
            tallies = (
                self._one_case(Case.parse(only, self.contract)) if only else self._everything()
            )
        self.clock.progress("the known-answer launch that follows it")
        with self.clock.kernel():
            if not self.context.healthy():
                raise KernelError("it leaves the device unable to give a known answer")
        tallies[RUNS] = Tally(RUNS, 0.0)
        if (guard := self.contract.guard) and not only:
            with self.clock.kernel():
                tallies[guard] = check_guard(self.job.root, self.contract, guard)

        found = Recorder(self.job, self.accuracy, tallies, self.swept).measurement()
        if self.accuracy.empty and not only and all(r.result != "fail" for r in found.records):
            names = ", ".join(sorted(self.accuracy.empty))
            message = (
                f"these claims are empty: an all-zero {names} would meet them wherever the "
                "reference is finite; tighten them, or choose another range"
            )
            raise self.contract.error(message, "claims")
        return found

    def _one_case(self, case: Case) -> dict[Claim, Tally]:
        if not self.cases.fitter.admits(case.values):
            raise self.contract.error(
                f"--case: {case.shape} is not a shape that it takes", "requires"
            )
        self.clock.progress(case.label)
        if self.accuracy.maker.is_stress(case):
            self.accuracy.stress(case)
        else:
            self.accuracy.numeric(case, stated=True, repeat=BIT_STABLE in self.contract.claims)
        return self._tallied()

    def _tallied(self) -> dict[Claim, Tally]:
        return {claim: tally for claim, tally in self.accuracy.tallies.items() if tally.case}

    def _everything(self) -> dict[Claim, Tally]:
        accuracy = self.accuracy
        with closing(Sweep(accuracy, self.cases, self.job.options.exhaustive)) as sweep:
            work = list(self._work())
            for index, (case, measure) in enumerate(work):
                self.clock.progress(case.label, index / len(work) / (1 + sweep.due))
                measure(case)
                if self.job.options.first_miss and self._has_missed():
                    return self._tallied()
            for case, outputs in sweep.candidates(self.job.cores):
                accuracy.confirm(case, outputs)
                accuracy.numeric(case)  # as the next run will, if the ledger keeps this input
            self.swept = sweep.due
        for case in self._known_worst():
            self.clock.progress(case.label)
            accuracy.numeric(case)
        self._shrink()

        tallies = dict(accuracy.tallies)
        for other in self.job.others:
            tallies |= self._compare(other)
        return tallies

    def _has_missed(self) -> bool:
        tallies = (self.accuracy.tallies.get(claim) for claim in self.contract.claims)
        return any(tally and tally.case and not tally.holds for tally in tallies)

    def _work(self) -> Iterator[tuple[Case, Callable[[Case], object]]]:
        accuracy, cases, device = self.accuracy, self.cases, self.context.device
        stable = BIT_STABLE in self.contract.claims
        code = self.contract.code
        on_a_cpu = device.software or code.platform in code.backend.host_platforms
        least = min(case.work for case in cases.stated)
        most = max(least, _MOST_REPEATED_ON_A_CPU if on_a_cpu else _MOST_REPEATED)
        for case in cases.stated:
            yield case, partial(accuracy.numeric, stated=True, repeat=stable and case.work <= most)
        for index, case in enumerate(cases.boundary):
            yield case, partial(accuracy.numeric, repeat=stable and index % _REPEAT_EVERY == 0)
        if self.contract.op.kind != "elementwise":
            yield from ((case, accuracy.stress) for case in cases.stress(accuracy.maker.families))
            return
        for name, pool in POOLS.items():
            for case in cases.pool(name, accuracy.maker.pool_length(name, cases.seed)):
                yield case, accuracy.stress if pool.stress else accuracy.numeric

    def _known_worst(self) -> Iterator[Case]:
        """The ledger's worst inputs. Other ops' worst cases come round again by themselves."""
        sources = self.accuracy.maker.sources
        for point in self.job.worst_inputs if self.contract.op.kind == "elementwise" else ():
            if point.keys() == sources.keys() and all(
                sources[name].range.holds(floats.rounded(np.array([value]), sources[name].dtype))[0]
                for name, value in point.items()
            ):
                yield from self.cases.points(point)

    def _shrink(self) -> None:
        """Look for a smaller shape that fails too, where the cases so far can't tell."""
        accuracy, elementwise = self.accuracy, self.contract.op.kind == "elementwise"
        for tally in (accuracy.tallies[claim] for claim in self.contract.numeric):
            if elementwise and not tally.holds and tally.element:
                for case in self.cases.points(tally.element.inputs):
                    accuracy.numeric(case)
        tally = accuracy.tallies[STRESS]
        if not tally.holds and tally.case and tally.element:
            points = elementwise and self.cases.points(tally.element.inputs)
            for case in points or self.cases.shrunk(tally.case):
                self.clock.progress(case.label)
                if not accuracy.stress(case, for_the_story=True):
                    break

    def _compare(self, other: Contract) -> dict[Claim, Tally]:
        root = self.job.root
        comparing = (c for c in self.contract.claims if isinstance(c, Parity | Speedup))
        claims = [claim for claim in comparing if claim.other == other.name]
        try:
            with closing(LoadedKernel(root, other, self.connect(other), self.clock)) as kernel:
                references = self.reference, Reference(root, other, self.clock)
                pair = Pair((self.kernel, kernel), references, self.job.options.seed)
                return {
                    c: pair.parity(c) if isinstance(c, Parity) else pair.speedup(c) for c in claims
                }
        except (KernelError, UnlaunchableError, CheckError, ValueError) as error:
            # This kernel has run all its own cases by now, so the fault is hardly its own.
            fault = error.problem.fault if isinstance(error, CheckError) else "contract"
            message = f"it can't be compared with {other.name}: {error}"
            raise self.contract.error(message, claims[0].name, fault) from None
