"""From a measurement of every kernel to the ledger's pull request and the tracking issue."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import GitTree
from kernel_ledger.github.api import ACTIONS_BOT, Api
from kernel_ledger.github.events import Change
from kernel_ledger.github.history import History
from kernel_ledger.github.job import WorkflowJob, attempt_all, log, log_error
from kernel_ledger.github.publish import Publisher
from kernel_ledger.ledger import store
from kernel_ledger.ledger.merge import judge_results
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.records import EXIT_CODES, Results, read_results
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report import figures, markdown

BRANCH = "kernel-ledger/reseed"
PULL_TITLE = "Reseed the kernel ledger"
ISSUE_TITLE = "Kernels that no longer meet their claims"
ISSUE_MARKER = "<!-- kernel-ledger: failing -->"


@dataclass(frozen=True)
class Reseeder:
    job: WorkflowJob
    api: Api
    history: History
    allow_software: bool = False

    def run(self, paths: Sequence[Path]) -> int:
        """Gives the exit code."""
        tree, files = GitTree(self.history.git, "HEAD"), [read_results(path) for path in paths]
        branch = self._check_source(tree.commit, files)
        planned = plan(tree)
        judgement = judge_results(planned, files, self.allow_software)
        errors = judgement.results.errors
        for error in errors:
            log_error(error)
        # Half a measurement would drop changes from the pull request, and could close the issue.
        if any(error.fault in ("runner", "results") for error in errors):
            raise CheckError(
                "the measurement is incomplete, so nothing was changed", fault="runner"
            )

        head, records = planned.head, judgement.results.records
        changes = store.changes(head.ledger, head.read, records, prune=True)
        failing = {record.kernel for record in judgement.failures}
        summary = (
            f"Reseeding changed {figures.count(len(changes), 'file')} of the ledger, and found "
            f"{figures.count(len(failing), 'kernel')} failing."
        )
        log(summary)
        self.job.summarise(f"{summary}\n\n")
        done = attempt_all(
            lambda: self._keep_pull(branch, tree.commit, judgement, changes, files),
            lambda: self._keep_issue(tree.commit, judgement),
        )
        self.job.output("verdict", judgement.verdict)
        return EXIT_CODES[judgement.verdict if done else "error"]

    def _check_source(self, commit: str, files: Sequence[Results]) -> str:
        """The default branch, once it is certain that the results are of a commit on it."""
        if not files:
            message = "no results arrived; see whether the job that measures ran, and run it again"
            raise CheckError(message, fault="runner")
        for other in sorted({results.head or commit for results in files} - {commit}):
            message = f"the results are for another revision ({other[:7]}, not {commit[:7]})"
            raise CheckError(f"{message}; measure again", fault="results")
        branch = self.api.default_branch()
        tip = self.history.tip(branch)
        if not (tip and self.history.is_ancestor(commit, tip)):
            message = f"{commit[:7]} is not on the default branch; reseed from {branch}"
            raise CheckError(message, fault="runner")
        return branch

    def _keep_pull(
        self,
        branch: str,
        commit: str,
        judgement: Judgement,
        changes: Mapping[str, str | None],
        files: Sequence[Results],
    ) -> None:
        if not changes:
            self.api.keep_pull(BRANCH, branch, PULL_TITLE, None)
            return
        head = self._push(commit, changes)
        body = markdown.ledger_pull(judgement, commit, len(changes), self.job.url)
        pull = self.api.keep_pull(BRANCH, branch, PULL_TITLE, body)
        # What GITHUB_TOKEN pushes may start no workflow. Any other token's push starts the check.
        if pull and pull.author == ACTIONS_BOT:
            publisher = Publisher(self.job, self.api, self.history, self.allow_software)
            change = replace(Change.of(pull), head=head, base=commit)
            if publisher.publish(change, files, self.job.url):
                message = f"pull request {pull.number} did not get a pass; see the cause above"
                raise CheckError(message, fault="runner")

    def _push(self, commit: str, changes: Mapping[str, str | None]) -> str:
        """The branch's head. One that already holds these changes stays, with its reviews."""
        history = self.history
        head, old = history.commit(commit, changes, PULL_TITLE), history.tip(BRANCH)
        if old and history.parents(old) == [commit] and history.tree(old) == history.tree(head):
            return old
        history.push(head, BRANCH)
        return head

    def _keep_issue(self, commit: str, judgement: Judgement) -> None:
        if judgement.failures:
            text = markdown.tracking_issue(judgement, commit, self.job.url)
            # Once the ledger has the failures, the issue is all that tells the driver before.
            news = any(
                (row.after.result == "fail") != bool(row.before and row.before.result == "fail")
                for row in judgement.rows
            )
            self.api.keep_issue(ISSUE_MARKER, ISSUE_TITLE, text, edit=news)
        elif not judgement.results.errors:
            self.api.keep_issue(ISSUE_MARKER, ISSUE_TITLE, None)
