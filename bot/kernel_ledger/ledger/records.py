"""The stored formats: a record, a ledger entry, and a result file."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import Field, PlainSerializer, ValidationError

from kernel_ledger.claims import kind_of
from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.devices import Device, Slug
from kernel_ledger.core.problems import CheckError, Fault, Model, Problem

FORMAT_VERSION = 1
MAX_ENTRY_BYTES = 2**20
MAX_RESULTS_BYTES = 64 * 2**20

Verdict = Literal["refused", "error", "needs_approval", "pass"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "refused": 1, "error": 2, "needs_approval": 3}

# "waived" is a miss that the contract's `waive` excuses.
Result = Literal["pass", "fail", "waived"]

# Strict JSON has no infinity, so it is written as "inf".
Figure = Annotated[float, PlainSerializer(lambda x: x if math.isfinite(x) else str(x))]


class Element(Model):
    """One element of an output, and the case that shows it."""

    case: str  # what `explain --case` takes
    output: str = "out"
    index: tuple[int, ...] = ()
    inputs: dict[str, Figure] = Field(default_factory=dict)  # the inputs at the same place
    got: Figure
    expected: Figure


class Evidence(Model):
    """What a figure rests on. Each claim fills in what applies to it."""

    reference: str | None = None
    ranges: dict[str, str] | None = None
    coverage: Literal["exhaustive", "sampled"] | None = None
    swept: int | None = None  # how many values a sweep judged
    cases: int | None = None
    worst: Element | None = None
    notes: tuple[str, ...] | None = None  # shapes left out, a tensor with no guard band
    waived: str | None = None  # the contract's reason

    # On the vital claim's record:
    driver: str | None = None
    compiler: str | None = None
    cc: int | None = None
    opened: dict[str, str] | None = None  # the hash of each file that was read outside the revision

    # On a miss:
    detail: str | None = None  # what happened, in a sentence; or the compiler's output
    file: str | None = None  # where in the kernel's source
    line: int | None = None
    family: str | None = None  # the family of inputs, in words
    smallest: str | None = None  # the smallest failing shape
    pattern: str | None = None  # "only where cols % 4 != 0"
    replay: str | None = None  # the command
    caveat: str | None = None  # a quirk of the device, in an earlier release's results


class Record(Model):
    """One claim, measured. `measured` is None where the kernel did not run that far."""

    claim: str
    subject: str | None = None  # the output or other kernel, where a claim is made more than once
    bound: Figure
    measured: Figure | None = None
    result: Result
    evidence: Evidence = Field(default_factory=Evidence)

    @property
    def kind(self) -> type[Claim]:
        return kind_of(self.claim)

    @property
    def label(self) -> str:
        """What tells this record from the kernel's others."""
        return f"{self.claim}[{self.subject}]" if self.subject else self.claim


class KernelRecord(Record):
    """A record in a result file, where it must say whose it is."""

    kernel: str
    device: Slug
    revision: str


class Entry(Model):
    """`contracts/ledger/<device>/<kernel>.json`."""

    version: Literal[1]
    kernel: str
    device: Slug
    revision: str
    records: tuple[Record, ...] = Field(min_length=1)

    @property
    def passing(self) -> bool:
        return all(record.result != "fail" for record in self.records)

    @property
    def cc(self) -> int | None:
        return self._run.cc

    @property
    def opened(self) -> dict[str, str]:
        return self._run.opened or {}

    @property
    def measured_on(self) -> Device:
        """The device as it was when this entry was measured."""
        driver, compiler = self._run.driver or "", self._run.compiler or ""
        return Device(slug=self.device, driver=driver, compiler=compiler, cc=self.cc)

    @property
    def _run(self) -> Evidence:
        return next((r.evidence for r in self.records if r.kind.vital), None) or Evidence()


class Finding(Model):
    """A loosening, a forged entry or a warning, with the place to look at."""

    kernel: str | None = None
    reason: str
    file: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, problem: Problem) -> Finding:
        place = problem.model_dump(include={"kernel", "file", "line"})
        return cls(reason=problem.message, **place)

    @classmethod
    def at(cls, contract: Contract, reason: str, key: str) -> Finding:
        place = contract.place
        return cls(kernel=contract.name, reason=reason, file=place.file, line=place.of(key))


