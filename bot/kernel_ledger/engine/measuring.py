"""One kernel on one device, from its first case to its records."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace

from kernel_ledger.backends.base import Context, KernelError
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.layouts import VIEW
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.opened import noting
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.judge import Judge, judge_of
from kernel_ledger.engine.launching import LoadedKernel, check_scratch
from kernel_ledger.engine.recording import Recorder
from kernel_ledger.engine.running import CaseRunner, KnownStop
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.verdict import Measurement


def measure_kernel(
    job: Job, context: Context, connect: Callable[[Contract], Context], clock: Clock
) -> Measurement:
    """Raises `KernelError` if the kernel does not run, and `CheckError` if it can't be judged."""
    with noting(job.root) as opened:
        with closing(LoadedKernel(job.root, job.contract, context, clock)) as kernel:
            runner = CaseRunner(job, kernel, connect)
            whole = _one_case(runner, job.options.case) if job.options.case else _every_case(runner)
        clock.progress("the known-answer launch that follows it")
        with clock.kernel():
            if not context.healthy():
                raise KernelError("it leaves the device unable to give a known answer")
        apart = [] if job.options.case else judge_without_a_device(job, clock)

    recorder = Recorder(runner, apart, whole)
    found = recorder.measurement()
    if whole and all(record.result != "fail" for record in found.records):
        for judge in runner.judges:
            judge.check_the_claims()
    return replace(found, traces=(recorder.trace(opened),))


def judge_without_a_device(job: Job, clock: Clock) -> list[Tally]:
    claims = [claim for claim in job.contract.claims if not claim.needs_device]
    with clock.kernel():
        return [judge_of(type(claim)).without_a_device(job, claim) for claim in claims]


def _one_case(runner: CaseRunner, label: str) -> bool:
    case = Case.parse(label, runner.contract)
    # A view may meet `requires` at a shape where dense tensors can't, so its judge checks it.
    if not (VIEW in case.variant or runner.cases.fitter.admits(case.values)):
        message = f"--case: {case.shape} is not a shape that it takes"
        raise runner.contract.error(message, "requires")
    for judge in runner.judges:
        if case.variant.keys() & set(judge.claims[0].variants):
            judge.replay(case)
            return False
    stress = runner.maker.is_stress(case)
    paired = (one for one in runner.cases.paired if one.stress and one.case.values == case.values)
    stress |= case.family == UNIFORM and any(paired)
    runner.run(Planned(case, "family" if stress else "stated", stress))
    return False


def _every_case(runner: CaseRunner) -> bool:
    """Whether it went on to the end."""
    check_scratch(runner.contract, runner.cases.stated)
    with ExitStack() as stack:
        extra = sum(stack.enter_context(closing(judge)).start() for judge in runner.judges)
        work = list(runner.cases.planned(runner.maker.families))
        for index, planned in enumerate(work):
            runner.clock.progress(planned.case.label, index / len(work) / (1 + extra))
            runner.run(planned)
            if runner.job.options.first_miss and _has_missed(runner):
                return False
        if all(
            one.case in runner.left_out for one in work if one.stress and one.origin == "family"
        ):
            _stress_a_stated_case(runner)
        for judge in runner.judges:
            _finish(judge)
    return True


def _stress_a_stated_case(runner: CaseRunner) -> None:
    """The kernel takes no shape that is small enough for every family."""
    seed, families = runner.job.options.seed, runner.maker.families
    names = [
        k for k, one in families.items() if one.stress and (not one.length or one.length(seed))
    ]
    cases = runner.cases.last_resort(names) if names else []
    for case in cases:
        runner.run(Planned(case, "family", stress=True))
    if len(cases) < len(names):
        what = f"{len(names) - len(cases)} of {len(names)} families of hard inputs"
        runner.not_tried.append(f"{what}, since it takes no shape below {cases[0].shape}")


def _finish(judge: Judge[Claim]) -> None:
    """A fault on one claim's own case is a miss of that claim, and of no other."""
    try:
        judge.finish()
    except KnownStop as known:
        (claim, tally), *_ = judge.tallies.items()
        if known.stop.late and claim.may_run_late:
            reason = f"{claim.name}, from {known.case.shape} on: it passes the time limit"
            judge.runner.not_tried.append(reason)
            tally.figure = tally.figure or 0.0
        else:
            tally.add(known.case, math.inf, detail=known.stop.detail)


def _has_missed(runner: CaseRunner) -> bool:
    tallies = (tally for judge in runner.judges for tally in judge.tallies.values())
    return any(tally.case and not tally.holds for tally in tallies)
