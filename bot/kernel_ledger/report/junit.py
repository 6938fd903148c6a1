"""A verdict as JUnit XML. It is green only where the verdict is a pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.records import KernelRecord, Results
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report import figures
from kernel_ledger.report.markup import Markup, tag

_GATE = "kernel-ledger"  # the suite of whatever belongs to no device


@dataclass(frozen=True)
class _Test:
    suite: str
    kernel: str | None
    name: str
    outcome: Literal["failure", "error", "skipped"] | None
    message: str
    detail: str = ""


def render_junit(judgement: Judgement) -> str:
    results = judgement.results
    tests = [*map(_record, results.records), *_findings(results)]
    # The verdict is a test too, so that a run with nothing to measure is not an empty file.
    passed = judgement.verdict == "pass"
    if not (tests if passed else any(test.outcome in ("failure", "error") for test in tests)):
        outcome: Literal["failure"] | None = None if passed else "failure"
        tests.append(_Test(_GATE, None, "verdict", outcome, judgement.verdict))
    suites: dict[str, list[_Test]] = {}
    for test in tests:
        suites.setdefault(test.suite, []).append(test)
    written = [
        tag("testsuite", "\n", [(_case(test), "\n") for test in some], name=name, **_counts(some))
        for name, some in suites.items()
    ]
    root = tag("testsuites", written, name=_GATE, **_counts(tests))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{root}\n'


def _record(record: KernelRecord) -> _Test:
    names = record.device, record.kernel, record.label
    if record.result == "pass":
        return _Test(*names, None, f"{figures.measured(record)} {figures.bound(record)}".strip())
    story = "\n".join(f"{title}: {text}" for title, text in figures.story(record))
    if record.result == "waived":
        return _Test(*names, "skipped", f"waived: {figures.headline(record)}", story)
    return _Test(*names, "failure", figures.headline(record), story)


def _findings(results: Results) -> Iterator[_Test]:
    """Numbered, since readers merge the tests of one name."""
    for index, problem in enumerate(results.errors, 1):
        yield _Test(_GATE, problem.kernel, f"error {index}", "error", str(problem))
    for title, found in ("forged entry", results.forgeries), ("needs approval", results.loosenings):
        for index, one in enumerate(found, 1):
            placed = Problem(kernel=one.kernel, file=one.file, line=one.line, message=one.reason)
            yield _Test(_GATE, one.kernel, f"{title} {index}", "failure", str(placed))
    for kernel in results.compiled:
        yield _Test(_GATE, kernel, "measured", "skipped", "only compiled, since no device fits")


def _case(test: _Test) -> Markup:
    if test.outcome:
        body = tag(test.outcome, test.detail or test.message, message=test.message.split("\n")[0])
    else:
        body = tag("system-out", test.message)
    return tag("testcase", body, classname=test.kernel or _GATE, name=test.name)


def _counts(tests: Sequence[_Test]) -> dict[str, int]:
    outcomes = [test.outcome for test in tests]
    return {
        "tests": len(tests),
        "failures": outcomes.count("failure"),
        "errors": outcomes.count("error"),
        "skipped": outcomes.count("skipped"),
    }
