"""One verdict from many result files, none of which is trusted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from kernel_ledger.backends import platform_of
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.revision import PROTOCOL
from kernel_ledger.core.devices import NO_DEVICE, Device
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.diff import share
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import KernelRecord, Results
from kernel_ledger.ledger.verdict import Judgement, Measurement, judge, result_of


def judge_results(plan: Plan, files: Sequence[Results], allow_software: bool) -> Judgement:
    """Only the figures are taken from the files. Every record in them counts, planned or not."""
    merged = Measurement.of([_rejudged(plan, results) for results in files])
    worst: dict[tuple[str, str, str], KernelRecord] = {}
    for record in sorted(merged.records, key=lambda r: (r.result == "fail", share(r) or 0)):
        worst[record.kernel, record.device, record.label] = record
    records = tuple(r for r in merged.records if worst[r.kernel, r.device, r.label] is r)

    # One runner's lack of a device is no error where another has it.
    measured = {record.kernel for record in records if record.device != NO_DEVICE}
    problems = [p for p in merged.problems if p.fault != "coverage" or p.kernel not in measured]
    problems += _missing_shards(files)
    problems += _missing_devices(plan, replace(merged, problems=tuple(problems)))
    if not allow_software:
        problems += [_software(device) for device in merged.devices if device.software]
    return judge(plan, replace(merged, records=records, problems=tuple(problems)), plan.kernels)


def _rejudged(plan: Plan, results: Results) -> Measurement:
    if results.protocol != PROTOCOL:
        message = (
            f"a result file was measured by protocol {results.protocol}, not {PROTOCOL}; "
            "use one release of kernel-ledger in every job"
        )
        return Measurement(problems=(Problem(message=message, fault="results"),))

    devices = {device.slug: device for device in results.devices}
    problems = list(results.errors)

    def rejudged(record: KernelRecord, contract: Contract) -> Iterator[KernelRecord]:
        claim = next((claim for claim in contract.claims if claim.label == record.label), None)
        if claim is None:
            complain(record, f"its results hold {record.label}, which it does not claim")
        elif record.device != NO_DEVICE and not _fits(contract, devices.get(record.device)):
            cause = "which did not report or does not fit it"
            complain(record, f"its results name {record.device}, {cause}")
        else:
            failed = record.result == "fail"
            result = "fail" if failed else result_of(contract, claim, record.measured)
            yield record.model_copy(update={"bound": claim.bound, "result": result})
            if record.bound != claim.bound:
                cause = "another bound than the contract does"
                complain(record, f"its results give {record.label} {cause}")

    def complain(record: KernelRecord, fault: str) -> None:
        message = f"{fault}; run the check again"
        problems.append(Problem(kernel=record.kernel, message=message, fault="results"))

    records: list[KernelRecord] = []
    for record in results.records:
        if record.revision == plan.head.revisions.get(record.kernel):
            records += rejudged(record, plan.head.contracts[record.kernel])
        else:
            complain(record, "its results are for another revision")
    # What was found against another base is dropped, and so is missed later.
    promised: list[KernelRecord] = []
    promise_of = cache(plan.promise_of)
    for record in results.base_records:
        if (promise := promise_of(record.kernel)) and record.revision == plan.revision_of(promise):
            promised += rejudged(record, promise)
    return Measurement(
        results.devices,
        tuple(records),
        dict(results.compiled.items() & plan.head.revisions.items()),
        tuple(problems),
        results.warnings,
        results.profiles,
        tuple(t for t in results.traces if t.revision == plan.head.revisions.get(t.kernel)),
        tuple(promised),
        tuple(t for t in results.base_traces if t.revision == plan.base_revision(t.kernel)),
    )


def _fits(contract: Contract, device: Device | None) -> bool:
    return device is not None and contract.fits(device)


def _missing_shards(files: Sequence[Results]) -> Iterator[Problem]:
    shards = {results.shard for results in files}
    for count in sorted({int(shard.partition("/")[2]) for shard in shards}):
        expected = [f"{index + 1}/{count}" for index in range(count)]
        if lacking := [shard for shard in expected if shard not in shards]:
            listed = ", ".join(lacking[:10]) + (", …" if len(lacking) > 10 else "")
            yield Problem(
                message=f"shard {listed} sent no results; run its job again", fault="runner"
            )


def _missing_devices(plan: Plan, merged: Measurement) -> Iterator[Problem]:
    """A kernel must be measured on each required device, and where its entry was edited."""
    known = plan.head.ledger.devices | plan.baseline.ledger.devices
    names = plan.baseline.settings.devices
    if names is None:
        kept = plan.baseline.ledger.devices.keys() & plan.head.ledger.devices.keys()
        names = sorted(slug for slug in kept if not known[slug].software)
    reporting = {device.slug: device for device in merged.devices}
    known = reporting | {slug: d for slug, d in known.items() if d.cc or slug not in reporting}
    required = {
        name: [known[name]] if name in known else [d for d in known.values() if d.matches(name)]
        for name in names
    }

    measured = {(record.kernel, record.device) for record in merged.records}
    explained = {problem.kernel for problem in merged.problems if problem.fault != "coverage"}
    vouched = {(e.kernel, e.device) for e in plan.edited.values() if e.passing}
    for kernel in (kernel for kernel in plan.kernels if kernel not in explained):
        contract = plan.head.contracts[kernel]
        edited = {slug: [device] for slug, device in reporting.items() if (kernel, slug) in vouched}
        for name, devices in (required | edited).items():
            fitting = [device.slug for device in devices if contract.fits(device)]
            due = fitting if devices else _may_fit(contract, name)
            if due and not any((kernel, slug) in measured for slug in fitting):
                message = (
                    f"was not measured on the required device {name}; run that job again, or "
                    "retire the device"
                )
                yield contract.error(message, fault="runner").problem


def _may_fit(contract: Contract, name: str) -> bool:
    """Of a required device that has never reported, only its name is known."""
    return platform_of(name) in (None, contract.code.platform)


def _software(device: Device) -> Problem:
    message = (
        f"{device.slug} is a software adapter, so the runner may have lost its GPU; "
        "restore it, or set allow-software"
    )
    return Problem(message=message, fault="runner")
