"""A verdict as one page that needs no script and no network."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from kernel_ledger.core.devices import NO_DEVICE
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.diff import Row
from kernel_ledger.ledger.records import Finding, KernelRecord, Profile
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report import figures, html_charts
from kernel_ledger.report.figures import count
from kernel_ledger.report.markdown import Outcome, headline
from kernel_ledger.report.markup import Content, Markup, tag

OPEN_KERNELS = 3  # more are folded, so that the page opens as a list

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_MARKS = {"pass": "✓", "fail": "✗", "waived": "!"}
_TONES = {"pass": "pass", "refused": "fail", "error": "fail", "needs_approval": "waived"}
_TITLES = {"worst": "worst element", "smallest": "smallest shape"}
_VERBATIM = ("where", "worst", "case", "smallest", "replay")


def render_html(judgement: Judgement) -> str:
    results, title = judgement.results, headline(Outcome(judgement, commit=""))
    style = Markup(files(__package__).joinpath("html.css").read_text("utf-8"))
    body = tag(
        "main",
        tag("header", tag("h1", title), _facts(judgement), class_=_TONES[judgement.verdict]),
        _listed("What could not be checked", "fail", results.errors),
        _listed("Ledger entries that the measurement belies", "fail", results.forgeries),
        _listed("Loosenings, which need approval", "waived", results.loosenings),
        _kernels(judgement),
        _claim_changes(judgement),
        _listed("Driver changes", "waived", [figures.driver(c) for c in judgement.driver_changes]),
        _listed("Warnings", "waived", results.warnings),
        _listed("Only compiled, since no device fits", "waived", sorted(results.compiled)),
    )
    head = tag("head", _HEAD, tag("title", f"{title} · kernel-ledger"), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"


def _facts(judgement: Judgement) -> Iterator[Markup]:
    results = judgement.results
    measured = {record.kernel for record in results.records}
    facts = [
        f"{count(len(measured), 'kernel')} measured",
        judgement.skipped and f"{judgement.skipped:,} not selected",
        results.head and f"at {results.head[:7]}",
        results.base and f"against {results.base[:7]}",
        results.shard != "1/1" and f"shard {results.shard}",
    ]
    yield tag("p", " · ".join(fact for fact in facts if isinstance(fact, str)))
    for device in results.devices:
        yield tag("p", tag("code", device.slug), " ", device.driver)


def _listed(title: str, tone: str, items: Sequence[Problem | Finding | str]) -> Markup | None:
    def text(item: Problem | Finding | str) -> str:
        if isinstance(item, Finding):
            item = Problem(kernel=item.kernel, file=item.file, line=item.line, message=item.reason)
        return str(item)

    if not items:
        return None
    return tag(
        "section",
        tag("h2", title),
        tag("ul", [tag("li", _prose(text(i))) for i in items], class_=tone),
    )


def _prose(text: str) -> list[str]:
    """Messages put a contract's keys and commands between backticks."""
    parts = re.split(r"`([^`\n]+)`", text)
    return [tag("code", part) if index % 2 else part for index, part in enumerate(parts)]


def _claim_changes(judgement: Judgement) -> Markup | None:
    def bound(value: float | None) -> str:
        return "not claimed" if value is None else figures.number(value, 6)

    changes = judgement.claim_changes
    lines = [f"{c.kernel}: {c.label}, {bound(c.before)} → {bound(c.after)}" for c in changes]
    return _listed("Claim changes", "waived", lines)


