"""What `status`, `diff` and `devices` print."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from kernel_ledger.core.devices import Device
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger import diff
from kernel_ledger.ledger.records import FORMAT_VERSION, KernelRecord, Record, Results
from kernel_ledger.ledger.standing import Standing
from kernel_ledger.report import figures
from kernel_ledger.report.text import Line, Span, Tone, line, problems, span, table

_STATES: dict[str, Tone] = {
    "failing": "bad",
    "stale": "warn",
    "waived": "warn",
    "unmeasured": "warn",
    "audited": "good",
    "audited, preferred": "good",
}


def status(
    found: Sequence[Standing], sources: Sequence[str], errors: Sequence[Problem]
) -> Iterator[Line]:
    by_device: dict[str, dict[str, list[str]]] = {}
    for one in found:
        state = "audited, preferred" if one.preferred else one.state
        by_device.setdefault(one.device or "On no device", {}).setdefault(state, []).append(
            one.kernel
        )
    for device, states in sorted(by_device.items()):
        yield line(span(device, "bold"))
        shown = [(state, tone) for state, tone in _STATES.items() if state in states]
        yield from table(
            [[span(f"{len(states[s]):3} {s}", tone), _wrapped(states[s])] for s, tone in shown]
        )
        yield line()
    if sources:
        yield line(span("Sources with no contract", "bold"))
        yield from (line(f"  {path}") for path in sources)
        yield line()
    yield from problems(errors)
    if any(one.state in ("stale", "unmeasured") for one in found):
        yield line(span("`kernel-ledger seed` measures kernels and writes their entries.", "dim"))
    elif not (found or errors):
        yield line("No contracts; draft one with `kernel-ledger init SOURCE --op OP`.")


def status_json(
    found: Sequence[Standing], sources: Sequence[str], errors: Sequence[Problem]
) -> str:
    report = {
        "version": FORMAT_VERSION,
        "kernels": [{**asdict(one), "audited": one.audited} for one in found],
        "uncontracted": sources,
        "errors": [error.model_dump() for error in errors],
    }
    return json.dumps(report, indent=2)


def difference(first: Results, second: Results) -> Iterator[Line]:
    def cell(record: Record | None) -> Span:
        if record is None:
            return span("absent", "dim")
        missed = record.result != "pass"
        return span(
            f"{figures.measured(record)}{f' ({record.result})' * missed}", "bad" if missed else None
        )

    for title, results in (("A", first), ("B", second)):
        devices = "; ".join(f"{device.slug} ({device.driver})" for device in results.devices)
        yield line(span(title, "bold"), f"  {results.verdict}  ", span(devices, "dim"))
    yield from (
        line(figures.driver(change))
        for change in diff.driver_changes(first.devices, second.devices)
    )
    yield line()

    rows, gone = diff.between(first, second)
    changed: list[tuple[KernelRecord, Record | None, Record | None, bool]]
    changed = [(row.after, row.before, row.after, row.stale) for row in rows if row.changed]
    changed += [(record, record, None, False) for record in gone]
    if changed:
        body: list[list[str | Span]] = [
            [
                one.kernel,
                one.label,
                cell(a),
                cell(b),
                figures.bound(one),
                span(one.device + " (another revision)" * stale, "dim"),
            ]
            for one, a, b, stale in changed
        ]
        yield from table(
            [
                [span(title, "dim") for title in ("kernel", "claim", "A", "B", "bound", "device")],
                *body,
            ]
        )
        yield line()
    same = len(rows) + len(gone) - len(changed)
    yield line(f"{figures.count(len(changed), 'record')} changed, {same} the same")


def devices(platform: str, found: Sequence[Device]) -> Iterator[Line]:
    yield line(span(platform, "bold"))
    for device in found:
        facts = [
            device.name,
            device.driver,
            device.compiler,
            device.cc and f"cc {device.cc}",
            device.software and "software",
        ]
        yield line(
            "  ",
            span(device.slug, "good"),
            span("  " + "; ".join(str(f) for f in facts if f), "dim"),
        )


def no_device(platform: str, reason: str) -> Iterator[Line]:
    yield line(span(platform, "bold"))
    yield from table([[span("missing", "warn"), reason]], indent=2)


def _wrapped(names: Sequence[str]) -> str:
    return textwrap.fill("  ".join(names), 76)
