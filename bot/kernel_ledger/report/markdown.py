"""A verdict as the comment on a pull request: first what it is and what to do, then why."""

from __future__ import annotations

from dataclasses import dataclass

from kernel_ledger.core.words import count
from kernel_ledger.ledger.records import Finding, KernelRecord, Verdict
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report import markdown_sections as sections
from kernel_ledger.report.figures import used
from kernel_ledger.report.markdown_text import Section, code, fit, prose

COMMENT_BYTES = 59_900  # with a hidden marker, within 60,000
APPROVE_COMMAND = "/kernel-ledger approve"

_MARKS: dict[Verdict, str] = {"pass": "✅", "refused": "❌", "error": "⚠️", "needs_approval": "✋"}


@dataclass(frozen=True)
class Approval:
    login: str
    commit: str
    covers: frozenset[Finding] = frozenset()
    void: str | None = None  # why it does not count, to follow the login in a sentence


@dataclass(frozen=True)
class Outcome:
    """A judgement, with what only GitHub knows."""

    judgement: Judgement
    commit: str
    approvals: tuple[Approval, ...] = ()
    self_approval: bool = False
    run_url: str | None = None

    @property
    def awaited(self) -> list[Finding]:
        approved = {finding for approval in self.approvals for finding in approval.covers}
        return [one for one in self.judgement.results.loosenings if one not in approved]

    @property
    def verdict(self) -> Verdict:
        """An approval changes a claim, and never a measurement."""
        verdict = self.judgement.verdict
        return "pass" if verdict == "needs_approval" and not self.awaited else verdict


def headline(outcome: Outcome) -> str:
    """One line of plain text."""
    judgement, results = outcome.judgement, outcome.judgement.results
    match outcome.verdict:
        case "refused" if judgement.failures:
            names = sorted({record.kernel for record in judgement.failures})
            if len(names) == 1:
                return f"Refused: {names[0]} does not meet its claims"
            return f"Refused: {len(names):,} kernels do not meet their claims"
        case "refused":
            return "Refused: the ledger was edited, and the measurement disagrees"
        case "error":
            return "Error: this change could not be checked"
        case "needs_approval":
            loosened = {finding.kernel for finding in outcome.awaited}
            if None in loosened:
                return "Needs approval: this change loosens the gate"
            whose = loosened.pop() if len(loosened) == 1 else count(len(loosened), "kernel")
            return f"Needs approval: this change loosens the checks on {whose}"
    kernels = judgement.kernels
    if not kernels:
        held = "no kernel changed"
    elif unmeasured := set(kernels) - {row.after.kernel for row in judgement.rows}:
        held = f"{len(unmeasured):,} of {count(len(kernels), 'kernel')} only compiled"
    elif len(kernels) == 1:
        held = f"{kernels[0]} meets its claims"
    else:
        held = f"{len(kernels):,} kernels meet their claims"
    if results.not_tried:
        held += f"; {count(len(results.not_tried), 'thing')} not tried"
    return f"Passed{', with approval' if results.loosenings else ''}: {held}"


def comment(outcome: Outcome, budget: int = COMMENT_BYTES, *, report_only: bool = False) -> str:
    judgement = outcome.judgement
    opening = [f"## {_MARKS[outcome.verdict]} {prose(headline(outcome))}", _next_step(outcome)]
    if report_only:
        opening.append("This is only a report: it sets no status, and blocks nothing.")
    parts = [
        sections.failures(judgement),
        sections.findings(
            "Ledger entries that the measurement belies", judgement.results.forgeries
        ),
        sections.errors(judgement),
        _loosenings(outcome),
        sections.listed(None, [a for a in outcome.approvals if a.void and outcome.awaited], _void),
        sections.not_tried(judgement),
        sections.claim_changes(judgement),
        sections.drivers(judgement),
        *sections.ledger_diff(judgement),
        sections.warnings(judgement),
    ]
    closing = sections.footer(judgement, outcome.commit, outcome.run_url)
    return fit("\n\n".join(filter(None, opening)), parts, closing, budget)


def _next_step(outcome: Outcome) -> str:
    judgement = outcome.judgement
    match outcome.verdict:
        case "refused" if judgement.failures:
            fix = "**Next:** fix the kernel and push."
            if any(not record.kind.keys for record in judgement.failures):
                return fix  # these have no bound to raise
            return f"{fix} If this is intended, loosen the claim, and ask a maintainer to approve."
        case "refused":
            return (
                "**Next:** undo the edit under `contracts/ledger/`. Reseeding updates the ledger."
            )
        case "error" if all(e.fault in ("contract", "ledger") for e in judgement.results.errors):
            return "**Next:** mend the files named below, and push."
        case "error":
            return "**Next:** see the cause below. It may be the runner's, and not this change's."
        case "needs_approval":
            review = "**Next:** a maintainer other than the author submits an approving review"
            if outcome.self_approval:
                review += (
                    f", or any maintainer comments {code(f'{APPROVE_COMMAND} {outcome.commit}')}"
                )
            return f"{review}. No measurement failed."
    closest = next((row.after for row in judgement.rows if _has_headroom(row.after)), None)
    if closest is None:
        return "Nothing to do."
    claim = f"{code(closest.label)} of {code(closest.kernel)}"
    return f"Nothing to do. The closest call is {claim}, at {prose(used(closest))} of its bound."


def _has_headroom(record: KernelRecord) -> bool:
    return record.result == "pass" and bool(record.measured)


def _loosenings(outcome: Outcome) -> Section:
    def approvers(finding: Finding) -> list[Approval]:
        return [approval for approval in outcome.approvals if finding in approval.covers]

    def line(finding: Finding) -> str:
        by = ", ".join(f"{code(a.login)} at {code(a.commit[:7])}" for a in approvers(finding))
        text = sections.finding(finding)
        return f"✅ {text}, approved by {by}" if by else f"✋ {text}"

    ordered = sorted(outcome.judgement.results.loosenings, key=lambda one: bool(approvers(one)))
    return sections.listed("Awaiting approval" if outcome.awaited else "Approved", ordered, line)


def _void(approval: Approval) -> str:
    return f"The approval by {code(approval.login)} does not count: {prose(approval.void or '')}."


def ledger_pull(judgement: Judgement, commit: str, entries: int, run_url: str | None) -> str:
    """The description of the pull request that reseeding keeps up to date."""
    opening = (
        f"Measuring every kernel at {code(commit[:7])} changed {count(entries, 'file')} of the "
        "ledger. The next reseed replaces this branch, so don't push to it."
    )
    if judgement.failures:
        opening += " Kernels that fail are written as `fail`, and listed in the tracking issue."
    parts = [sections.drivers(judgement), *sections.ledger_diff(judgement)]
    return fit(opening, parts, sections.footer(judgement, commit, run_url), COMMENT_BYTES)


def tracking_issue(judgement: Judgement, commit: str, run_url: str | None) -> str:
    failing = {record.kernel for record in judgement.failures}
    opening = (
        f"Measuring every kernel at {code(commit[:7])} found {count(len(failing), 'kernel')} "
        "failing. This issue closes by itself when all pass again."
    )
    parts = [sections.drivers(judgement, unchanged_too=True), sections.failures(judgement)]
    return fit(opening, parts, sections.footer(judgement, commit, run_url), COMMENT_BYTES)
