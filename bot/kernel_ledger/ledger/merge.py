"""One verdict from many result files, none of which is trusted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
    records, problems = [], list(results.errors)
    for record in results.records:
        contract = plan.head.contracts.get(record.kernel)
        claims = {claim.label: claim for claim in contract.claims} if contract else {}
        if not contract or record.revision != plan.head.revisions[record.kernel]:
            fault = "its results are for another revision"
        elif record.label not in claims:
            fault = f"its results hold {record.label}, which it does not claim"
        elif record.device != NO_DEVICE and not _fits(contract, devices.get(record.device)):
            fault = f"its results name {record.device}, which did not report or does not fit it"
        else:
            claim = claims[record.label]
            result = (
                "fail" if record.result == "fail" else result_of(contract, claim, record.measured)
            )
            records.append(record.model_copy(update={"bound": claim.bound, "result": result}))
            if record.bound == claim.bound:
                continue
            fault = f"its results give {record.label} another bound than the contract does"
        message = f"{fault}; run the check again"
        problems.append(Problem(kernel=record.kernel, message=message, fault="results"))

    compiled = dict(results.compiled.items() & plan.head.revisions.items())
    return Measurement(
        results.devices,
        tuple(records),
        compiled,
        tuple(problems),
        results.warnings,
        results.profiles,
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
