"""The process that measures. It holds the devices, and is thrown away after any fault."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import traceback
from dataclasses import replace
from multiprocessing.connection import Connection

from kernel_ledger.backends.base import Context, KernelError, NoDeviceError
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.devices import Device, Platform
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock, Heartbeat
from kernel_ledger.engine.guard import check_guard
from kernel_ledger.engine.job import Finished, Job, Started
from kernel_ledger.engine.launching import dispatches
from kernel_ledger.engine.measuring import Measurer
from kernel_ledger.ledger.records import Finding
from kernel_ledger.ledger.verdict import Measurement

_HEARTBEAT_SECONDS = 0.1


class Worker:
    def __init__(self, parent: Connection) -> None:
        self.parent = parent
        self.contexts: dict[Platform, Context] = {}
        self.clock: Clock | None = None
        self.doing = ""
        self._sending = threading.Lock()

    def serve(self) -> None:
        threading.Thread(target=self._keep_in_touch, daemon=True).start()
        while True:
            job: Job = self.parent.recv()
            measurement = self.measure(job)
            self.clock = None
            # The project's guard ran in this process, and any fault may have poisoned a context.
            stopped = any(r.claim == "runs" and r.result == "fail" for r in measurement.records)
            faulty = any(problem.fault != "coverage" for problem in measurement.problems)
            self.send(Finished(measurement, reusable=not (stopped or faulty or job.contract.guard)))

    def send(self, message: Started | Heartbeat | Finished) -> None:
        if isinstance(message, Heartbeat):
            self.doing = message.doing
        with self._sending:
            self.parent.send(message)

    def measure(self, job: Job) -> Measurement:
        device: Device | None = None
        try:
            context = self._context_for(job)
            launched = context is not None and job.contract.fits(context.device)
            device = context.device if context and launched else None
            self.send(Started(device))
            self.doing, self.clock = "", Clock(self.send)
            if context and job.task:
                return job.task(job, context, self.clock)
            if context and launched:
                return Measurer(
                    job, context, lambda other: self._partner(job, other), self.clock
                ).run()
            reporting = (context.device,) if context else ()
            return replace(_compile_only(job, self.clock), devices=reporting)
        except NoDeviceError as error:
            return _without_a_device(job, error)
        except KernelError as error:
            return job.stopped(device, str(error), self.doing, error.file, error.line)
        except CheckError as error:
            return job.failed(device, error)
        except MemoryError:
            message = f"the host ran out of memory at {self.doing}; use smaller `cases`"
            return job.failed(device, job.contract.error(message, "cases", "runner"))
        except Exception as error:  # left alone, it would look like the kernel's crash
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = (
                f"{error!r} in {place.name}, line {place.lineno}, at {self.doing or 'the start'}"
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

    def _keep_in_touch(self) -> None:
        """Send a heartbeat now and then, and take every child along if the parent is gone."""
        parent = os.getppid()
        while os.getppid() == parent:
            try:
                if clock := self.clock:
                    clock.tick()
            except OSError:
                break
            time.sleep(_HEARTBEAT_SECONDS)
        os.killpg(0, signal.SIGKILL)


def _compile_only(job: Job, clock: Clock) -> Measurement:
    contract = job.contract
    steps = dispatches(contract, Cases(contract).stated[0])
    with clock.kernel():
        contract.code.backend.runtime.compile_only(job.root, contract.code, steps)
    if job.options.compile_only:
        return Measurement(compiled={contract.name: job.revision})
    reason = f"it was only compiled, and stays unaudited: no device here has `{contract.devices}`"
    warning = Finding.at(contract, reason, "devices")
    with clock.kernel():
        return replace(
            _guard_alone(job), compiled={contract.name: job.revision}, warnings=(warning,)
        )


def _without_a_device(job: Job, error: NoDeviceError) -> Measurement:
    problem = job.contract.error(f"no device for it: {error}", fault="coverage").problem
    try:
        return replace(_guard_alone(job), problems=(problem,))
    except CheckError as second:
        return replace(job.failed(None, second), problems=(problem, second.problem))


def _guard_alone(job: Job) -> Measurement:
    if (guard := job.contract.guard) is None or job.options.compile_only:
        return Measurement()
    tally = check_guard(job.root, job.contract, guard)
    replay = None if tally.holds else job.replay()
    evidence = tally.evidence().model_copy(update={"replay": replay})
    return Measurement(records=(job.record(None, guard, tally.figure, evidence),))


if __name__ == "__main__":
    try:
        Worker(Connection(int(sys.argv[1]))).serve()
    except (EOFError, BrokenPipeError, ConnectionResetError):
        os.killpg(0, signal.SIGKILL)
