"""A verdict for the terminal, as lines of toned text. The verdict comes last, where the eye is."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from kernel_ledger.core.devices import NO_DEVICE
from kernel_ledger.core.problems import Problem
from kernel_ledger.core.words import count
from kernel_ledger.ledger.diff import Row
from kernel_ledger.ledger.records import Finding, KernelRecord
from kernel_ledger.ledger.verdict import Judgement, Measurement
from kernel_ledger.report import figures

Tone = Literal["bold", "dim", "good", "bad", "warn"]


class Span(NamedTuple):
    text: str
    tone: Tone | None = None


Line = list[Span]

# Control characters drive a terminal, and `::x::` or `##[x]` drive a CI runner. C++ keeps its `::`.
_COMMANDS = r"error|warning|notice|debug|echo|(?:end)?group|(?:add|set|save|stop|remove)-\w+"
_ACTIVE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
    rf"|(?<![\w>]):(?=:)|:(?=:(?:{_COMMANDS})\b)|#(?=#\[)",
    re.IGNORECASE,
)
_MOST_NOT_TRIED = 8
_MARKS = {"pass": Span("✓", "good"), "fail": Span("✗", "bad"), "waived": Span("!", "warn")}
_AT_FAULT = {
    "contract": "contract",
    "ledger": "ledger",
    "results": "results",
    "runner": "runner",
    "coverage": "runner",
}


def plain(text: str) -> str:
    """Anyone's text, made inert."""
    return _ACTIVE.sub(lambda found: f"{found[0]} " if found[0] in ":#" else "?", text)


def span(text: str, tone: Tone | None = None) -> Span:
    return Span(plain(text), tone)


def line(*parts: str | Span) -> Line:
    return [part if isinstance(part, Span) else span(part) for part in parts]


def table(rows: Sequence[Sequence[str | Span]], indent: int = 0) -> Iterator[Line]:
    """Aligned columns. A cell of the last column may hold several lines."""
    cells = [line(*row) for row in rows]
    columns = max(map(len, cells), default=0)
    widths = [
        max((len(row[i].text) for row in cells if i < len(row) - 1), default=0)
        for i in range(columns)
    ]
    for *front, last in cells:
        padded = [
            Span(cell.text.ljust(width + 2), cell.tone)
            for cell, width in zip(front, widths, strict=False)
        ]
        margin = "\n" + " " * (indent + sum(len(cell.text) for cell in padded))
        yield [Span(" " * indent), *padded, Span(last.text.replace("\n", margin), last.tone)]


def judgement(judged: Judgement) -> Iterator[Line]:
    results = judged.results
    by_device: dict[str, dict[str, list[Row]]] = {}
    for row in judged.rows:
        by_device.setdefault(row.after.device, {}).setdefault(row.after.kernel, []).append(row)
    drivers = {device.slug: device.driver for device in results.devices}
    for device, kernels in sorted(by_device.items()):
        title = "With no device" if device == NO_DEVICE else device
        yield line(span(title, "bold"), span(f"  {drivers.get(device, '')}", "dim"))
        yield from table(list(_summary(kernels)), indent=2)
        yield line()
    for change in judged.driver_changes:
        yield line(span("changed", "warn"), f"  {figures.driver(change)}")

    yield from _failures(judged.failures)
    yield from findings("warning", "warn", results.warnings)
    yield from _not_tried(results.not_tried)
    yield from findings("needs approval", "warn", results.loosenings)
    yield from findings("forged entry", "bad", results.forgeries)
    yield from problems(results.errors)
    yield _verdict(judged)


def lint(found: Measurement, kernels: int) -> Iterator[Line]:
    yield from _failures(found.records)
    yield from findings("warning", "warn", found.warnings)
    yield from problems(found.problems)
    if faults := len(found.records) + len(found.problems):
        yield line(span(count(faults, "error"), "bad"))
    else:
        yield line(span("OK", "good"), f"  {count(kernels, 'contract')}")


def seeded(files: Mapping[str, str | None]) -> Iterator[Line]:
    deleted = [path for path, text in files.items() if text is None]
    yield from (line(span(f"deleted {path}", "dim")) for path in deleted)
    summary = f"{count(len(files) - len(deleted), 'file')} written, {len(deleted)} deleted"
    yield line("Ledger: ", summary if files else "unchanged")


