"""The parts of a judgement in Markdown, each of which can be shortened to fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from kernel_ledger.claims import kind_of
from kernel_ledger.core import words
from kernel_ledger.core.devices import NO_DEVICE
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.diff import ClaimChange, Row
from kernel_ledger.ledger.records import Finding, KernelRecord
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report import figures
from kernel_ledger.report.markdown_text import Section, block, code, fold, prose, table

OPEN_FAILURES = 3  # more are folded, so that the rest of the comment can still be found
OPEN_ROWS = 12
OPEN_NOT_TRIED = 8

_TITLES = {"worst": "Worst element", "case": "In the case", "smallest": "Smallest failing shape"}
_Item = TypeVar("_Item")


def listed(title: str | None, items: Sequence[_Item], line: Callable[[_Item], str]) -> Section:
    def show(count: int) -> str:
        if title is None:
            return "\n\n".join(map(line, items[:count]))
        return f"### {title}\n\n" + "\n".join(f"- {line(item)}" for item in items[:count])

    return Section(len(items), show)


def finding(one: Finding) -> str:
    return _placed(one.kernel, one.reason, one.file, one.line)


def findings(title: str, found: Sequence[Finding]) -> Section:
    return listed(title, found, finding)


def errors(judgement: Judgement) -> Section:
    def line(problem: Problem) -> str:
        return "⚠️ " + _placed(problem.kernel, problem.message, problem.file, problem.line)

    return listed("What could not be checked", judgement.results.errors, line)


def warnings(judgement: Judgement) -> Section:
    found = judgement.results.warnings

    def show(count: int) -> str:
        lines = "\n".join(f"- ⚠️ {finding(one)}" for one in found[:count])
        return fold(words.count(len(found), "warning"), lines)

    return Section(len(found), show)


def not_tried(judgement: Judgement) -> Section:
    found = judgement.results.not_tried

    def show(count: int) -> str:
        lines = [f"- {finding(one)}" for one in found[:count]]
        parts = ["### Not tried", "\n".join(lines[:OPEN_NOT_TRIED])]
        if rest := lines[OPEN_NOT_TRIED:]:
            parts.append(fold(f"{len(found) - OPEN_NOT_TRIED:,} more", "\n".join(rest)))
        return "\n\n".join(parts)

    return Section(len(found), show)


def failures(judgement: Judgement) -> Section:
    grouped: dict[tuple[str, str], list[KernelRecord]] = {}
    for record in judgement.failures:
        grouped.setdefault((record.kernel, record.device), []).append(record)
    groups = list(grouped.values())

    def show(count: int) -> str:
        parts = [_failing_kernel(records) for records in groups[:count]]
        if rest := parts[OPEN_FAILURES:]:
            more = f"{len(groups) - OPEN_FAILURES:,} more that fail"
            parts[OPEN_FAILURES:] = [fold(more, "\n\n".join(rest))]
        return "\n\n".join(parts)

    return Section(len(groups), show)


def claim_changes(judgement: Judgement) -> Section:
    changes = judgement.claim_changes

    def cells(change: ClaimChange) -> list[str]:
        def bound(value: float | None) -> str:
            if value is None:
                return "not claimed"
            return "claimed" if kind_of(change.label).counts_faults else words.number(value, 6)

        return [code(change.kernel), code(change.label), bound(change.before), bound(change.after)]

    def show(count: int) -> str:
        rows = [cells(change) for change in changes[:count]]
        return "### Claim changes\n\n" + table(["Kernel", "Claim", "Before", "After"], rows)

    return Section(len(changes), show)


def drivers(judgement: Judgement, *, unchanged_too: bool = False) -> Section:
    lines = []
    for change in judgement.driver_changes:
        old, new = change.before, change.after
        pairs = (("driver", old.driver, new.driver), ("compiler", old.compiler, new.compiler))
        lines += [
            f"{code(new.slug)}: {what} {code(was or 'unknown')} → {code(now or 'unknown')}"
            for what, was, now in pairs
            if was != now
        ]
    changed = {change.after.slug for change in judgement.driver_changes}
    if unchanged_too:
        others = [device for device in judgement.results.devices if device.slug not in changed]
        lines += [f"{code(d.slug)}: driver {code(d.driver or 'unknown')}" for d in others]
    return listed("Drivers" if unchanged_too else "Driver changes", lines, str)


def ledger_diff(judgement: Judgement) -> tuple[Section, Section]:
    """The records that changed, worst first; and, folded away, those that did not."""
    several = len({row.after.device for row in judgement.rows}) > 1
    changed = [row for row in judgement.rows if _notable(row)]
    steady = [row for row in judgement.rows if not _notable(row)]

    def show_changed(count: int) -> str:
        parts = ["### Ledger diff", _rows(changed[: min(count, OPEN_ROWS)], several)]
        if rest := changed[OPEN_ROWS:count]:
            parts.append(fold(f"{len(changed) - OPEN_ROWS:,} more changed", _rows(rest, several)))
        return "\n\n".join(parts)

    def show_steady(count: int) -> str:
        summary = words.count(len(steady), "other record" if changed else "record")
        return fold(summary, _rows(steady[:count], several))

    return Section(len(changed), show_changed), Section(len(steady), show_steady)


def footer(judgement: Judgement, commit: str, run_url: str | None) -> str:
    slugs = sorted({row.after.device for row in judgement.rows} - {NO_DEVICE})
    parts = [f"kernel-ledger at {code(commit[:7])}"]
    if slugs:
        parts[0] += f" on {', '.join(map(code, slugs[:8]))}{', …' if slugs[8:] else ''}"
    if judgement.skipped:
        parts.append(f"{words.count(judgement.skipped, 'kernel')} unchanged, and not measured")
    if run_url and judgement.failures:
        parts.append(f"[HTML report and failing tensors]({run_url}#artifacts)")
    elif run_url:
        parts.append(f"[log]({run_url})")
    return f"<sub>{' · '.join(parts)}</sub>"


def _placed(kernel: str | None, text: str, file: str | None, line: int | None) -> str:
    place = file and file not in text and code(f"{file}:{line}" if line else file)
    if kernel:
        return f"{code(kernel)}: {prose(text)}" + (f" ({place})" if place else "")
    return f"{place}: {prose(text)}" if place else prose(text)


def _failing_kernel(records: Sequence[KernelRecord]) -> str:
    # A crash explains the rest, and a miss on ordinary inputs is plainer than one under stress.
    first, *others = sorted(records, key=lambda r: (not r.kind.vital, _is_implicit_bound(r)))
    device = "" if first.device == NO_DEVICE else f" on {code(first.device)}"
    parts = [f"### {code(first.kernel)}{device}", _miss(first)]
    if others:
        more = f"It also misses {words.count(len(others), 'other claim')}"
        parts.append(fold(more, "\n\n".join(map(_miss, others[:8]))))
    return "\n\n".join(parts)


def _miss(record: KernelRecord) -> str:
    lines, blocks = [], []
    for title, text in figures.story(record):
        if title == "replay":
            blocks += ["Replay it with:", block(text, "sh", 400)]
        elif "\n" in text:
            blocks.append(block(text))
        else:
            shown = (
                code(text, 300) if title in ("where", "worst", "case", "smallest") else prose(text)
            )
            lines.append(f"- {_TITLES.get(title, title.capitalize())}: {shown}")
    parts = [f"**{prose(figures.headline(record))}**", "\n".join(lines), *blocks]
    return "\n\n".join(filter(None, parts))


def _notable(row: Row) -> bool:
    after = row.after
    if after.result != "pass":
        return after.measured is not None or after.kind.vital  # the rest follows from those
    if row.before and row.before.result != "pass":
        return True
    # That a kernel runs, or is far from the bound under stress, is no news.
    expected = after.kind.counts_faults or (_is_implicit_bound(after) and (row.share or 0) < 0.5)
    return row.changed and not expected


def _is_implicit_bound(record: KernelRecord) -> bool:
    return not (record.kind.keys or record.kind.counts_faults)


def _rows(rows: Sequence[Row], with_device: bool) -> str:
    def cells(row: Row) -> list[str]:
        after, mark = row.after, {"fail": "❌", "waived": "waived", "pass": ""}[row.after.result]
        before = figures.measured(row.before) if row.before else "–"
        return [
            code(after.kernel),
            *[code(after.device)] * with_device,
            f"{code(after.label)} {prose(figures.bound(after))}",
            before + (" (stale)" if row.before and row.stale else ""),
            figures.measured(after) if after.result == "pass" else f"**{figures.measured(after)}**",
            f"{mark} {figures.used(after).replace('<', '&lt;')}".strip(),
        ]

    headers = ["Kernel", *["Device"] * with_device, "Claim", "Before", "After", "Claim used"]
    return table(headers, [cells(row) for row in rows])
