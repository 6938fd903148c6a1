"""Worker processes, kept to the time limit, so that a crash or a hang costs one kernel only."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kernel_ledger.core.channel import ready
from kernel_ledger.core.children import Child, ChildDiedError, stop_all
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Activity
from kernel_ledger.engine.crashes import reference_crash
from kernel_ledger.engine.job import Finished, Job, Progress, Started
from kernel_ledger.ledger.verdict import Measurement

_MOST_WORKERS = 8
_START_SECONDS = 120
_STALL_SECONDS = 600  # in one step that is neither the kernel's nor the reference's


def run_jobs(jobs: Sequence[Job], progress: Progress | None = None) -> dict[str, Measurement]:
    """By kernel."""
    return _Pool(jobs, progress or (lambda done, names: None)).run()


class Session:
    """One worker, for jobs that each depend on the last. It is replaced after any fault."""

    def __init__(self) -> None:
        self._process: _Process | None = None

    def run(self, job: Job, progress: Progress | None = None) -> Measurement:
        process = self._process = self._process or _Process(threads=1)
        process.begin(job)
        while not (finished := process.poll()):
            ready([process.child.channel], 0.2)
            if progress:
                progress(process.activity.done, [job.contract.name])
        if not finished.reusable:
            self.close()
        again = job.resumed(finished.measurement)
        return self.run(again, progress) if again else finished.measurement

    def close(self) -> None:
        if self._process:
            self._process.child.stop()
        self._process = None


class _Pool:
    def __init__(self, jobs: Sequence[Job], progress: Progress) -> None:
        # Timings are taken last, with the device to themselves.
        self.waiting = deque(sorted(jobs, key=_is_timed))
        self.progress = progress
        self.cores = len(os.sched_getaffinity(0))
        self.size = max(1, min(self.cores, _MOST_WORKERS, len(jobs)))
        self.idle: list[_Process] = []
        self.busy: list[_Process] = []
        self.found: dict[str, Measurement] = {}

    def run(self) -> dict[str, Measurement]:
        try:
            while self.waiting or self.busy:
                self._hand_out()
                ready([process.child.channel for process in self.busy], 0.2)
                self._collect()
                done = len(self.found) + sum(process.activity.done for process in self.busy)
                self.progress(done, [process.job.contract.name for process in self.busy])
        finally:
            stop_all([process.child for process in (*self.idle, *self.busy)])
        return self.found

    def _hand_out(self) -> None:
        while self.waiting and len(self.busy) < (1 if _is_timed(self.waiting[0]) else self.size):
            process = self.idle.pop() if self.idle else _Process(self.cores // self.size)
            self.busy.append(process)
            # Twice its share, since the other workers seldom all sweep at once.
            cores = min(self.cores, 2 * self.cores // self.size)
            process.begin(replace(self.waiting.popleft(), cores=cores))

    def _collect(self) -> None:
        for process in list(self.busy):
            if finished := process.poll():
                if again := process.job.resumed(finished.measurement):
                    self.waiting.appendleft(again)
                else:
                    self.found[process.job.contract.name] = finished.measurement
                self.busy.remove(process)
                if finished.reusable:
                    self.idle.append(process)
                else:
                    process.child.stop()


class _Process:
    def __init__(self, threads: int) -> None:
        # A kernel keeps its OpenMP threads, or a race would hide; but idle ones must not spin.
        sharing = {"OPENBLAS_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
        environment = {**sharing, **os.environ}
        self.child = Child(f"{__package__}.worker", environment, new_session=True)

    def begin(self, job: Job) -> None:
        self.job = job
        self.started: Started | None = None
        self.activity = Activity(changed=time.monotonic())
        with suppress(ChildDiedError), self.child.talking() as channel:  # `poll` will meet it again
            channel.send(job)

    def poll(self) -> Finished | None:
        try:
            with self.child.talking() as channel:
                while ready([channel], 0):
                    if isinstance(message := channel.receive(), Finished):
                        return message
                    self.started = message
            measurement = self._overdue()
        except ChildDiedError as death:
            measurement = self._crashed(death)
        return Finished(measurement, reusable=False) if measurement else None

    def _overdue(self) -> Measurement | None:
        # The time is taken first, or a delay here would be added to work that has since ended.
        job, now, limit = self.job, time.monotonic(), self.job.options.seconds
        if self.started is None:
            if now - self.activity.changed <= _START_SECONDS:
                return None
            late = f"the device did not open within {_START_SECONDS} s; check its driver"
            return job.failed(None, CheckError(late, fault="runner"))
        activity, device = self._look(), self.started.device
        late = f"did not finish within the time limit of {limit:g} s"
        if activity.reference_seconds(now) > limit:
            if self._is_optional(activity.doing):
                return job.stopped(device, f"its reference {late}", activity.doing, late=True)
            function = activity.function or job.contract.op.reference
            where = f"in {function} at {activity.doing}" if function else f"at {activity.doing}"
            return job.failed(device, job.contract.error(f"its reference {late}, {where}", "op"))
        if activity.kernel_seconds(now) > limit:
            return job.stopped(device, f"it {late}", activity.doing, late=True)
        if now - activity.changed > limit + _STALL_SECONDS:
            stalled = f"measuring stalled at {activity.doing or 'the start'}; check the driver"
            return job.failed(device, CheckError(stalled, fault="runner"))
        return None

    def _crashed(self, death: ChildDiedError) -> Measurement:
        job, message = self.job, death.words("the process that measures it")
        if self.started is None:
            return job.failed(None, CheckError(message, fault="runner"))
        activity = self._look()
        if error := reference_crash(job.root, activity, death):
            if self._is_optional(activity.doing):
                return job.stopped(self.started.device, str(error), activity.doing, late=True)
            return job.failed(self.started.device, error)
        return job.stopped(self.started.device, message, activity.doing)

    def _is_optional(self, label: str) -> bool:
        """Whether the kernel can be judged without this case, if the reference can't manage it."""
        claim = self.job.owner(label)
        return bool(claim and claim.may_run_late and not self.job.options.case)

    def _look(self) -> Activity:
        """A note that is half written shows a worker on the move, and blames nobody."""
        moving = Activity(self.activity.doing, self.activity.done, changed=time.monotonic())
        self.activity = Activity.decode(self.child.channel.posted()) or moving
        return self.activity


def _is_timed(job: Job) -> bool:
    return any(claim.timed for claim in job.contract.claims)
