"""How every report words a figure, a bound and a failure. All of it is plain, unescaped text."""

from __future__ import annotations

import math

from kernel_ledger.core.words import count, number
from kernel_ledger.ledger.diff import DriverChange, share
from kernel_ledger.ledger.records import Element, Record

__all__ = ["bound", "count", "driver", "element", "headline", "measured", "number", "story", "used"]


def measured(record: Record) -> str:
    return "not measured" if record.measured is None else record.kind.worded_figure(record)


def bound(record: Record) -> str:
    return record.kind.worded_bound(record)


def used(record: Record) -> str:
    """The share of its claim that a record uses."""
    part = share(record)
    if part is None or record.kind.counts_faults:
        return ""
    if part == math.inf:
        return "∞"
    if 0 < part < 0.01:
        return "<1%"
    return f"{part:.0%}" if part < 10 else f"{number(part)}×"


def element(worst: Element) -> str:
    """`out[2, 64] = NaN, expected 0.5, where x = 100`."""
    place = f"{worst.output}[{', '.join(map(str, worst.index))}]" if worst.index else worst.output
    inputs = ", ".join(f"{name} = {number(value, 9)}" for name, value in worst.inputs.items())
    text = f"{place} = {number(worst.got, 9)}, expected {number(worst.expected, 9)}"
    return f"{text}, where {inputs}" if inputs else text


def headline(record: Record) -> str:
    """A miss in a few words."""
    if record.measured is None:
        return f"{record.label} was not measured"
    return record.kind.worded_miss(record)


def story(record: Record) -> list[tuple[str, str]]:
    """What the evidence says of a miss, as titled lines. The last one replays it."""
    evidence, worst = record.evidence, record.evidence.worst
    place = evidence.file and f"{evidence.file}:{evidence.line or 1}"
    lines = [
        ("what", evidence.detail),
        ("where", place),
        ("worst", worst and element(worst)),
        ("case", worst and worst.case.replace(",", " ")),
        ("inputs", evidence.family),
        ("smallest", evidence.smallest),
        ("pattern", evidence.pattern),
        ("device", evidence.caveat),
        ("waived", evidence.waived),
        ("replay", evidence.replay),
    ]
    return [(title, text) for title, text in lines if isinstance(text, str) and text]


def driver(change: DriverChange) -> str:
    old, new = change.before, change.after
    pairs = (("driver", old.driver, new.driver), ("compiler", old.compiler, new.compiler))
    changed = [
        f"{what} {was or 'unknown'} → {now or 'unknown'}" for what, was, now in pairs if was != now
    ]
    return f"{new.slug}: {'; '.join(changed)}"
