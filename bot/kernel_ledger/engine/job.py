"""What a worker is asked to do, and the records that its findings become."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.devices import NO_DEVICE, Device
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.ledger.records import Evidence, KernelRecord
from kernel_ledger.ledger.verdict import Measurement, Stop, result_of

if TYPE_CHECKING:
    from kernel_ledger.backends.base import Context

# Told how many kernels are done, in fractions too, and the names of those under way.
Progress = Callable[[float, Sequence[str]], None]

DEFAULT_TIMEOUT = 120.0
EXHAUSTIVE_TIMEOUT = 1800.0
_MOST_DETAIL = 4000  # characters of a compiler's output


@dataclass(frozen=True)
class Options:
    device: str | None = None
    timeout: float | None = None
    exhaustive: bool = False
    seed: int = 0
    case: str | None = None  # a label: measure this case alone
    compile_only: bool = False
    first_miss: bool = False  # stop there, where only the verdict is wanted
    profiles: bool = False
    artifacts: Path | None = None  # a folder for the tensors of each failing kernel's worst case
    always_save: bool = False  # of a passing kernel's too

    @property
    def seconds(self) -> float:
        return self.timeout or (EXHAUSTIVE_TIMEOUT if self.exhaustive else DEFAULT_TIMEOUT)


@dataclass(frozen=True)
class Job:
    root: Path
    contract: Contract
    revision: str
    others: tuple[Contract, ...]
    worst_inputs: tuple[Mapping[str, float], ...]
    options: Options
    cores: int = 1  # that its sweep may use
    sweeps: frozenset[str] = frozenset()  # devices on which to sweep, whatever the options say
    branches: tuple[tuple[str, int, int], ...] = ()  # `#if` bodies: were they compiled?
    stops: tuple[Stop, ...] = ()  # claims' own cases, on which earlier workers were lost
    # What to do with the kernel, if not to measure it. It is pickled, so it is no closure.
    task: Callable[[Job, Context, Clock], Measurement] | None = None

    def sweeps_on(self, device: Device) -> bool:
        return self.options.exhaustive or device.slug in self.sweeps

    def resumed(self, found: Measurement) -> Job | None:
        """The job to run again, if it stopped on a case that only one claim answers for."""
        stop = found.stop
        if not stop or self.options.case or stop.label in (known.label for known in self.stops):
            return None
        return replace(self, stops=(*self.stops, stop)) if self.owner(stop.label) else None

    def owner(self, label: str) -> Claim | None:
        """The claim whose own case this is."""
        marked = (c for c in self.contract.claims for key in c.variants if f",@{key}=" in label)
        return next(marked, None)

    def record(
        self, device: Device | None, claim: Claim, figure: float | None, evidence: Evidence
    ) -> KernelRecord:
        extra: dict[str, object] = {"waived": self.contract.waive.get(claim.name)}
        if device and claim.vital:
            extra |= {"driver": device.driver, "compiler": device.compiler, "cc": device.cc}
        if evidence.detail and len(evidence.detail) > _MOST_DETAIL:
            extra["detail"] = evidence.detail[:_MOST_DETAIL] + "…"
        return KernelRecord(
            kernel=self.contract.name,
            device=device.slug if device else NO_DEVICE,
            revision=self.revision,
            claim=claim.name,
            subject=claim.subject,
            bound=claim.bound,
            measured=figure,
            result=result_of(self.contract, claim, figure),
            evidence=evidence.model_copy(update=extra),
        )

    def replay(self, label: str | None = None) -> str:
        """The command that shows a failure again. A case's label needs no quotes."""
        name = self.contract.name
        if label:
            return f"kernel-ledger explain {name} --case {label}"
        seed = f" --seed {self.options.seed}" if self.options.seed else ""
        return f"kernel-ledger check {name}{' --exhaustive' * self.options.exhaustive}{seed}"

    def stopped(
        self,
        device: Device | None,
        detail: str,
        doing: str,
        file: str | None = None,
        line: int | None = None,
        late: bool = False,
    ) -> Measurement:
        """The kernel does not run, so nothing else about it is known."""
        label = doing if "=" in doing and " " not in doing else None
        place = f" ({file}:{line})" if file and line else ""
        stop = Stop(label, detail.rstrip()[:_MOST_DETAIL] + place, late) if label else None
        detail = f"{detail.rstrip()}\n(at {doing})" if doing else detail
        evidence = Evidence(detail=detail, file=file, line=line, replay=self.replay(label))
        records = [
            self.record(
                device,
                claim,
                1 if claim.vital else None,
                evidence if claim.vital else Evidence(),
            )
            for claim in self.contract.claims
            if device or claim.vital
        ]
        return Measurement((device,) if device else (), tuple(records), stop=stop)

    def failed(self, device: Device | None, error: CheckError) -> Measurement:
        """The contract or the runner is at fault, so there is no record at all."""
        problem = error.problem.model_copy(update={"kernel": self.contract.name})
        if problem.file is None:
            key = "args" if problem.fault == "contract" else None
            problem = self.contract.error(problem.message, key, problem.fault).problem
        return Measurement((device,) if device else (), problems=(problem,))


class Started(NamedTuple):
    """From here on, a crash or a hang is the kernel's fault and not the runner's."""

    device: Device | None


class Finished(NamedTuple):
    measurement: Measurement
    reusable: bool  # whether the worker may take another kernel
