"""Every request to GitHub. PyGithub's lazy objects stay in here, and frozen values come out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

from github import Auth, Github, GithubException, UnknownObjectException
from github.CommitStatus import CommitStatus
from github.IssueComment import IssueComment
from github.PaginatedList import PaginatedList
from github.PullRequest import PullRequest
from github.WorkflowRun import WorkflowRun

from kernel_ledger.github.annotations import Annotation
from kernel_ledger.github.job import WorkflowJob
from kernel_ledger.github.retries import Denied, Retries
from kernel_ledger.github.status import CONTEXT, Status

ACTIONS_BOT = "github-actions[bot]"
# Under the status's own name, branch protection would require the check run as well.
CHECK_RUN_NAME = "kernel-ledger report"
ANNOTATIONS_PER_REQUEST = 50
MAX_ANNOTATIONS = 1000  # 20 of the 80 writes that a minute allows
TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Pull:
    number: int
    author: str
    open: bool
    head: str
    head_branch: str
    base: str
    base_branch: str


@dataclass(frozen=True)
class Review:
    author: str
    state: str
    commit: str | None


@dataclass(frozen=True)
class Comment:
    author: str
    body: str
    edited: bool


@dataclass(frozen=True)
class Run:
    id: int
    workflow: str  # its file
    event: str
    finished: bool
    held: bool  # it waits for a maintainer to let it run
    url: str


@dataclass(frozen=True)
class Artifact:
    id: int
    name: str
    expired: bool


class Api:
    def __init__(self, job: WorkflowJob) -> None:
        self._github = Github(
            auth=Auth.Token(job.token),
            base_url=job.api_url,
            timeout=TIMEOUT_SECONDS,
            per_page=100,
            retry=None,
            lazy=True,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._name = job.repository
        self._repository = self._github.get_repo(job.repository)
        self._try = Retries().run
        self._bot = ACTIONS_BOT

    def default_branch(self) -> str:
        return self._try(
            "read the repository", "contents: read", lambda: self._repository.default_branch
        )

    def pull(self, number: int) -> Pull:
        return self._try(
            f"read pull request {number}",
            "pull-requests: read",
            lambda: _pull(self._repository.get_pull(number)),
        )

    def open_pulls(self, head: str | None = None) -> list[Pull]:
        """`head` is `owner:branch`."""
        only = {"head": head} if head else {}
        return self._try(
            "list the open pull requests",
            "pull-requests: read",
            lambda: [_pull(pull) for pull in self._repository.get_pulls(state="open", **only)],
        )

    def reviews(self, number: int) -> list[Review]:
        """Oldest first."""

        def read() -> list[Review]:
            reviews = self._repository.get_pull(number).get_reviews()
            return [Review(r.user.login, r.state.upper(), r.commit_id) for r in reviews if r.user]

        return self._try("list the reviews", "pull-requests: read", read)

    def comments(self, number: int) -> list[Comment]:
        def read() -> list[Comment]:
            comments = self._repository.get_issue(number).get_comments()
            return [
                Comment(c.user.login, c.body or "", edited=c.updated_at != c.created_at)
                for c in comments
                if c.user
            ]

        return self._try("list the comments", "pull-requests: read", read)

    def role(self, login: str) -> str | None:
        def read() -> str | None:
            try:
                return self._repository.get_collaborator_role_name(login)
            except UnknownObjectException:
                return None

        return self._try(f"read the role of {login}", "metadata: read", read)

    def runs(self, commit: str) -> list[Run]:
        """Newest first."""
        runs = self._try(
            "list the workflow runs",
            "actions: read",
            lambda: [_run(run) for run in self._repository.get_workflow_runs(head_sha=commit)],
        )
        return sorted(runs, key=lambda run: -run.id)

    def artifacts(self, run: int) -> list[Artifact]:
        def read() -> list[Artifact]:
            listed = self._repository.get_workflow_run(run).get_artifacts()
            return [Artifact(a.id, a.name, a.expired) for a in listed]

        return self._try("list the stored results", "actions: read", read)

    def download(self, artifact: Artifact, limit: int) -> bytes:
        """At most `limit` bytes of an artifact's zip file."""

        def read() -> bytes:
            path = f"/repos/{self._name}/actions/artifacts/{artifact.id}/zip"
            headers, _ = self._github.requester.requestJsonAndCheck("GET", path)
            return _download(headers["location"], limit)

        return self._try(f"download {artifact.name}", "actions: read", read)

    def status(self, commit: str) -> Status | None:
        def read() -> Status | None:
            # PyGithub's own calls take a legacy route, or see only the first 30 contexts.
            path = f"/repos/{self._name}/commits/{commit}/statuses"
            newest_first = PaginatedList(CommitStatus, self._github.requester, path, None)
            ours = (s for s in newest_first if s.context == CONTEXT)
            return next((Status(s.state, s.description or "") for s in ours), None)

        return self._try(f"read the status of {commit[:7]}", "statuses: read", read)

    def set_status(self, commit: str, status: Status, url: str | None) -> None:
        link = {"target_url": url} if url else {}

        def write() -> None:
            reply = self._repository.get_commit(commit).create_status(
                status.state, description=status.description, context=CONTEXT, **link
            )
            # An App's token can't ask who it is, but this reply tells.
            if reply.creator and reply.creator.login.endswith("[bot]"):
                self._bot = reply.creator.login

        self._try("set the commit status", "statuses: write", write)

    def add_check_run(
        self, commit: str, conclusion: str, title: str, summary: str, notes: Sequence[Annotation]
    ) -> None:
        def output(start: int) -> dict[str, Any]:
            batch = [_annotation(n) for n in notes[start : start + ANNOTATIONS_PER_REQUEST]]
            return {"title": title, "summary": summary, "annotations": batch}

        def create() -> int:
            return self._repository.create_check_run(
                CHECK_RUN_NAME, commit, status="completed", conclusion=conclusion, output=output(0)
            ).id

        run = self._repository.get_check_run(
            self._try("create the check run", "checks: write", create)
        )
        for start in range(0, min(len(notes), MAX_ANNOTATIONS), ANNOTATIONS_PER_REQUEST)[1:]:
            append = partial(run.edit, output=output(start))
            self._try("annotate the check run", "checks: write", append)

    def keep_comment(self, number: int, marker: str, text: str, *, create: bool) -> None:
        """Leave one comment of ours on a pull request. Without `create`, only edit it."""
        body, authors = f"{marker}\n{text}", {self._login}
        issue = self._repository.get_issue(number)

        def ours() -> list[IssueComment]:
            marked = [c for c in issue.get_comments() if (c.body or "").startswith(marker)]
            return [c for c in marked if c.user and c.user.login in authors]

        def write() -> None:
            found = ours()
            if not found and create:
                authors.add(issue.create_comment(body).user.login)
                found = ours()  # another job may have posted at the same moment
            if found and found[0].body != body:
                found[0].edit(body)
            for double in found[1:]:
                with suppress(UnknownObjectException):
                    double.delete()

        self._try("write the comment", "pull-requests: write", write)

    def keep_pull(self, branch: str, base: str, title: str, body: str | None) -> Pull | None:
        """Leave one open pull request from a branch of this repository; with no body, none."""

        def write() -> Pull | None:
            head = f"{self._name.partition('/')[0]}:{branch}"
            pull = next(iter(self._repository.get_pulls(state="open", head=head)), None)
            if body is None:
                if pull:
                    pull.edit(state="closed")
                return None
            if not pull:
                pull = self._repository.create_pull(base, branch, title=title, body=body)
            elif (pull.title, pull.body) != (title, body):
                pull.edit(title=title, body=body)
            return _pull(pull)

        try:
            return self._try("write the ledger's pull request", "pull-requests: write", write)
        except Denied as error:
            setting = "Allow GitHub Actions to create and approve pull requests"
            raise Denied(f"{error}, and the setting '{setting}'", fault="runner") from None

    def keep_issue(self, marker: str, title: str, text: str | None, *, edit: bool = True) -> None:
        """Leave one open issue of ours; with no text, none. Without `edit`, only create it."""
        body, login = f"{marker}\n{text}", self._login

        def write() -> None:
            marked = (
                issue
                for issue in self._repository.get_issues(state="open")
                if (issue.body or "").startswith(marker)
            )
            # No status has told an App's name yet, so any bot's issue counts. No person's does.
            found = next((i for i in marked if i.user.login == login or i.user.type == "Bot"), None)
            if text is None:
                if found:
                    found.edit(state="closed", state_reason="completed")
            elif not found:
                self._repository.create_issue(title, body)
            elif edit and found.body != body:
                found.edit(body=body)

        self._try("write the tracking issue", "issues: write", write)

    @cached_property
    def _login(self) -> str:
        def read() -> str:
            return self._github.get_user().login

        try:
            return self._try("ask whose token this is", "none", read)
        except Denied:  # only a person's token may ask
            return self._bot


def _download(url: str, limit: int) -> bytes:
    """The address is signed and on another host, which must not get the token."""
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as reply:
            # Only a read to the end notices a reply that was cut short.
            data: bytes = reply.read(None if 0 < (reply.length or 0) <= limit else limit)
    except HTTPError as error:
        headers = {name.lower(): value for name, value in error.headers.items()}
        raise GithubException(error.code, {"message": error.reason}, headers) from None
    return data


def _pull(pull: PullRequest) -> Pull:
    return Pull(
        number=pull.number,
        author=pull.user.login if pull.user else "",
        open=pull.state != "closed",
        head=pull.head.sha,
        head_branch=pull.head.ref,
        base=pull.base.sha,
        base_branch=pull.base.ref,
    )


def _run(run: WorkflowRun) -> Run:
    finished, held = run.status == "completed", run.conclusion == "action_required"
    return Run(run.id, run.path.partition("@")[0], run.event, finished, held, run.html_url)


def _annotation(note: Annotation) -> dict[str, str | int]:
    return {
        "path": note.file,
        "start_line": note.line,
        "end_line": note.line,
        "annotation_level": note.level,
        "title": note.title,
        "message": note.message,
    }
