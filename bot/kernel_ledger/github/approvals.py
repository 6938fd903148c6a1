"""Who approved, whether they may, and which loosenings they saw."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernel_ledger.core.tree import GitTree
from kernel_ledger.github.api import Api, Pull
from kernel_ledger.github.events import Change
from kernel_ledger.github.history import History
from kernel_ledger.ledger.loosenings import uncovered
from kernel_ledger.ledger.plan import Plan, plan
from kernel_ledger.ledger.records import Results
from kernel_ledger.report.markdown import APPROVE_COMMAND, Approval

MAINTAINERS = ("admin", "maintain")

_COMMAND = re.compile(rf"{APPROVE_COMMAND}[ \t]+([0-9a-fA-F]{{7,64}})(?!\S)")
_MERGED_PULL = re.compile(r"(?m)^Merge pull request #(\d{1,9}) |\(#(\d{1,9})\)$")


@dataclass(frozen=True)
class Approvals:
    api: Api
    history: History
    plan: Plan
    results: Results  # as judged here, so its base and loosenings are git's own

    def of(self, change: Change) -> tuple[Approval, ...]:
        pulls = [self.api.pull(change.pull)] if change.pull else self._queued(change)
        found = [one for pull in pulls for one in (*self._reviews(pull), *self._comments(pull))]
        return tuple(dict.fromkeys(found))

    def _queued(self, group: Change) -> list[Pull]:
        """A group's branch names its last pull request, and its commits name any before that."""
        span = f"{self.results.base}..{group.head}"
        subjects = self.history.git.run("log", "--first-parent", "--format=%s", span)
        numbers = {int(merged or squashed) for merged, squashed in _MERGED_PULL.findall(subjects)}
        pulls = [self.api.pull(group.queued)] if group.queued else []
        if others := numbers - {group.queued}:
            pulls += [pull for pull in self.api.open_pulls() if pull.number in others]
        return pulls

    def _reviews(self, pull: Pull) -> Iterator[Approval]:
        reviews = self.api.reviews(pull.number)
        latest = {r.author: r for r in reviews if r.state not in ("COMMENTED", "PENDING")}
        for login, review in latest.items():
            if review.state != "APPROVED" or not review.commit:
                continue
            if _same(login, pull.author):
                yield Approval(login, review.commit, void="they wrote this pull request")
            else:
                yield self._weigh(login, review.commit, pull)

    def _comments(self, pull: Pull) -> Iterator[Approval]:
        if not self.plan.baseline.settings.self_approval:
            return
        commands = ((c, _COMMAND.match(c.body)) for c in self.api.comments(pull.number))
        latest = {c.author: (c, match[1].lower()) for c, match in commands if match}
        for login, (comment, commit) in latest.items():
            if comment.edited:  # as anyone with write access can do
                yield Approval(login, commit, void="its comment was edited, so write a new one")
            elif len(commit) < 40 and not _same(login, pull.author):
                # The author could make another commit with the same first digits.
                yield Approval(login, commit, void="it must give the commit's whole hash")
            else:
                yield self._weigh(login, commit, pull)

    def _weigh(self, login: str, name: str, pull: Pull) -> Approval:
        if not self._may_approve(login):
            return Approval(login, name, void="they are not a maintainer")
        commit = self._commit(name, pull)
        if commit is None:
            return Approval(login, name, void=f"commit {name[:7]} can't be found, so approve again")
        covers = set(self.results.loosenings)
        covers -= set(uncovered(self.plan, self._reviewed(commit), self.results))
        if not covers:
            return Approval(login, commit, void=f"it was for {commit[:7]}, before this loosening")
        return Approval(login, commit, frozenset(covers))

    def _may_approve(self, login: str) -> bool:
        settings = self.plan.baseline.settings
        if any(_same(login, name.removeprefix("@")) for name in settings.approvers):
            return True
        role = self.api.role(login) or ""
        return any(_same(role, name) for name in (*MAINTAINERS, *settings.approver_roles))

    def _commit(self, name: str, pull: Pull) -> str | None:
        if len(name) >= 40:
            return name if self.history.has(name) else None
        base = self.history.merge_base(self._base, self.history.need(pull.head))
        commits = self.history.git.run("rev-list", f"{base}..{pull.head}").split()
        return next((commit for commit in commits if commit.startswith(name)), None)

    def _reviewed(self, commit: str) -> Plan:
        """The reviewed commit on today's base, so that others' merges don't void an approval."""
        git, merged = self.history.git, self.history.merge(self._base, commit)
        if merged:
            return plan(GitTree(git, merged), self.plan.baseline.tree)
        return plan(GitTree(git, commit), GitTree(git, self.history.merge_base(self._base, commit)))

    @property
    def _base(self) -> str:
        assert self.results.base, "only a change has loosenings"
        return self.results.base


def _same(one: str, other: str) -> bool:
    return one.lower() == other.lower()
