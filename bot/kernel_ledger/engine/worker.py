"""The process that measures. It holds the devices, and is thrown away after any fault."""

from __future__ import annotations

import traceback
from dataclasses import replace

from kernel_ledger.backends.base import Context, KernelError, NoDeviceError
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.channel import Channel
from kernel_ledger.core.children import forget_output
from kernel_ledger.core.devices import Device, Platform
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Finished, Job, Started
from kernel_ledger.engine.launching import dispatches
from kernel_ledger.engine.measuring import judge_without_a_device, measure_kernel
from kernel_ledger.ledger.records import Finding
from kernel_ledger.ledger.verdict import Measurement


class Worker:
    def __init__(self, parent: Channel) -> None:
        self.parent = parent
        self.contexts: dict[Platform, Context] = {}

    def serve(self) -> None:
        while True:
            job: Job = self.parent.receive()
            forget_output()
            measurement = self.measure(job)
            # The project's own code may have run here, and any fault may have poisoned a context.
            stopped = any(r.kind.vital and r.result == "fail" for r in measurement.records)
            faulty = any(problem.fault != "coverage" for problem in measurement.problems)
            hosted = not all(claim.needs_device for claim in job.contract.claims)
            reusable = not (stopped or faulty or hosted)
            self.parent.send(Finished(measurement, reusable))

    def measure(self, job: Job) -> Measurement:
        device: Device | None = None
        clock = Clock(lambda activity: self.parent.post(activity.encode()))
        try:
            context = self._context_for(job)
            launched = context is not None and job.contract.fits(context.device)
            device = context.device if context and launched else None
            clock.progress("")  # in place of the last kernel's note
            self.parent.send(Started(device))
            if context and job.task:
                return job.task(job, context, clock)
            if context and launched:
                return measure_kernel(job, context, lambda other: self._partner(job, other), clock)
            reporting = (context.device,) if context else ()
            return replace(_compile_only(job, clock), devices=reporting)
        except NoDeviceError as error:
            return _without_a_device(job, error, clock)
        except KernelError as error:
            return job.stopped(device, str(error), clock.doing, error.file, error.line)
        except CheckError as error:
            return job.failed(device, error)
        except MemoryError:
            message = f"the host ran out of memory at {clock.doing}; use smaller `cases`"
            return job.failed(device, job.contract.error(message, "cases", "runner"))
        except Exception as error:  # left alone, it would look like the kernel's crash
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = (
                f"{error!r} in {place.name}, line {place.lineno}, at {clock.doing or 'the start'}"
            )
            bug = CheckError(
                f"kernel-ledger itself failed ({cause}); please report it", fault="runner"
            )
            return job.failed(device, bug)

    def _context_for(self, job: Job) -> Context | None:
        """None if the kernel is only to be compiled."""
        try:
            return None if job.options.compile_only else self._connect(job, job.contract)
        except NoDeviceError:
            if job.contract.devices is None:
                raise
            return None

    def _partner(self, job: Job, other: Contract) -> Context:
        context = self._connect(job, other)
        if not other.fits(context.device):
            raise NoDeviceError(f"{other.name}, which it is compared with, needs `{other.devices}`")
        return context

    def _connect(self, job: Job, contract: Contract) -> Context:
        platform = contract.code.platform
        if platform not in self.contexts:
            context = contract.code.backend.runtime.connect(platform, job.options.device)
            if not context.healthy():
                message = f"{context.device.slug} fails a known-answer launch; check its driver"
                raise CheckError(message, fault="runner")
            self.contexts[platform] = context
        return self.contexts[platform]


def _compile_only(job: Job, clock: Clock) -> Measurement:
    contract = job.contract
    steps = dispatches(contract, Cases(contract).stated[0])
    with clock.kernel():
        contract.code.backend.runtime.compile_only(job.root, contract.code, steps)
    if job.options.compile_only:
        return Measurement(compiled={contract.name: job.revision})
    reason = f"it was only compiled, and stays unaudited: no device here has `{contract.devices}`"
    warning = Finding.at(contract, reason, "devices")
    compiled = {contract.name: job.revision}
    return replace(_judged_alone(job, clock), compiled=compiled, warnings=(warning,))


def _without_a_device(job: Job, error: NoDeviceError, clock: Clock) -> Measurement:
    problem = job.contract.error(f"no device for it: {error}", fault="coverage").problem
    try:
        return replace(_judged_alone(job, clock), problems=(problem,))
    except CheckError as second:
        return replace(job.failed(None, second), problems=(problem, second.problem))


def _judged_alone(job: Job, clock: Clock) -> Measurement:
    """The claims that need no device."""
    records = []
    for tally in () if job.options.compile_only else judge_without_a_device(job, clock):
        replay = None if tally.holds else job.replay()
        evidence = tally.evidence().model_copy(update={"replay": replay})
        records.append(job.record(None, tally.claim, tally.figure, evidence))
    return Measurement(records=tuple(records))


def serve(parent: Channel) -> None:
    Worker(parent).serve()
