"""From a kernel's tallies to its records, its warnings and a closer look at its worst case."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from kernel_ledger.contracts.claims import MEMORY, RUNS, STRESS, Claim, Numeric, Parity, Speedup
from kernel_ledger.core import intervals
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.accuracy import Accuracy
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.profile import profile, save_tensors
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.diff import share
from kernel_ledger.ledger.records import Finding, KernelRecord, Profile
from kernel_ledger.ledger.verdict import Measurement

_LONG_CASE = 2**13
_OPEN_ENDED_LOOP = re.compile(r"\b(?:while\s*\(|loop\s*\{)|[<=] *[0-9]{5,}[ui]?;")


@dataclass(frozen=True)
class Recorder:
    job: Job
    accuracy: Accuracy
    tallies: Mapping[Claim, Tally]
    swept: bool

    def measurement(self) -> Measurement:
        return Measurement(
            (self.accuracy.kernel.context.device,),
            tuple(self.records.values()),
            warnings=tuple(self._warnings()),
            profiles=tuple(self._closer_look()),
        )

    @cached_property
    def records(self) -> dict[Claim, KernelRecord]:
        claims = (claim for claim in self.job.contract.claims if claim in self.tallies)
        return {claim: self._record(self.tallies[claim]) for claim in claims}

    def _record(self, tally: Tally) -> KernelRecord:
        story = {} if tally.holds else self._story(tally)
        evidence = tally.evidence().model_copy(update=self._basis(tally.claim) | story)
        device = self.accuracy.kernel.context.device
        return self.job.record(device, tally.claim, tally.figure, evidence)

    def _basis(self, claim: Claim) -> dict[str, object]:
        """What a figure rests on."""
        basis: dict[str, object] = {"notes": tuple(self._notes(claim)) or None}
        if isinstance(claim, Numeric) or claim == STRESS:
            basis["reference"] = self.accuracy.reference.description
            basis["ranges"] = {
                name: self._domain(name) if claim == STRESS else intervals.describe(one.range)
                for name, one in self.job.contract.inputs.items()
            }
        if isinstance(claim, Numeric | Parity):
            swept = self.swept and isinstance(claim, Numeric)
            basis["coverage"] = "exhaustive" if swept else "sampled"
        return basis

    def _story(self, tally: Tally) -> dict[str, object]:
        # These rest on more than one kernel's launch of one case, so `explain` can't replay them.
        case = None if isinstance(tally.claim, Parity | Speedup) else tally.case
        story: dict[str, object] = {"replay": self.job.replay(case.label if case else None)}
        if case:
            story["family"] = self.accuracy.maker.story(case)
            story["caveat"] = self._caveat(tally)
        if tally.claim == STRESS:
            story["detail"] = self._domain_advice(tally)
        return story

    def _caveat(self, tally: Tally) -> str | None:
        """A device's limit on long work, if it could be the cause. Elsewhere it would mislead."""
        caveat, tree = self.accuracy.kernel.context.caveat, DiskTree(self.job.root)
        least = min((case.work for case, held in tally.outcomes.values() if not held), default=0)
        texts = (tree.text(path) or "" for path in self.job.contract.code.sources)
        suspect = caveat and (least >= _LONG_CASE or any(map(_OPEN_ENDED_LOOP.search, texts)))
        return caveat if suspect else None

    def _domain(self, name: str) -> str:
        """As far as the dtype reaches. An infinite end stands for infinity itself."""
        dtype = self.job.contract.dtypes[name]

        def held(end: float) -> float:
            return end if math.isinf(end) else min(max(end, dtype.lowest), dtype.largest)

        domain = self.job.contract.inputs[name].domain
        return intervals.describe(tuple((held(low), held(high)) for low, high in domain), "]")

    def _domain_advice(self, tally: Tally) -> str | None:
        """The default domain is wide, and its author may never have thought of it."""
        for name, value in tally.element.inputs.items() if tally.element else ():
            if not intervals.in_range(value, self.job.contract.inputs[name].range):
                return (
                    f"the contract lets callers pass {name} in {self._domain(name)}; "
                    "if they never pass values like this one, narrow its `domain`"
                )
        return None

    def _notes(self, claim: Claim) -> Iterator[str]:
        if claim == RUNS and (shapes := dict.fromkeys(c.shape for c in self.accuracy.left_out)):
            yield f"left out, since the device can't launch them: {'; '.join(shapes)}"
        if claim == MEMORY and (names := sorted(self.accuracy.kernel.unguarded)):
            reason = self.job.contract.code.backend.unguarded
            yield f"no guard band for {', '.join(names)}: {reason}"

    def _warnings(self) -> Iterator[Finding]:
        contract = self.job.contract
        if lenient := self.accuracy.lenient:
            more = f" and {len(lenient) - 1} more" if lenient[1:] else ""
            reason = f"an output 1% too large would pass at {lenient[0].shape}{more}"
            yield Finding.at(
                contract, f"{reason}; tighten the claims, or lower relative_floor", "claims"
            )
        # A device's limits explain a large shape that is left out, but not a small one.
        for case in self.accuracy.left_out:
            if any(all(n <= big[k] for k, n in case.sizes.items()) for big in contract.cases):
                reason = (
                    f"{case.shape} can't be launched, though larger shapes can, so it is untested"
                )
                yield Finding.at(contract, f"{reason}; mend the launch, or add `requires`", "grid")
                break
        for claim, record in self.records.items():
            if claim.name in contract.waive and record.result == "pass":
                yield Finding.at(
                    contract, f"{claim.name} would pass, so its waiver can go", "waive"
                )

    def _closer_look(self) -> Iterator[Profile]:
        """The worst case of the claim that is nearest to failing, or furthest past it."""
        options, name = self.job.options, self.job.contract.name

        def urgency(tally: Tally) -> tuple[bool, bool, float]:
            used = share(self.records[tally.claim]) or 0
            return not tally.holds, isinstance(tally.claim, Numeric), used

        observed = [
            self.tallies[claim] for claim in self.records if self.tallies[claim].observation
        ]
        tally = max(observed, key=urgency, default=None)
        if tally is None or (one := tally.observation) is None:
            return
        if options.artifacts and (options.always_save or not tally.holds):
            save_tensors(options.artifacts / f"{name}.npz", one)
        if options.profiles:
            device = self.accuracy.kernel.context.device.slug
            yield profile(name, device, tally, one, self.accuracy.error_metrics[one.output])
