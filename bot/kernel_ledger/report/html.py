"""A verdict as one page that needs no script and no network. html.jinja lays it out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from kernel_ledger.core.devices import NO_DEVICE
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.diff import ClaimChange, Row
from kernel_ledger.ledger.records import Finding, KernelRecord, Profile
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report import figures
from kernel_ledger.report.markdown import Outcome, headline
from kernel_ledger.report.markup import printable


@dataclass(frozen=True)
class _Card:
    """One kernel on one device."""

    rows: Sequence[Row]
    misses: Sequence[KernelRecord]  # the failures, then what is waived
    profiles: Sequence[Profile]

    @property
    def failing(self) -> bool:
        return self.rows[0].after.result == "fail"

    @property
    def lead(self) -> Row:
        """What speaks for the card while it is folded."""
        records = [row.after for row in self.rows]
        return Row([*self.misses, *filter(figures.bound, records), *records][0])

    @property
    def stories(self) -> dict[tuple[tuple[str, str], ...], list[KernelRecord]]:
        """Claims that fail on the same element are one story."""
        stories: dict[tuple[tuple[str, str], ...], list[KernelRecord]] = {}
        for record in self.misses:
            stories.setdefault(tuple(figures.story(record)), []).append(record)
        return stories


def render_html(judgement: Judgement) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "claim_change": _claim_change,
        "driver_change": figures.driver,
        "split_at_code": _split_at_code,
        "svgs": _svgs,
    }
    page = environment.get_template("html.jinja").render(
        title=headline(Outcome(judgement, commit="")),
        judgement=judgement,
        results=judgement.results,
        cards=_cards(judgement),
        several_devices=len({row.after.device for row in judgement.rows} - {NO_DEVICE}) > 1,
        figures=figures,
    )
    return printable(page)


def _cards(judgement: Judgement) -> list[_Card]:
    """The rows come worst first, and so do the cards."""
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in judgement.rows:
        grouped.setdefault((row.after.kernel, row.after.device), []).append(row)
    failures, cards = judgement.failures, []
    for key, rows in grouped.items():
        misses = [record for record in failures if (record.kernel, record.device) == key]
        misses += [row.after for row in rows if row.after.result == "waived"]
        profiles = [p for p in judgement.results.profiles if (p.kernel, p.device) == key]
        cards.append(_Card(rows, misses, profiles))
    return cards


def _claim_change(change: ClaimChange) -> str:
    before, after = (
        "not claimed" if bound is None else figures.number(bound, 6)
        for bound in (change.before, change.after)
    )
    return f"{change.kernel}: {change.label}, {before} → {after}"


def _split_at_code(item: Problem | Finding | str) -> list[str]:
    """Prose and code by turns: messages put a contract's keys and commands between backticks."""
    if isinstance(item, Finding):
        item = Problem(kernel=item.kernel, file=item.file, line=item.line, message=item.reason)
    return re.split(r"`([^`\n]+)`", str(item))


def _svgs(profile: Profile) -> list[str]:
    from kernel_ledger.report.plot import svgs  # a page with no chart does not wait for matplotlib

    return svgs(profile)
