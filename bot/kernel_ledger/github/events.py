"""From the event that started the job to the change that gets a verdict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from kernel_ledger.core.problems import CheckError, Model
from kernel_ledger.github.api import Api, Pull
from kernel_ledger.github.job import WorkflowJob


@dataclass(frozen=True)
class Change:
    """A pull request at one commit, or a merge group."""

    head: str  # the commit that gets the status
    base: str
    base_branch: str | None
    pull: int | None = None  # None for a merge group
    queued: int | None = None  # the pull request that a merge group adds
    read_only: bool = False  # the token of a fork's own run
    afterwards: bool = False  # the event came after the run that measured
    ended_run: int | None = None  # the run whose end is this event

    @classmethod
    def of(cls, pull: Pull, *, afterwards: bool = False) -> Change:
        return cls(pull.head, pull.base, pull.base_branch, pull.number, afterwards=afterwards)


@dataclass(frozen=True)
class Nothing:
    """An event that calls for no verdict."""

    reason: str


class UnknownPull(CheckError):
    """The event names a commit, but GitHub did not say whose head it is, or on which base."""

    def __init__(self, cause: CheckError, commit: str, *, read_only: bool = False) -> None:
        super().__init__(cause.problem.message, fault="runner")
        self.change = Change(commit, commit, None, read_only=read_only)


class _Repository(Model):
    full_name: str | None = None
    default_branch: str | None = None


class _Head(Model):
    sha: str
    repo: _Repository | None = _Repository()  # None where a fork has been deleted


class _Pull(Model):
    number: int
    head: _Head


class _PullEvent(Model):
    pull_request: _Pull


class _Group(Model):
    head_sha: str
    head_ref: str = ""
    base_sha: str
    base_ref: str = ""


class _GroupEvent(Model):
    merge_group: _Group


class _Run(Model):
    id: int | None = None
    event: str = "pull_request"
    head_sha: str
    head_branch: str | None = None
    head_repository: _Repository | None = None


class _RunEvent(Model):
    workflow_run: _Run
    repository: _Repository = _Repository()


class _Issue(Model):
    number: int
    pull_request: dict[str, Any] | None = None


class _CommentEvent(Model):
    issue: _Issue


_Event = TypeVar("_Event", bound=Model)


def find_change(job: WorkflowJob, api: Api) -> Change | Nothing | None:
    """None for an event with no change in it, such as a push or a schedule."""
    match job.event_name:
        case "pull_request" | "pull_request_target" | "pull_request_review":
            return _from_pull(_read(_PullEvent, job).pull_request, job, api)
        case "merge_group":
            return _from_group(_read(_GroupEvent, job).merge_group)
        case "workflow_run":
            return _from_run(_read(_RunEvent, job), api)
        case "issue_comment":
            return _from_comment(_read(_CommentEvent, job).issue, api)
    return None


def one_for_each_commit(pulls: Sequence[Pull], default_branch: str | None) -> list[Pull]:
    """A commit has one status, however many pull requests it heads."""
    chosen: dict[str, Pull] = {}
    for pull in sorted(pulls, key=lambda pull: pull.base_branch != default_branch):
        chosen.setdefault(pull.head, pull)
    return list(chosen.values())


def _read(kind: type[_Event], job: WorkflowJob) -> _Event:
    try:
        return kind.model_validate_json(Path(job.event_path).read_text("utf-8-sig", "replace"))
    except OSError as error:
        cause = error.strerror
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
    message = f"is no {job.event_name} event ({cause}); check GITHUB_EVENT_PATH"
    raise CheckError(message, file=job.event_path, fault="runner")


def _from_pull(then: _Pull, job: WorkflowJob, api: Api) -> Change | Nothing:
    """A job that is run again gets its old event, so the base and the state are asked for."""
    try:
        now = api.pull(then.number)
    except CheckError as error:
        raise UnknownPull(error, then.head.sha, read_only=_read_only(then, job)) from None
    if not now.open:
        return Nothing(f"pull request {now.number} is closed")
    change = Change.of(now, afterwards=job.event_name != "pull_request")
    return replace(change, head=then.head.sha, read_only=_read_only(then, job))


def _read_only(pull: _Pull, job: WorkflowJob) -> bool:
    home = pull.head.repo and (pull.head.repo.full_name or job.repository)
    fork = (home or "").lower() != job.repository.lower()
    return fork and job.event_name != "pull_request_target"


def _from_group(group: _Group) -> Change:
    named = re.search(r"/pr-(\d+)-[^/]*$", group.head_ref)
    branch = group.base_ref.removeprefix("refs/heads/") or None
    return Change(group.head_sha, group.base_sha, branch, queued=int(named[1]) if named else None)


def _from_run(event: _RunEvent, api: Api) -> Change | Nothing:
    """The event's own list of pull requests is empty for a fork."""
    run = event.workflow_run
    if not run.event.startswith("pull_request"):
        return Nothing(f"the run was for {run.event}, and not for a pull request")
    owner = ((run.head_repository and run.head_repository.full_name) or "").partition("/")[0]

    def at_head(head: str | None) -> list[Pull]:
        try:
            return [pull for pull in api.open_pulls(head) if pull.head == run.head_sha]
        except CheckError as error:
            raise UnknownPull(error, run.head_sha) from None

    # A review's run may name this repository as the head's, even for a fork.
    pulls = at_head(f"{owner}:{run.head_branch}") or at_head(None)
    if not pulls:
        return Nothing(f"no open pull request is at {run.head_sha[:7]} any more")
    (pull,) = one_for_each_commit(pulls, event.repository.default_branch)
    return replace(Change.of(pull, afterwards=True), ended_run=run.id)


def _from_comment(issue: _Issue, api: Api) -> Change | Nothing:
    if issue.pull_request is None:
        return Nothing(f"issue {issue.number} is no pull request")
    pull = api.pull(issue.number)
    if not pull.open:
        return Nothing(f"pull request {pull.number} is closed")
    return Change.of(pull, afterwards=True)
