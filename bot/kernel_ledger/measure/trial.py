"""One kernel on one device, from its first case to its records."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from kernel_ledger.backends.base import Context, KernelError, UnlaunchableError
from kernel_ledger.contracts.claims import (
    BIT_STABLE,
    MEMORY,
    RUNS,
    STRESS,
    Claim,
    Numeric,
    Parity,
    Speedup,
)
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats, intervals
from kernel_ledger.core.problems import CheckError
from kernel_ledger.ledger.diff import share
from kernel_ledger.ledger.records import Finding, KernelRecord, Profile
from kernel_ledger.ledger.verdict import Measurement
from kernel_ledger.measure import profile
from kernel_ledger.measure.accuracy import Accuracy
from kernel_ledger.measure.case import Case
from kernel_ledger.measure.cases import Cases
from kernel_ledger.measure.clock import Clock
from kernel_ledger.measure.comparison import Pair
from kernel_ledger.measure.guard import check_guard
from kernel_ledger.measure.job import Job
from kernel_ledger.measure.oracle import Oracle
from kernel_ledger.measure.stage import Kernel
from kernel_ledger.measure.sweep import Sweep
from kernel_ledger.measure.tally import Tally
from kernel_ledger.ops.pools import POOLS

# Cases with more work than this are launched twice, not 16 times, unless they are the smallest.
_MOST_REPEATED_WORK = {"software": 2**22, "hardware": 2**28}
_REPEAT_EVERY = 12  # of the boundary cases


class Trial:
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
        self.oracle = Oracle(job.root, job.contract, clock)
        self.swept = False

    def run(self) -> Measurement:
        """Raises `KernelError` if the kernel does not run, `CheckError` if it can't be judged."""
        only = self.job.options.case
        with closing(Kernel(self.job.root, self.contract, self.context, self.clock)) as self.kernel:
            self.accuracy = Accuracy(self.kernel, self.oracle, self.job.others)
            tallies = (
                self._one_case(Case.parse(only, self.contract)) if only else self._everything()
            )
        self.clock.progress("the known-answer launch that follows it")
        with self.clock.kernel():
            if not self.context.healthy():
                raise KernelError("it leaves the device unable to give a known answer")
        tallies[RUNS] = Tally(RUNS, 0.0)
        if self.contract.guard and not only:
            with self.clock.kernel():
                tallies[self.contract.guard] = check_guard(
                    self.job.root, self.contract, self.contract.guard
                )

        records = {
            tallies[c].claim: self._record(tallies[c]) for c in self.contract.claims if c in tallies
        }
        if self.accuracy.empty and not only and all(r.result != "fail" for r in records.values()):
            names = ", ".join(sorted(self.accuracy.empty))
            message = f"these claims are empty: an all-zero {names} would meet them; tighten them"
            raise self.contract.error(message, "claims")
        return Measurement(
            (self.context.device,),
            tuple(records.values()),
            warnings=tuple(self._warnings(records)),
            profiles=tuple(self._closer_look(tallies, records)),
        )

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
        return {claim: tally for claim, tally in self.accuracy.tallies.items() if tally.case}

    def _everything(self) -> dict[Claim, Tally]:
        accuracy = self.accuracy
        with closing(Sweep(accuracy, self.cases, self.job.options.exhaustive)) as sweep:
            work = list(self._work())
            for index, (case, measure) in enumerate(work):
                self.clock.progress(case.label, index / len(work) / (1 + sweep.due))
                measure(case)
            if self.job.options.first_miss and self._has_missed():
                return {claim: tally for claim, tally in accuracy.tallies.items() if tally.case}
            for case, outputs in sweep.nominees(self.job.cores):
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
        most = _MOST_REPEATED_WORK[
            "software" if device.software or device.platform == "python-cpu" else "hardware"
        ]
        most = max(most, min(case.work for case in cases.stated))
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
        root, tallies = self.job.root, {}
        claims = [
            c
            for c in self.contract.claims
            if isinstance(c, Parity | Speedup) and c.other == other.name
        ]
        try:
            with closing(Kernel(root, other, self.connect(other), self.clock)) as kernel:
                oracles = self.oracle, Oracle(root, other, self.clock)
                pair = Pair((self.kernel, kernel), oracles, self.job.options.seed)
                for claim in claims:
                    tallies[claim] = (
                        pair.parity(claim) if isinstance(claim, Parity) else pair.speedup(claim)
                    )
        except (KernelError, UnlaunchableError, CheckError, ValueError) as error:
            # This kernel has run all its own cases by now, so the fault is hardly its own.
            fault = error.problem.fault if isinstance(error, CheckError) else "contract"
            message = f"it can't be compared with {other.name}: {error}"
            raise self.contract.error(message, claims[0].name, fault) from None
        return dict(tallies.items())

    def _record(self, tally: Tally) -> KernelRecord:
        claim, extra = tally.claim, dict[str, object]()
        if isinstance(claim, Numeric) or claim == STRESS:
            extra["reference"] = self.oracle.description
            extra["ranges"] = {
                name: self._domain(name) if claim == STRESS else intervals.describe(one.range)
                for name, one in self.contract.inputs.items()
            }
        if claim == STRESS and not tally.holds:
            extra["detail"] = tally.detail or self._domain_advice(tally)
        if isinstance(claim, Numeric):
            extra["coverage"] = "exhaustive" if self.swept else "sampled"
        elif isinstance(claim, Parity):
            extra["coverage"] = "sampled"
        extra["notes"] = tuple(self._notes(claim)) or None
        if not tally.outcomes:
            extra["cases"] = None
        if not tally.holds:
            case = None if isinstance(claim, Parity | Speedup) else tally.case
            extra["replay"] = self.job.replay(case.label if case else None)
            extra["family"] = self.accuracy.maker.story(case) if case else None
            # The quirk that a device warns of strikes only where there is much to do.
            failed = [case.work for case, held in tally.outcomes.values() if not held]
            extra["caveat"] = self.context.caveat if min(failed, default=0) >= 2**13 else None
        evidence = tally.evidence().model_copy(update=extra)
        return self.job.record(self.context.device, claim, tally.figure, evidence)

    def _domain(self, name: str) -> str:
        """As far as the dtype reaches. An infinite end stands for infinity itself."""
        dtype = self.contract.dtypes[name]

        def held(end: float) -> float:
            return end if math.isinf(end) else min(max(end, dtype.lowest), dtype.largest)

        domain = self.contract.inputs[name].domain
        return intervals.describe(tuple((held(low), held(high)) for low, high in domain), "]")

    def _domain_advice(self, tally: Tally) -> str | None:
        """The default domain is wide, and its author may never have thought of it."""
        for name, value in tally.element.inputs.items() if tally.element else ():
            if not intervals.in_range(value, self.contract.inputs[name].range):
                return (
                    f"the contract lets callers pass {name} in {self._domain(name)}; "
                    "if they never pass values like this one, narrow its `domain`"
                )
        return None

    def _notes(self, claim: Claim) -> Iterator[str]:
        if claim == RUNS and (shapes := list(dict.fromkeys(self.accuracy.left_out))):
            yield f"left out, since the device can't launch them: {'; '.join(shapes)}"
        if claim == MEMORY and self.kernel.unguarded:
            names = ", ".join(sorted(self.kernel.unguarded))
            yield f"no guard band for {names}: the kernel could see it, as arrayLength does"

    def _warnings(self, records: dict[Claim, KernelRecord]) -> Iterator[Finding]:
        def finding(reason: str, key: str) -> Finding:
            place = self.contract.place
            return Finding(
                kernel=self.contract.name, reason=reason, file=place.file, line=place.of(key)
            )

        if lenient := self.accuracy.lenient:
            more = f" and {len(lenient) - 1} more" if lenient[1:] else ""
            yield finding(
                f"an output 1% too large would pass at {lenient[0].shape}{more}; "
                "tighten the claims, or lower relative_floor",
                "claims",
            )
        for claim, record in records.items():
            if claim.name in self.contract.waive and record.result == "pass":
                yield finding(f"{claim.name} would pass, so its waiver can go", "waive")

    def _closer_look(
        self, tallies: dict[Claim, Tally], records: dict[Claim, KernelRecord]
    ) -> Iterator[Profile]:
        """The worst case of the claim that is nearest to failing, or furthest past it."""
        options = self.job.options

        def urgency(claim: Claim) -> tuple[bool, bool, float]:
            return not tallies[claim].holds, isinstance(claim, Numeric), share(records[claim]) or 0

        observed = [claim for claim in records if tallies[claim].observation]
        tally = tallies[max(observed, key=urgency)] if observed else None
        if tally is None or (one := tally.observation) is None:
            return
        if options.artifacts and (options.always_save or not tally.holds):
            profile.save_tensors(options.artifacts / f"{self.contract.name}.npz", one)
        if options.profiles:
            yardstick = self.accuracy.yardsticks[one.output]
            yield profile.profile(
                self.contract.name, self.context.device.slug, tally, one, yardstick
            )
