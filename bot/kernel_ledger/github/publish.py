"""From result files to the commit status, the check run, the comment and the step summary."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.tree import GitTree
from kernel_ledger.github.annotations import Annotation, annotate
from kernel_ledger.github.api import Api
from kernel_ledger.github.approvals import Approvals
from kernel_ledger.github.events import Change, Nothing, UnknownPull, find_change
from kernel_ledger.github.history import History
from kernel_ledger.github.job import WorkflowJob, attempt_all, log, log_annotations
from kernel_ledger.github.measured import plan_change
from kernel_ledger.github.retries import Denied
from kernel_ledger.github.status import State, Status
from kernel_ledger.github.stored import find_stored
from kernel_ledger.ledger.merge import judge_results
from kernel_ledger.ledger.plan import Plan, plan
from kernel_ledger.ledger.records import EXIT_CODES, Results, Verdict, read_results
from kernel_ledger.ledger.verdict import Judgement, unjudged
from kernel_ledger.report import figures, markdown
from kernel_ledger.report.markdown import Outcome

MARKER = "<!-- kernel-ledger -->"
SUMMARY_BYTES = 900_000  # of 1 MiB, which a reseed's own lines share

# Neutral and skipped satisfy branch protection, so no verdict maps to them.
_SIGNALS: dict[Verdict, tuple[State, str]] = {
    "pass": ("success", "success"),
    "refused": ("failure", "failure"),
    "error": ("error", "failure"),
    "needs_approval": ("pending", "action_required"),
}


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    notes: Sequence[Annotation] = ()
    waiting: str | None = None  # why there is no verdict yet


@dataclass(frozen=True)
class Publisher:
    job: WorkflowJob
    api: Api
    history: History
    allow_software: bool = False
    report_only: bool = False

    def run(self, paths: Sequence[Path]) -> int:
        """Gives the exit code, as `publish` does."""
        try:
            change = find_change(self.job, self.api)
        except UnknownPull as error:  # an approval may have been dismissed: don't leave a success
            return self._finish(error.change, self.failed(error.change, error))
        if isinstance(change, Nothing):
            log(f"Nothing to publish: {change.reason}.")
            return 0
        if change is None:
            return self._finish(None, self._judge_tree(paths))
        if change.afterwards and not paths:
            return self._publish(change, lambda: self.judge_stored(change))
        return self._publish(
            change, lambda: self._judge_change(change, [*map(read_results, paths)], self.job.url)
        )

    def publish(self, change: Change, files: Sequence[Results], run_url: str | None) -> int:
        return self._publish(change, lambda: self._judge_change(change, files, run_url))

    def judge_stored(self, change: Change) -> Report:
        try:
            stored = find_stored(self.api, self.history, change)
        except CheckError as error:
            return self.failed(change, error)
        if stored.waiting:
            unfinished = unjudged(Problem(message=stored.waiting, fault="runner"))
            return Report(
                Outcome(unfinished, change.head, run_url=stored.url), waiting=stored.waiting
            )
        return self._judge_change(change, stored.files, stored.url)

    def failed(self, change: Change, error: Exception) -> Report:
        bug = Problem(message=f"kernel-ledger itself failed: {error!r}", fault="runner")
        problem = error.problem if isinstance(error, CheckError) else bug
        return Report(Outcome(unjudged(problem), change.head, run_url=self.job.url))

    def _publish(self, change: Change, judge: Callable[[], Report]) -> int:
        try:
            report = judge()
        except CheckError as error:
            report = self.failed(change, error)
        except Exception as error:  # a bug here must not leave an earlier success standing
            self.deliver(change, self.failed(change, error))
            raise
        return self._finish(change, report)

    def _judge_change(self, change: Change, files: Sequence[Results], url: str | None) -> Report:
        try:
            planned, files = plan_change(self.history, change, files)
            outcome = self.with_approvals(change, planned, self._judge(planned, files))
            return Report(replace(outcome, run_url=url), annotate(outcome, planned.head))
        except CheckError as error:
            return Report(Outcome(unjudged(error.problem), change.head, run_url=url))

    def _judge_tree(self, paths: Sequence[Path]) -> Report:
        """With no base there are no loosenings to see, so a status here could pass a change."""
        tree = GitTree(self.history.git, "HEAD")
        planned = plan(tree)
        judgement = self._judge(planned, [read_results(path) for path in paths])
        outcome = Outcome(judgement, tree.commit, run_url=self.job.url)
        return Report(outcome, annotate(outcome, planned.head))

    def _judge(self, planned: Plan, files: Sequence[Results]) -> Judgement:
        if planned.kernels and not files:
            message = (
                f"no results arrived for {figures.count(len(planned.kernels), 'kernel')}; "
                "see whether the job that measures ran, and run it again"
            )
            raise CheckError(message, fault="runner")
        return judge_results(planned, files, self.allow_software)

    def with_approvals(self, change: Change, planned: Plan, judgement: Judgement) -> Outcome:
        settings = planned.baseline.settings
        outcome = Outcome(judgement, change.head, self_approval=settings.self_approval)
        if not judgement.results.loosenings:
            return outcome
        try:
            found = Approvals(self.api, self.history, planned, judgement.results).of(change)
        except CheckError as error:
            if change.read_only and isinstance(error, Denied):
                return outcome  # the run that may write will look again
            return replace(outcome, judgement=_with_error(judgement, error.problem))
        return replace(outcome, approvals=found)

    def _finish(self, change: Change | None, report: Report) -> int:
        if not self.deliver(change, report):
            return EXIT_CODES["error"]
        # A job that went red would stay red after the approval.
        verdict = report.outcome.verdict
        waits = self.report_only or report.waiting or verdict == "needs_approval"
        return 0 if waits else EXIT_CODES[verdict]

    def deliver(self, change: Change | None, report: Report) -> bool:
        """Whether every write succeeded."""
        outcome = report.outcome
        gated = None if self.report_only or not change or change.read_only else change
        if report.waiting:
            log(f"{report.waiting}. That run's end will publish the verdict.")
            if gated:
                self.api.set_status(
                    gated.head, Status.of("pending", report.waiting), outcome.run_url
                )
            return True

        text = markdown.comment(outcome, report_only=self.report_only)
        writes: list[Callable[[], None]] = []
        if gated:
            writes.append(lambda: self._set_status(gated, outcome))
            writes.append(lambda: self._add_check_run(outcome, text, report.notes))
        else:
            log_annotations(report.notes, failing=not self.report_only)
        if change and not change.read_only:
            writes.append(lambda: self._keep_comment(change, outcome, text))
        writes.append(lambda: self._tell_job(outcome))

        log(*_log_lines(outcome))
        return attempt_all(*writes)

    def _set_status(self, change: Change, outcome: Outcome) -> None:
        text = markdown.headline(outcome)
        if outcome.verdict == "error":
            text = f"Error: {outcome.judgement.results.errors[0]}"
        status = Status.of(_SIGNALS[outcome.verdict][0], text, change.base_branch)
        self.api.set_status(outcome.commit, status, outcome.run_url)

    def _add_check_run(self, outcome: Outcome, text: str, notes: Sequence[Annotation]) -> None:
        conclusion, title = _SIGNALS[outcome.verdict][1], markdown.headline(outcome)
        self.api.add_check_run(outcome.commit, conclusion, title, text, notes)

    def _keep_comment(self, change: Change, outcome: Outcome, text: str) -> None:
        if change.pull is None or self.api.pull(change.pull).head != change.head:
            return
        judgement = outcome.judgement
        news = bool(judgement.kernels or judgement.results.not_tried or judgement.verdict != "pass")
        self.api.keep_comment(change.pull, MARKER, text, create=news)

    def _tell_job(self, outcome: Outcome) -> None:
        self.job.summarise(markdown.comment(outcome, SUMMARY_BYTES, report_only=self.report_only))
        self.job.output("verdict", outcome.verdict)


def _with_error(judgement: Judgement, problem: Problem) -> Judgement:
    verdict = "refused" if judgement.verdict == "refused" else "error"
    update = {"verdict": verdict, "errors": (*judgement.results.errors, problem)}
    return replace(judgement, results=judgement.results.model_copy(update=update))


def _log_lines(outcome: Outcome) -> list[str]:
    judgement = outcome.judgement
    details = [
        *(f"{r.kernel} on {r.device}: {figures.headline(r)}" for r in judgement.failures),
        *map(str, judgement.results.errors),
        *(
            f"{one.kernel}: {one.reason}" if one.kernel else one.reason
            for one in (*judgement.results.forgeries, *outcome.awaited)
        ),
    ]
    return [markdown.headline(outcome), *(f"  {' '.join(line.split())}" for line in details)]