def _kernels(judgement: Judgement) -> Iterator[Markup]:
    """The rows come worst first, and so do the kernels."""
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in judgement.rows:
        grouped.setdefault((row.after.kernel, row.after.device), []).append(row)
    several = len({device for _, device in grouped} - {NO_DEVICE}) > 1
    failures = judgement.failures
    sections: dict[str, list[Markup]] = {}
    for key, rows in grouped.items():
        told = [r for r in failures if (r.kernel, r.device) == key]
        told += [row.after for row in rows if row.after.result == "waived"]
        profiles = [p for p in judgement.results.profiles if (p.kernel, p.device) == key]
        failing = rows[0].after.result == "fail"
        cards = sections.setdefault("Failing" if failing else "Passing", [])
        opened = len(cards) < OPEN_KERNELS if failing else len(grouped) <= OPEN_KERNELS
        cards.append(
            tag(
                "details",
                _summary(rows, told, several),
                tag("div", _stories(told), map(_profile, profiles), _claims(rows)),
                open="" if opened else None,
            )
        )
    for title, cards in sections.items():
        yield tag("section", tag("h2", f"{title} ", tag("small", f"{len(cards):,}")), cards)


def _summary(rows: Sequence[Row], told: Sequence[KernelRecord], with_device: bool) -> Markup:
    records = [row.after for row in rows]
    bounded = [record for record in records if record.claim not in figures.YES_OR_NO]
    record = (told or bounded or records)[0]
    gist = f"{record.label} {figures.measured(record)} {figures.bound(record)}"
    return tag(
        "summary",
        tag("b", _MARKS[record.result], class_=record.result),
        tag("span", tag("code", record.kernel), tag("small", f" {record.device}" * with_device)),
        tag("span", figures.headline(record) if told else gist, class_="gist"),
        _meter(Row(record)),
    )


def _stories(records: Sequence[KernelRecord]) -> Iterator[Markup]:
    """Claims that fail on the same element are one story."""
    stories: dict[tuple[tuple[str, str], ...], list[KernelRecord]] = {}
    for record in records:
        stories.setdefault(tuple(figures.story(record)), []).append(record)
    for story, alike in stories.items():
        lines = [
            (
                tag("dt", _TITLES.get(title, title)),
                tag(
                    "dd", tag("code", text) if title in _VERBATIM or "\n" in text else _prose(text)
                ),
            )
            for title, text in story
        ]
        headlines = [tag("h3", figures.headline(record)) for record in alike]
        yield tag("article", headlines, tag("dl", lines), class_=alike[0].result)


def _profile(profile: Profile) -> Markup:
    worst = [tag("li", tag("code", figures.element(element))) for element in profile.elements]
    return tag(
        "div",
        tag("h3", "Errors in the case ", tag("code", profile.case.replace(",", " "))),
        tag("div", html_charts.curve(profile), html_charts.tiles(profile), class_="charts"),
        html_charts.legend(profile),
        tag("details", tag("summary", "Its worst elements"), tag("ol", worst)) if worst else None,
        class_="profile",
    )


def _claims(rows: Sequence[Row]) -> Markup:
    recorded = any(row.before for row in rows)

    def cells(row: Row) -> Sequence[Content]:
        record, evidence = row.after, row.after.evidence
        before = figures.measured(row.before) + " (stale)" * row.stale if row.before else "–"
        cases = count(evidence.cases, "case") if evidence.cases else None
        return (
            (tag("b", _MARKS[record.result], class_=record.result), f" {record.label}"),
            figures.measured(record),
            figures.bound(record),
            _meter(row),
            *[before] * recorded,
            "; ".join(filter(None, (cases, evidence.coverage, *(evidence.notes or ())))),
        )

    titles = ("claim", "measured", "bound", "used", *["in the ledger"] * recorded, "evidence")
    lines = [tag("tr", [tag("td", cell) for cell in cells(row)]) for row in rows]
    return tag("div", tag("table", tag("tr", [tag("th", t) for t in titles]), lines), class_="wide")


def _meter(row: Row) -> Markup:
    """How much of its claim a record uses."""
    if not (used := figures.used(row.after)):
        return tag("span")
    bar = tag("i", style=f"width:{min(row.share or 0, 1):.0%}")
    return tag("span", tag("span", bar), used, class_=f"meter {row.after.result}")
