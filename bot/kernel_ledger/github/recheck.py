"""Reading standing successes again, on a schedule: the event that ended one may never have run."""

from __future__ import annotations

import traceback
from dataclasses import dataclass
from functools import partial

from kernel_ledger.core.problems import CheckError
from kernel_ledger.github.api import Pull
from kernel_ledger.github.events import Change, one_for_each_commit
from kernel_ledger.github.job import attempt_all, log
from kernel_ledger.github.measured import plan_unmeasured
from kernel_ledger.github.publish import Publisher
from kernel_ledger.ledger.merge import judge_results
from kernel_ledger.ledger.records import EXIT_CODES

EVENTS = ("schedule", "workflow_dispatch")


@dataclass(frozen=True)
class Rechecker:
    """It only takes a success away. So it can't overtake a dismissal, though it runs beside the
    jobs that events start, and it does not use up the 1,000 statuses that a commit may have."""

    publisher: Publisher

    def run(self) -> int:
        """Gives the exit code, which no pull request's verdict changes."""
        if self.publisher.report_only:
            log("Nothing to read again: report-only sets no status.")
            return 0
        api = self.publisher.api
        pulls = one_for_each_commit(api.open_pulls(), api.default_branch())
        done = attempt_all(*(partial(self._recheck, pull) for pull in pulls))
        return 0 if done else EXIT_CODES["error"]

    def _recheck(self, pull: Pull) -> int:
        status = self.publisher.api.status(pull.head)
        moved = status and status.passed_another_base(pull.base_branch)
        if not (status and (moved or status.rests_on_approval)):
            return 0
        change = Change.of(pull, afterwards=True)
        try:
            report = self.publisher.judge_stored(change)
            verdict = report.outcome.verdict
            # Results expire, but on the same base the success still vouches for their figures.
            if verdict == "pass" or (verdict == "error" and not moved and self._approved(change)):
                log(f"Pull request {pull.number} keeps its success.")
                return 0
            log(f"Pull request {pull.number} loses its success.")
            return 0 if self.publisher.deliver(change, report) else EXIT_CODES["error"]
        except Exception as error:  # a bug that one pull request meets must not shield the others
            log(*traceback.format_exc().splitlines())
            self.publisher.deliver(change, self.publisher.failed(change, error))
            return EXIT_CODES["error"]

    def _approved(self, change: Change) -> bool:
        """Whether git shows loosenings, and approvals that stand cover them all."""
        try:
            planned = plan_unmeasured(self.publisher.history, change)
            # With no device, whatever a device would have had to vouch for is a loosening too.
            judgement = judge_results(planned, [], allow_software=True)
            outcome = self.publisher.with_approvals(change, planned, judgement)
        except CheckError:
            return False
        return bool(judgement.results.loosenings) and not outcome.awaited
