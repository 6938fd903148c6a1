"""From a kernel's tallies to its records, its warnings and a closer look at its worst case."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from kernel_ledger.cases.case import Case
from kernel_ledger.claims.base import Claim
from kernel_ledger.engine.profile import profile, save_tensors
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.diff import share
from kernel_ledger.ledger.records import Finding, KernelRecord, Profile, Trace
from kernel_ledger.ledger.verdict import Measurement


class Recorder:
    def __init__(self, runner: CaseRunner, apart: Sequence[Tally], whole: bool) -> None:
        """`apart` needed no device. Unless the run was `whole`, some claims have no record."""
        self.runner = runner
        self.job, self.device = runner.job, runner.kernel.context.device
        self.tallies = {tally.claim: tally for tally in apart}
        self._evidence: dict[Claim, dict[str, object]] = {}
        for judge in runner.judges:
            for claim, tally in judge.tallies.items():
                if whole or tally.case or claim.vital:
                    self.tallies[claim], self._evidence[claim] = tally, judge.evidence(tally)

    def measurement(self) -> Measurement:
        return Measurement(
            (self.device,),
            tuple(self.records.values()),
            warnings=tuple(self._warnings()),
            profiles=tuple(self._closer_look()),
        )

    def trace(self, opened: Iterable[str]) -> Trace:
        """`opened` are the files that this process has read."""
        runner = self.runner
        elsewhere = (kernel.program.opened() for kernel in (runner.kernel, *runner.others))
        taken = runner.kernel.program.compiled(self.job.branches) if self.job.branches else ()
        return Trace(
            kernel=runner.contract.name,
            device=self.device.slug,
            revision=self.job.revision,
            steady=runner.steady,
            left_out=_labels(runner.left_out),
            cut_short=_labels(runner.cut_short),
            not_tried=tuple(dict.fromkeys(runner.not_tried)),
            unguarded=tuple(sorted(runner.kernel.unguarded)),
            opened=tuple(sorted(set(opened).union(*elsewhere))),
            reference_opened=tuple(sorted(runner.reference.helpers.opened)),
            branches=tuple(sorted((file, first) for file, first, _ in taken)),
        )

    @cached_property
    def records(self) -> dict[Claim, KernelRecord]:
        claims = (claim for claim in self.job.contract.claims if claim in self.tallies)
        return {claim: self._record(self.tallies[claim]) for claim in claims}

    def _record(self, tally: Tally) -> KernelRecord:
        story = {} if tally.holds else self._story(tally)
        evidence = tally.evidence().model_copy(update=story | self._evidence.get(tally.claim, {}))
        return self.job.record(self.device, tally.claim, tally.figure, evidence)

    def _story(self, tally: Tally) -> dict[str, object]:
        # `explain` replays one kernel's launch of one case, and no more.
        case = None if tally.claim.others else tally.case
        story: dict[str, object] = {"replay": self.job.replay(case.label if case else None)}
        if case:
            story["family"] = self.runner.maker.story(case)
        return story

    def _warnings(self) -> Iterator[Finding]:
        contract = self.job.contract
        for judge in self.runner.judges:
            yield from judge.warnings()
        for file, line, remark in self.runner.kernel.program.warnings():
            yield Finding(kernel=contract.name, reason=remark, file=file, line=line)
        for claim, record in self.records.items():
            if claim.name in contract.waive and record.result == "pass":
                reason = f"{claim.name} would pass, so its waiver can go"
                yield Finding.at(contract, reason, "waive")

    def _closer_look(self) -> Iterator[Profile]:
        """The worst case of the claim that is nearest to failing, or furthest past it."""
        options, contract = self.job.options, self.job.contract

        def urgency(tally: Tally) -> tuple[bool, bool, float]:
            used = share(self.records[tally.claim]) or 0
            return not tally.holds, tally.claim.metric is not None, used

        observed = [self.tallies[c] for c in self.records if self.tallies[c].observation]
        tally = max(observed, key=urgency, default=None)
        if tally is None or (one := tally.observation) is None:
            return
        if options.artifacts and (options.always_save or not tally.holds):
            save_tensors(options.artifacts / f"{contract.name}.npz", one)
        if options.profiles:
            yield profile(contract, self.device.slug, tally.claim, one)


def _labels(cases: Iterable[Case]) -> tuple[str, ...]:
    """One for all the families of a shape."""
    labels = (Case(case.sizes, case.params, variant=case.variant).label for case in cases)
    return tuple(dict.fromkeys(labels))
