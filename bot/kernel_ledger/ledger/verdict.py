"""From a plan and its measurements to a verdict. Nothing here touches a file or a device."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kernel_ledger.contracts.claims import Claim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.revision import PROTOCOL
from kernel_ledger.core.devices import NO_DEVICE, Device
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger import diff
from kernel_ledger.ledger.loosenings import loosenings
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import (
    Finding,
    KernelRecord,
    Profile,
    Record,
    Result,
    Results,
    Verdict,
)

NO_CONTRACTS = Problem(
    file="contracts",
    message="holds no contract; draft one with `kernel-ledger init SOURCE --op OP`",
)


@dataclass(frozen=True)
class Measurement:
    """What one or more runs found."""

    devices: tuple[Device, ...] = ()
    records: tuple[KernelRecord, ...] = ()
    compiled: Mapping[str, str] = field(
        default_factory=dict
    )  # revisions of those that fit no device
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Finding, ...] = ()
    profiles: tuple[Profile, ...] = ()

    @classmethod
    def of(cls, parts: Sequence[Measurement]) -> Measurement:
        return cls(
            tuple(dict.fromkeys(device for part in parts for device in part.devices)),
            tuple(record for part in parts for record in part.records),
            {name: revision for part in parts for name, revision in part.compiled.items()},
            tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
            tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
            tuple(profile for part in parts for profile in part.profiles),
        )


@dataclass(frozen=True)
class Judgement:
    """A verdict, with all that a report shows."""

    results: Results
    rows: tuple[diff.Row, ...] = ()  # worst first
    claim_changes: tuple[diff.ClaimChange, ...] = ()
    driver_changes: tuple[diff.DriverChange, ...] = ()
    kernels: tuple[str, ...] = ()  # those that were to be measured
    skipped: int = 0  # how many others there are

    @property
    def verdict(self) -> Verdict:
        return self.results.verdict

    @property
    def failures(self) -> list[KernelRecord]:
        """The misses, without the claims that a kernel did not run far enough to be measured on."""
        failed = [row.after for row in self.rows if row.after.result == "fail"]
        stopped = {(r.kernel, r.device) for r in failed if r.claim == "runs"}
        return [
            record
            for record in failed
            if record.measured is not None
            or record.claim == "runs"
            or (record.kernel, record.device) not in stopped
        ]


def result_of(contract: Contract, claim: Claim, measured: float | None) -> Result:
    if claim.holds(measured):
        return "pass"
    return "waived" if claim.name in contract.waive and measured is not None else "fail"


def judge(
    plan: Plan, measurement: Measurement, kernels: Collection[str], shard: str = "1/1"
) -> Judgement:
    """`kernels` are those of the plan that the measurement had to cover."""
    records = measurement.records
    forgeries = tuple(_forgeries(plan, records))
    gaps = _gaps(plan, measurement, kernels)
    errors = tuple(dict.fromkeys((*plan.head.problems, *measurement.problems, *gaps)))
    loosened = tuple(one.finding for one in loosenings(plan, measurement.devices, kernels))

    verdict: Verdict = "pass"
    if forgeries or any(record.result == "fail" for record in records):
        verdict = "refused"
    elif errors:
        verdict = "error"
    elif loosened:
        verdict = "needs_approval"

    results = Results(
        version=1,
        verdict=verdict,
        base=plan.base.tree.commit if plan.base else None,
        head=plan.head.tree.commit,
        protocol=PROTOCOL,
        shard=shard,
        devices=measurement.devices,
        records=records,
        compiled=dict(measurement.compiled),
        loosenings=loosened,
        forgeries=forgeries,
        warnings=measurement.warnings,
        errors=errors,
        profiles=measurement.profiles,
    )
    entries = [plan.baseline.ledger.get(r.device, r.kernel) for r in records if r.claim == "runs"]
    return Judgement(
        results,
        diff.rows(plan, records),
        diff.claim_changes(plan),
        diff.driver_changes([e.measured_on for e in entries if e], measurement.devices),
        tuple(kernels),
        len(plan.head.contracts) - len(kernels),
    )


def unjudged(problem: Problem, shard: str = "1/1") -> Judgement:
    """The verdict of a run that could not even be planned."""
    return Judgement(
        Results(version=1, verdict="error", protocol=PROTOCOL, shard=shard, errors=(problem,))
    )


def _forgeries(plan: Plan, records: Sequence[KernelRecord]) -> Iterator[Finding]:
    measured: dict[tuple[str, str, str], list[Record]] = {}
    for record in records:
        measured.setdefault((record.kernel, record.device, record.revision), []).append(record)
    for path, entry in plan.edited.items():
        if truth := measured.get((entry.kernel, entry.device, entry.revision)):
            said, found = ({_gist(r) for r in some} for some in (entry.records, truth))
            if labels := sorted({label for label, _, _ in said ^ found}):
                reason = (
                    f"its edited entry for {entry.device} differs from the measurement in "
                    f"{', '.join(labels)}; undo the edit, or write it with `kernel-ledger seed`"
                )
                yield Finding(kernel=entry.kernel, reason=reason, file=path)


def _gist(record: Record) -> tuple[str, float, str]:
    """What an entry vouches for. A figure that belies its own pass vouches for nothing."""
    belied = record.result == "pass" and not 0 <= (diff.share(record) or 0) <= 1
    return record.label, record.bound, "" if belied else record.result


def _gaps(plan: Plan, measurement: Measurement, kernels: Collection[str]) -> Iterator[Problem]:
    """Not measured is never passed."""
    if not any(one.contracts or one.problems for one in (plan.head, plan.baseline)):
        yield NO_CONTRACTS
    labels: dict[str, dict[str, set[str]]] = {}
    for record in measurement.records:
        labels.setdefault(record.kernel, {}).setdefault(record.device, set()).add(record.label)
    explained = {problem.kernel for problem in measurement.problems}
    for name in (name for name in kernels if name not in explained):
        contract, found = plan.head.contracts[name], labels.get(name, {})
        wanted = {device: contract.claims for device in found if device != NO_DEVICE}
        if not wanted and "runs" not in found.get(NO_DEVICE, ()):
            unfit = contract.devices and not any(map(contract.fits, measurement.devices))
            if not (unfit and name in measurement.compiled):
                message = f"was not measured: no {contract.code.platform} device reported it"
                yield contract.error(message, fault="coverage").problem
            elif contract.guard:
                wanted = {NO_DEVICE: (contract.guard,)}
        for device, claims in wanted.items():
            if lacking := [c.label for c in claims if c.label not in found.get(device, ())]:
                message = f"has no record of {', '.join(lacking)} on {device}; measure again"
                yield contract.error(message, fault="results").problem
