"""From a plan and its measurements to a verdict. Nothing here touches a file or a device."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.revision import PROTOCOL
from kernel_ledger.core.devices import NO_DEVICE, Device
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger import diff, untried
from kernel_ledger.ledger.forgeries import forgeries
from kernel_ledger.ledger.loosenings import loosenings
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import (
    Finding,
    KernelRecord,
    Profile,
    Result,
    Results,
    Trace,
    Verdict,
)

NO_CONTRACTS = Problem(
    file="contracts",
    message="holds no contract; draft one with `kernel-ledger init SOURCE --op OP`",
)


class Stop(NamedTuple):
    """The case at which a kernel crashed, raised or ran out of time."""

    label: str
    detail: str
    late: bool = False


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
    traces: tuple[Trace, ...] = ()
    base_records: tuple[KernelRecord, ...] = ()
    base_traces: tuple[Trace, ...] = ()
    stop: Stop | None = None  # of one kernel's measurement

    @property
    def passes(self) -> bool:
        """Whether kernels were launched, and nothing was found wrong."""
        failed = any(record.result == "fail" for record in self.records)
        return bool(self.traces) and not (failed or self.problems)

    @classmethod
    def of(cls, parts: Sequence[Measurement]) -> Measurement:
        return cls(
            tuple(dict.fromkeys(device for part in parts for device in part.devices)),
            tuple(record for part in parts for record in part.records),
            {name: revision for part in parts for name, revision in part.compiled.items()},
            tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
            tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
            tuple(profile for part in parts for profile in part.profiles),
            tuple(trace for part in parts for trace in part.traces),
            tuple(record for part in parts for record in part.base_records),
            tuple(trace for part in parts for trace in part.base_traces),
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
        stopped = {(r.kernel, r.device) for r in failed if r.kind.vital}
        return [
            record
            for record in failed
            if record.measured is not None
            or record.kind.vital
            or (record.kernel, record.device) not in stopped
        ]


def result_of(contract: Contract, claim: Claim, measured: float | None) -> Result:
    if claim.holds(measured):
        return "pass"
    return "waived" if claim.name in contract.waive and measured is not None else "fail"


def judge(
    plan: Plan,
    measurement: Measurement,
    kernels: Collection[str],
    shard: str = "1/1",
    unrelated: Collection[Problem] = (),
) -> Judgement:
    """`kernels` are those of the plan that the measurement had to cover.

    `unrelated` are the head's problems that lie outside what was asked for. They only warn.
    """
    records = measurement.records
    problems = [problem for problem in plan.head.problems if problem not in unrelated]
    gaps = (*_gaps(plan, measurement, kernels), *_unkept_promises(plan, measurement))
    found = Results(
        version=1,
        verdict="error",
        base=plan.base.tree.commit if plan.base else None,
        head=plan.head.tree.commit,
        protocol=PROTOCOL,
        shard=shard,
        devices=measurement.devices,
        records=records,
        compiled=dict(measurement.compiled),
        traces=measurement.traces,
        base_records=measurement.base_records,
        base_traces=measurement.base_traces,
        forgeries=tuple(forgeries(plan, records, measurement.traces)),
        warnings=(*measurement.warnings, *map(Finding.of, unrelated)),
        errors=tuple(dict.fromkeys((*problems, *measurement.problems, *gaps))),
        profiles=measurement.profiles,
    )
    loosened = tuple(dict.fromkeys(one.finding for one in loosenings(plan, found, kernels)))
    not_tried = (*untried.uncompiled(plan, found.traces, kernels), *untried.left_out(plan, found))

    verdict: Verdict = "pass"
    if found.forgeries or any(record.result == "fail" for record in records):
        verdict = "refused"
    elif found.errors:
        verdict = "error"
    elif loosened:
        verdict = "needs_approval"
    results = found.model_copy(
        update={
            "verdict": verdict,
            "loosenings": loosened,
            "not_tried": tuple(dict.fromkeys(not_tried)),
        }
    )
    entries = [plan.baseline.ledger.get(r.device, r.kernel) for r in records if r.kind.vital]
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


def _unkept_promises(plan: Plan, measurement: Measurement) -> Iterator[Problem]:
    """A kernel that meets its own contract must have been tried on the base's cases too."""
    failed = {(r.kernel, r.device) for r in measurement.records if r.result == "fail"}
    explained = {problem.kernel for problem in measurement.problems if problem.fault != "coverage"}
    tried = {(r.kernel, r.device, r.label) for r in measurement.base_records}
    for run in (record for record in measurement.records if record.kind.vital):
        kernel, device = run.kernel, run.device
        due = (kernel, device) not in failed and kernel not in explained
        promise = plan.promise_of(kernel) if due else None
        if promise and any((kernel, device, c.label) not in tried for c in promise.claims):
            message = (
                f"its cases changed, and the base's were not tried on {device}; "
                "measure again, with `--base`"
            )
            yield promise.error(message, fault="results").problem


def _gaps(plan: Plan, measurement: Measurement, kernels: Collection[str]) -> Iterator[Problem]:
    """Not measured is never passed."""
    if not any(one.contracts or one.problems for one in (plan.head, plan.baseline)):
        yield NO_CONTRACTS
    for file in dict.fromkeys(one.place.file for one in plan.head.contracts.values() if plan.base):
        if submodule := plan.head.read.hasher.tree.submodule_of(file):
            cause = f"is in the submodule {submodule}, so it can't be compared with the base's"
            yield Problem(file=file, message=f"{cause}; keep contracts in this repository")
    labels: dict[str, dict[str, set[str]]] = {}
    for record in measurement.records:
        labels.setdefault(record.kernel, {}).setdefault(record.device, set()).add(record.label)
    explained = {problem.kernel for problem in measurement.problems}
    for name in (name for name in kernels if name not in explained):
        contract, found = plan.head.contracts[name], labels.get(name, {})
        wanted = {device: contract.claims for device in found if device != NO_DEVICE}
        alone = [claim for claim in contract.claims if not claim.needs_device]
        broken = any(c.vital and c.label in found.get(NO_DEVICE, ()) for c in contract.claims)
        if not wanted and not broken:
            unfit = contract.devices and not any(map(contract.fits, measurement.devices))
            if not (unfit and name in measurement.compiled):
                message = f"was not measured: no {contract.code.platform} device reported it"
                yield contract.error(message, fault="coverage").problem
            elif alone:
                wanted = {NO_DEVICE: tuple(alone)}
        for device, claims in wanted.items():
            if lacking := [c.label for c in claims if c.label not in found.get(device, ())]:
                message = f"has no record of {', '.join(lacking)} on {device}; measure again"
                yield contract.error(message, fault="results").problem
