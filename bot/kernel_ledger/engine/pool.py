"""Worker processes, kept to the time limit, so that a crash or a hang costs one kernel only."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe, wait

from kernel_ledger.contracts.claims import Speedup
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Heartbeat
from kernel_ledger.engine.job import Finished, Job, Progress, Started
from kernel_ledger.ledger.verdict import Measurement

_MOST_WORKERS = 8
_START_SECONDS = 120
# The repository's code gets no token, and no file through which it could steer later steps.
_WITHHELD = re.compile(
    r"TOKEN|SECRET|PASSWORD|^ACTIONS_|^INPUT_|^GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)$"
)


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
            wait([process.connection], timeout=0.2)
            if progress:
                progress(process.heartbeat.done, [job.contract.name])
        if not finished.reusable:
            self.close()
        return finished.measurement

    def close(self) -> None:
        if self._process:
            self._process.kill()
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
                wait([process.connection for process in self.busy], timeout=0.2)
                self._collect()
                done = len(self.found) + sum(process.heartbeat.done for process in self.busy)
                self.progress(done, [process.job.contract.name for process in self.busy])
        finally:
            for process in (*self.idle, *self.busy):
                process.kill()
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
                self.found[process.job.contract.name] = finished.measurement
                self.busy.remove(process)
                if finished.reusable:
                    self.idle.append(process)
                else:
                    process.kill()


class _Process:
    def __init__(self, threads: int) -> None:
        self.connection, theirs = Pipe()
        self.output = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `kill`)
        environment = {k: v for k, v in os.environ.items() if not _WITHHELD.search(k)}
        environment.setdefault("OPENBLAS_NUM_THREADS", str(threads))
        # -P keeps a repository's own `numpy.py` from standing in for the real one.
        command = [sys.executable, "-P", "-m", "kernel_ledger.engine.worker", str(theirs.fileno())]
        self.process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=subprocess.STDOUT,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()

    def begin(self, job: Job) -> None:
        self.job = job
        self.started: Started | None = None
        self.heartbeat, self.heard = Heartbeat(), time.monotonic()
        self.output_start = os.fstat(self.output.fileno()).st_size
        with suppress(OSError):  # `poll` will find that it has died
            self.connection.send(job)

    def poll(self) -> Finished | None:
        try:
            while self.connection.poll():
                message, self.heard = self.connection.recv(), time.monotonic()
                if isinstance(message, Finished):
                    return message
                if isinstance(message, Started):
                    self.started = message
                elif self.started:
                    self.heartbeat = message
            measurement = self._overdue()
        except (EOFError, OSError):
            measurement = self._crashed()
        return Finished(measurement, reusable=False) if measurement else None

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        # A process that is stuck in a GPU's driver may outlive its SIGKILL.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=30)
        self.connection.close()
        self.output.close()

    def _overdue(self) -> Measurement | None:
        job, heartbeat, silence = self.job, self.heartbeat, time.monotonic() - self.heard
        limit = job.options.seconds
        if self.started is None:
            late = f"the device did not open within {_START_SECONDS} s; check its driver"
            return (
                job.failed(None, CheckError(late, fault="runner"))
                if silence > _START_SECONDS
                else None
            )
        late = f"did not finish within the time limit of {limit:g} s"
        if heartbeat.reference_seconds and heartbeat.reference_seconds + silence > limit:
            error = job.contract.error(f"its reference {late}, at {heartbeat.doing}", "op")
            return job.failed(self.started.device, error)
        if heartbeat.kernel_seconds + silence > limit:
            return job.stopped(self.started.device, f"it {late}", heartbeat.doing)
        return None

    def _crashed(self) -> Measurement:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=5)
        code = self.process.returncode or 0
        how = (
            f"was killed ({signal.strsignal(-code)})"
            if code < 0
            else f"ended with exit code {code}"
        )
        self.output.seek(max(self.output_start, os.fstat(self.output.fileno()).st_size - 600))
        said = self.output.read().decode(errors="replace").strip()
        message = f"the process that measures it {how}" + (f", after:\n{said}" if said else "")
        if self.started is None:
            return self.job.failed(None, CheckError(message, fault="runner"))
        return self.job.stopped(self.started.device, message, self.heartbeat.doing)


def _is_timed(job: Job) -> bool:
    return any(isinstance(claim, Speedup) for claim in job.contract.claims)
