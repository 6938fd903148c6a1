"""A draft from start to end: read the source, find its launch, measure it, and propose claims."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kernel_ledger.contracts.reading import NAME
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.draft.claims import ANY_CLAIM, Claims
from kernel_ledger.draft.document import Keys, render
from kernel_ledger.draft.readings import Reading, readings
from kernel_ledger.draft.runner import DraftRunner, contract_file
from kernel_ledger.draft.search import Unmeasurable, find_launch
from kernel_ledger.draft.source import read_source
from kernel_ledger.engine.job import Options, Progress
from kernel_ledger.engine.pool import Session
from kernel_ledger.ledger.plan import Snapshot
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.ops.catalogue import CATALOGUE

_ADVICE = "Drafted by `kernel-ledger init`. Check each guess against the code that launches it."
_UNTRIED = "There was no device, so the launch was not tried and the claims were not measured."


@dataclass(frozen=True)
class Request:
    source: Path
    op: str
    entry: str | None = None
    name: str | None = None
    options: Options = Options()  # noqa: RUF009  (it is frozen)


@dataclass(frozen=True)
class Draft:
    name: str
    text: str
    state: Literal["passes", "fails", "unmeasured"]
    standing: str  # the same, in a sentence
    failure: Judgement | None = None

    @property
    def file(self) -> str:
        return contract_file(self.name)


def draft(root: Path, head: Snapshot, request: Request, progress: Progress | None = None) -> Draft:
    """Nothing is written."""
    if (op := CATALOGUE.get(request.op)) is None:
        raise CheckError(f"--op: {unknown('op', request.op, CATALOGUE)}")
    if "out" not in op.outputs or any(
        not one.optional for k, one in op.outputs.items() if k != "out"
    ):
        remedy = f"start from the contract that `kernel-ledger ops {op.name}` shows"
        raise CheckError(f"--op: {op.name} has several outputs, and init drafts for one; {remedy}")
    source = read_source(DiskTree(root), _from_the_root(root, request.source), op, request.entry)
    name = source.name if request.name is None else request.name
    _check_name(root, head, name)
    candidates = readings(source, op)
    with closing(Session()) as session:
        runner = DraftRunner(root, name, request.options, session, progress)
        try:
            return _measured(runner, candidates)
        except Unmeasurable as reason:
            if request.options.device:
                raise CheckError(str(reason), fault="runner") from None
            keys = candidates[0].launched(candidates[0].likeliest)
            text = render(name, {**keys, **_claims(runner, keys).usual}, [_ADVICE, _UNTRIED])
            return Draft(name, text, "unmeasured", f"It was not measured: {reason}")


def _measured(runner: DraftRunner, candidates: list[Reading]) -> Draft:
    found, name = find_launch(runner, candidates), runner.name
    claims = _claims(runner, found.keys)
    if found.works:
        first = runner.measure({**found.keys, **claims.tightest})
        if not first.results.errors and (proposed := claims.proposed(first.results.records)):
            # Of the claims that every kernel makes, one with a bound may follow the stated ones.
            keys = {**found.keys, **proposed}
            missed = [one.kind for one in first.failures if not one.kind.keys]
            if not any(kind.counts_faults for kind in missed) and (
                not missed or runner.measure(keys).verdict == "pass"
            ):
                return _passing(name, keys, first)

    keys = {**found.keys, **claims.usual}
    judgement = runner.measure(keys)
    for problem in (one for one in judgement.results.errors if one.fault != "contract"):
        raise CheckError(problem.message, kernel=name, fault=problem.fault)
    if judgement.verdict == "pass":
        return _passing(name, keys, judgement)
    standing = "The kernel fails the op's usual claims."
    if not found.works:
        standing = "The kernel fails under every launch that was tried; this one came closest."
    return Draft(name, render(name, keys, [_ADVICE]), "fails", standing, judgement)


def _passing(name: str, keys: Keys, judgement: Judgement) -> Draft:
    device = judgement.results.devices[0].slug
    text = render(name, keys, [_ADVICE, f"Measured on {device}."])
    return Draft(name, text, "passes", f"It passes on {device}.")


def _claims(runner: DraftRunner, keys: Keys) -> Claims:
    return Claims(runner.contract({**keys, **ANY_CLAIM}))


def _from_the_root(root: Path, source: Path) -> str:
    file = Path(os.path.realpath(source))
    if not file.is_relative_to(root):
        message = f"is outside the repository at {root}; copy it in, or run init there"
        raise CheckError(message, file=str(source))
    return file.relative_to(root).as_posix()


def _check_name(root: Path, head: Snapshot, name: str) -> None:
    if not NAME.fullmatch(name):
        raise CheckError("--name: a kernel's name holds only a-z, 0-9 and _, 120 at most")
    places = {problem.kernel: problem.file for problem in head.read.problems}
    places |= {kernel: contract.place.file for kernel, contract in head.contracts.items()}
    if name in places:
        raise CheckError(f"already has a kernel {name}; give another --name", file=places[name])
    if os.path.lexists(root / contract_file(name)):
        raise CheckError("exists already; give another --name", file=contract_file(name))