def findings(title: str, tone: Tone, found: Sequence[Finding]) -> Iterator[Line]:
    places = [Problem(kernel=f.kernel, file=f.file, line=f.line, message=f.reason) for f in found]
    yield from table([[span(title, tone), str(place)] for place in places])
    if found:
        yield line()


def _not_tried(found: Sequence[Finding]) -> Iterator[Line]:
    rest = len(found) - _MOST_NOT_TRIED
    more = [Finding(reason=f"and {rest:,} more, which `--json` lists")] if rest > 1 else []
    return findings("not tried", "warn", [*found[:_MOST_NOT_TRIED], *more] if more else found)


def problems(found: Sequence[Problem]) -> Iterator[Line]:
    # A missing device is one error, however many kernels it stops.
    alike: dict[object, list[Problem]] = {}
    for problem in found:
        alike.setdefault(
            problem.message if problem.fault in ("runner", "coverage") else problem, []
        ).append(problem)
    for first, *others in alike.values():
        names = ", ".join(problem.kernel or "" for problem in others[:5]) + (
            ", …" if others[5:] else ""
        )
        more = f"\nthe same for {count(len(others), 'more kernel')}: {names}" if others else ""
        yield from table([[span(f"{_AT_FAULT[first.fault]} error", "bad"), f"{first}{more}"]])
    if found:
        yield line()


def _summary(kernels: Mapping[str, Sequence[Row]]) -> Iterator[list[str | Span]]:
    """For each kernel its misses, and its numeric claims. One kernel alone shows them all."""
    yield [
        span(title, "dim")
        for title in ("", "kernel", "claim", "measured", "bound", "used", "ledger")
    ]
    for name, rows in sorted(kernels.items()):
        telling = [
            row for row in rows if row.after.result != "pass" and row.after.measured is not None
        ]
        bounded = [row for row in rows if row.after.kind.keys and not row.after.kind.counts_faults]
        moved = [row for row in bounded if row.before and row.changed]
        shown = rows if len(kernels) == 1 else telling or moved or (bounded or rows)[:1]
        for index, row in enumerate(shown):
            record = row.after
            cells = (
                record.label,
                figures.measured(record),
                figures.bound(record),
                figures.used(record),
            )
            yield [_MARKS[record.result], "" if index else name, *cells, span(_before(row), "dim")]


def _before(row: Row) -> str:
    if row.before is None:
        return "new"
    was = f"was {figures.measured(row.before)}" if row.changed else "same"
    return f"{was} (stale)" if row.stale else was


def _failures(records: Sequence[KernelRecord]) -> Iterator[Line]:
    """Claims that fail on the same element are one story."""
    stories: dict[object, list[KernelRecord]] = {}
    for record in sorted(records, key=lambda record: record.kernel):
        stories.setdefault((record.kernel, record.device, *figures.story(record)), []).append(
            record
        )
    for told in stories.values():
        for record in told:
            yield line(
                _MARKS["fail"], " ", span(record.kernel, "bold"), f": {figures.headline(record)}"
            )
        yield from table(
            [[span(title, "dim"), text] for title, text in figures.story(told[0])], indent=4
        )
        yield line()


def _verdict(judged: Judgement) -> Line:
    results, measured = judged.results, {record.kernel for record in judged.results.records}
    if judged.verdict == "refused":
        names = {r.kernel for r in judged.failures} | {f.kernel for f in results.forgeries}
        cause = "mend the kernel" if judged.failures else "an edited ledger entry is not true"
        return line(
            span("REFUSED", "bad"), f"  {len(names)} of {count(len(measured), 'kernel')}; {cause}"
        )
    if judged.verdict == "error":
        return line(
            span("ERROR", "bad"), f"  {count(len(results.errors), 'thing')} could not be checked"
        )
    if judged.verdict == "needs_approval":
        what = count(len(results.loosenings), "loosening")
        return line(
            span("NEEDS APPROVAL", "warn"), f"  {what}; a maintainer must review the change"
        )
    but = f"; {count(len(results.not_tried), 'thing')} not tried" if results.not_tried else ""
    if not (results.records or judged.kernels):
        return line(span("PASS", "good"), f"  no kernel to measure{but}")
    launched = {record.kernel for record in results.records if record.device != NO_DEVICE}
    return line(
        span("PASS", "good"),
        f"  {count(len(launched), 'kernel')} measured, within every claim{but}",
    )
