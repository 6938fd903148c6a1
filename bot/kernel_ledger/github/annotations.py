"""A verdict's findings, pinned to lines of the contracts and kernels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from kernel_ledger.ledger.plan import Snapshot
from kernel_ledger.report import figures
from kernel_ledger.report.markdown import Outcome

Level = Literal["failure", "warning"]

_MAX_TITLE = 255
_MAX_MESSAGE = 2000
_MAX_LINE = 2**31 - 1


@dataclass(frozen=True)
class Annotation:
    level: Level
    file: str
    line: int
    title: str
    message: str


def annotate(outcome: Outcome, head: Snapshot) -> list[Annotation]:
    """Result files may name any path, so only files of the head are kept."""
    files = set(head.tree.files())
    return [
        Annotation(level, file, min(max(line or 1, 1), _MAX_LINE), title[:_MAX_TITLE], text)
        for level, file, line, title, message in _candidates(outcome, head, files)
        if file in files and (text := message[:_MAX_MESSAGE])
    ]


def _candidates(
    outcome: Outcome, head: Snapshot, files: set[str]
) -> Iterator[tuple[Level, str | None, int | None, str, str]]:
    results = outcome.judgement.results
    for record in outcome.judgement.failures:
        place, evidence = head.contracts[record.kernel].place, record.evidence
        file, line = evidence.file, evidence.line
        if file not in files:
            file, line = place.file, place.of(record.claim)
        story = [f"{title}: {text}" for title, text in figures.story(record)]
        message = "\n".join([f"On {record.device}:", *story])
        yield "failure", file, line, f"{record.kernel}: {figures.headline(record)}", message
    for one in results.forgeries:
        yield "failure", one.file, one.line, f"{one.kernel}: the entry is belied", one.reason
    for error in results.errors:
        title = f"{error.kernel or 'This file'} could not be checked"
        yield "failure", error.file, error.line, title, error.message
    for one in outcome.awaited:
        yield "warning", one.file, one.line, f"{one.kernel or 'This'} needs approval", one.reason
