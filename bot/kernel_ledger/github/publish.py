"""From result files to the commit status, the check run, the comment and the step summary."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.tree import GitTree
from kernel_ledger.github.annotations import Annotation, annotate
from kernel_ledger.github.api import Api, State
from kernel_ledger.github.approvals import Approvals
from kernel_ledger.github.events import Change, Nothing, UnknownPull, find_change
from kernel_ledger.github.history import History
from kernel_ledger.github.job import WorkflowJob, attempt_all, log, log_annotations
from kernel_ledger.github.measured import plan_change
from kernel_ledger.github.retries import Denied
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
class Publisher:
    """Its methods give the exit code."""

    job: WorkflowJob
    api: Api
    history: History
    allow_software: bool = False
    report_only: bool = False

    def run(self, paths: Sequence[Path]) -> int:
        try:
            change = find_change(self.job, self.api)
        except UnknownPull as error:  # an approval may have been dismissed: don't leave a success
            return self._deliver(error.change, Outcome(unjudged(error.problem), error.change.head))
        if isinstance(change, Nothing):
            log(f"Nothing to publish: {change.reason}.")
            return 0
        if change is None:
            return self._report_tree(paths)
        try:
            if paths or not change.afterwards:
                return self.publish(change, [read_results(path) for path in paths], self.job.url)
            stored = find_stored(self.api, self.history, change)
        except CheckError as error:
            outcome = Outcome(unjudged(error.problem), change.head, run_url=self.job.url)
            return self._deliver(change, outcome)
        if not stored.measuring:
            return self.publish(change, stored.files, stored.url)
        log("The kernels are still being measured. That run's end will publish the verdict.")
        if not (self.report_only or change.read_only):
            self.api.set_status(change.head, "pending", "Measuring", stored.url)
        return 0

    def publish(self, change: Change, files: Sequence[Results], run_url: str | None) -> int:
        notes: list[Annotation] = []
        try:
            planned, files = plan_change(self.history, change, files)
            outcome = self._with_approvals(change, planned, self._judge(planned, files))
            notes = annotate(outcome, planned.head)
        except CheckError as error:
            outcome = Outcome(unjudged(error.problem), change.head)
        except Exception as error:  # a bug here must not leave an earlier success standing
            bug = Problem(message=f"kernel-ledger itself failed: {error!r}", fault="runner")
            self._deliver(change, Outcome(unjudged(bug), change.head, run_url=self.job.url))
            raise
        return self._deliver(change, replace(outcome, run_url=run_url), notes)

    def _report_tree(self, paths: Sequence[Path]) -> int:
        """With no base there are no loosenings to see, so a status here could pass a change."""
        tree = GitTree(self.history.git, "HEAD")
        planned = plan(tree)
        judgement = self._judge(planned, [read_results(path) for path in paths])
        outcome = Outcome(judgement, tree.commit, run_url=self.job.url)
        return self._deliver(None, outcome, annotate(outcome, planned.head))

    def _judge(self, planned: Plan, files: Sequence[Results]) -> Judgement:
        if planned.kernels and not files:
            message = (
                f"no results arrived for {figures.count(len(planned.kernels), 'kernel')}; "
                "see whether the job that measures ran, and run it again"
            )
            raise CheckError(message, fault="runner")
        return judge_results(planned, files, self.allow_software)

    def _with_approvals(self, change: Change, planned: Plan, judgement: Judgement) -> Outcome:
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

    def _deliver(
        self, change: Change | None, outcome: Outcome, notes: Sequence[Annotation] = ()
    ) -> int:
        text = markdown.comment(outcome, report_only=self.report_only)
        writes: list[Callable[[], None]] = []
        if change and not change.read_only and not self.report_only:
            writes.append(lambda: self._set_status(outcome))
            writes.append(lambda: self._add_check_run(outcome, text, notes))
        else:
            log_annotations(notes, failing=not self.report_only)
        if change and not change.read_only:
            writes.append(lambda: self._keep_comment(change, outcome, text))
        writes.append(lambda: self._tell_job(outcome))

        log(*_log_lines(outcome))
        if not attempt_all(*writes):
            return EXIT_CODES["error"]
        # A job that went red would stay red after the approval.
        waits = self.report_only or outcome.verdict == "needs_approval"
        return 0 if waits else EXIT_CODES[outcome.verdict]

    def _set_status(self, outcome: Outcome) -> None:
        description = markdown.headline(outcome)
        if outcome.verdict == "error":
            description = f"Error: {outcome.judgement.results.errors[0]}"
        state = _SIGNALS[outcome.verdict][0]
        self.api.set_status(outcome.commit, state, description, outcome.run_url)

    def _add_check_run(self, outcome: Outcome, text: str, notes: Sequence[Annotation]) -> None:
        conclusion, title = _SIGNALS[outcome.verdict][1], markdown.headline(outcome)
        self.api.add_check_run(outcome.commit, conclusion, title, text, notes)

    def _keep_comment(self, change: Change, outcome: Outcome, text: str) -> None:
        if change.pull is None or self.api.pull(change.pull).head != change.head:
            return
        judgement = outcome.judgement
        news = bool(judgement.kernels or judgement.verdict != "pass")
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