class Loosening(NamedTuple):
    finding: Finding
    topic: str  # with the kernel, it names the same loosening at another commit
    state: str = ""  # what a reviewer saw, where there is no telling stricter from looser

    @property
    def identity(self) -> tuple[str | None, str, str]:
        return self.finding.kernel, self.topic, self.state


class Trace(Model):
    """What a measurement covered and touched. The gate needs it, and the ledger does not."""

    kernel: str
    device: Slug
    revision: str
    steady: bool = False  # every case gave the same bytes each time that it ran
    left_out: tuple[str, ...] = ()  # the labels of cases that the device can't launch
    cut_short: tuple[str, ...] = ()  # those of them that met its loop cap
    not_tried: tuple[str, ...] = ()  # whatever else was left out, each with its reason
    unguarded: tuple[str, ...] = ()  # tensors that could have no guard band
    opened: tuple[str, ...] = ()  # files; in a result file, only those outside the revision
    reference_opened: tuple[str, ...] = ()
    unopened: tuple[str, ...] = ()  # changed files that its sources could bring in, and did not
    branches: tuple[tuple[str, int], ...] = ()  # changed `#if` bodies that were compiled


class Profile(Model):
    """The errors of a kernel's worst case, reduced to what a plot needs."""

    kernel: str
    device: Slug
    case: str
    claim: str  # the measure of error
    bound: Figure
    output: str
    shape: tuple[int, ...]
    against: str  # an input's name, or "expected" where no input has the output's shape
    curve: tuple[tuple[Figure, Figure], ...]  # that value, and the worst error near it
    tiles: tuple[tuple[Figure, ...], ...]  # the worst error in each tile of the output's rows
    elements: tuple[Element, ...] = ()  # the worst few, in order


class Results(Model):
    """What `--json` writes. `publish` takes it as untrusted data."""

    version: Literal[1]
    verdict: Verdict
    base: str | None = None
    head: str | None = None
    protocol: int
    shard: str = Field("1/1", pattern=r"^[1-9][0-9]{0,3}/[1-9][0-9]{0,3}$")
    devices: tuple[Device, ...] = ()
    records: tuple[KernelRecord, ...] = ()
    compiled: dict[str, str] = Field(default_factory=dict)  # revisions of those that fit no device
    traces: tuple[Trace, ...] = ()
    base_records: tuple[KernelRecord, ...] = ()  # the head's kernels, on the base's cases
    base_traces: tuple[Trace, ...] = ()  # the gaps in `traces` that the base's kernels have too
    not_tried: tuple[Finding, ...] = ()
    loosenings: tuple[Finding, ...] = ()
    forgeries: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    errors: tuple[Problem, ...] = ()
    profiles: tuple[Profile, ...] = ()


_Stored = TypeVar("_Stored", Entry, Results)


def dumps(value: Entry | Results) -> str:
    """Strict JSON, the same bytes for the same value. Evidence that does not apply is left out."""
    data = value.model_dump(mode="json")
    for record in (*data["records"], *data.get("base_records", ())):
        record["evidence"] = {k: v for k, v in record["evidence"].items() if v is not None}
        if record["subject"] is None:
            del record["subject"]
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def loads(kind: type[_Stored], text: str, file: str) -> _Stored:
    fault: Fault = "ledger" if kind is Entry else "results"
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        if where == "version" and first["type"] != "missing":
            message = f"has a format version other than {FORMAT_VERSION}; upgrade kernel-ledger"
        else:
            cause = f"{where}: {first['msg']}" if where else first["msg"]
            remedy = "restore it, or delete it and seed again" if kind is Entry else "measure again"
            message = f"is not a readable {fault} file ({cause}); {remedy}"
        raise CheckError(message, file=file, fault=fault) from None


def read_results(path: Path) -> Results:
    try:
        if (size := path.stat().st_size) > MAX_RESULTS_BYTES:
            message = f"is {size:,} bytes long, and the limit is {MAX_RESULTS_BYTES:,}"
            raise CheckError(message, file=str(path), fault="results")
        text = path.read_text("utf-8-sig", "replace")
    except OSError as error:
        message = f"can't be read: {error.strerror}"
        raise CheckError(message, file=str(path), fault="results") from None
    return loads(Results, text, str(path))
