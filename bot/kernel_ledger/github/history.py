"""The checkout's git objects, with what a shallow clone lacks fetched on demand."""

from __future__ import annotations

import base64
import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from kernel_ledger.core.git import Git
from kernel_ledger.core.problems import CheckError
from kernel_ledger.github.job import WorkflowJob

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "kernel-ledger"), ("EMAIL", "kernel-ledger@invalid"))
}


class History:
    def __init__(self, git: Git, job: WorkflowJob) -> None:
        self.git = git
        self._job = job

    def has(self, commit: str) -> bool:
        """Whether a commit is here, or can be fetched. Result files may name anything as one."""
        if not _COMMIT.fullmatch(commit):
            return False
        if not self.git.find(commit):
            self._try_fetch(*self._shallowly, commit)
        return self.git.find(commit) == commit

    def need(self, commit: str) -> str:
        if not self.has(commit):
            message = f"could not fetch commit {commit[:64]}; the job needs `contents: read`"
            raise CheckError(message, fault="runner")
        return commit

    def tip(self, branch: str) -> str | None:
        """Where a branch of the remote is now."""
        ref = f"refs/heads/{branch}"
        listing = self.git.run("ls-remote", "origin", ref, env=self._credentials)
        tips = [row.split()[0] for row in listing.splitlines() if row.endswith(f"\t{ref}")]
        return self.need(tips[0]) if tips else None

    def parents(self, commit: str) -> list[str]:
        # A shallow clone hides a commit's parents from everything but its raw text.
        header = self.git.run("cat-file", "commit", commit).partition("\n\n")[0]
        return re.findall(r"(?m)^parent (\w+)$", header)

    def tree(self, commit: str) -> str:
        return self.git.run("rev-parse", f"{commit}^{{tree}}")

    def changed(self, old: str, new: str) -> list[str]:
        return self.git.run("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]

    def merge_base(self, one: str, other: str) -> str:
        self._deepen(lambda: bool(self.git.attempt("merge-base", one, other)), one, other)
        return self.git.merge_base(one, other)

    def is_ancestor(self, old: str, new: str) -> bool:
        def known() -> bool:
            return self.git.attempt("merge-base", "--is-ancestor", old, new) is not None

        return self._deepen(known, old, new)

    def merge(self, base: str, head: str) -> str | None:
        """A commit like the one that GitHub makes to test a pull request; None on a conflict."""
        if self.merge_base(base, head) == base:
            return head
        tree = self.git.attempt("merge-tree", "--write-tree", base, head)
        return tree and self._commit_tree(tree, "Merge", base, head)

    def commit(self, parent: str, files: Mapping[str, str | None], message: str) -> str:
        """A commit that writes files, or deletes those set to None. The checkout stays as it is."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "files")
            folder.mkdir()
            for path, text in files.items():
                if text is not None:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_text(text, "utf-8", newline="\n")
            Path(scratch, "paths").write_text("\0".join(files), "utf-8")
            elsewhere = {
                "GIT_DIR": self.git.run("rev-parse", "--absolute-git-dir"),
                "GIT_WORK_TREE": str(folder),
                "GIT_INDEX_FILE": f"{scratch}/index",
                "GIT_LITERAL_PATHSPECS": "1",
            }
            git = Git(folder)
            git.run("read-tree", parent, env=elsewhere)
            paths = ("--pathspec-file-nul", f"--pathspec-from-file={scratch}/paths")
            git.run("add", "--all", "--force", *paths, env=elsewhere)
            return self._commit_tree(git.run("write-tree", env=elsewhere), message, parent)

    def push(self, commit: str, branch: str) -> None:
        target = f"{commit}:refs/heads/{branch}"
        try:
            self.git.run("push", "--force", "--no-verify", "origin", target, env=self._credentials)
        except CheckError as error:
            message = f"could not push {branch} ({error}); the job needs `contents: write`"
            raise CheckError(message, fault="runner") from None

    def _commit_tree(self, tree: str, message: str, *parents: str) -> str:
        flags = [part for parent in parents for part in ("-p", parent)]
        return self.git.run("commit-tree", tree, *flags, "-m", message, env=_IDENTITY)

    def _deepen(self, enough: Callable[[], bool], *commits: str) -> bool:
        for depth in ("--deepen=100", "--unshallow"):
            if enough() or not self._shallowly:
                break
            self._try_fetch(depth, *commits)
        return enough()

    @property
    def _shallowly(self) -> list[str]:
        """A fetch with a depth would make a whole clone shallow."""
        shallow = self.git.run("rev-parse", "--is-shallow-repository") == "true"
        return ["--depth=2"] if shallow else []

    def _try_fetch(self, *what: str) -> None:
        quietly = ("--quiet", "--no-tags", "--no-recurse-submodules")
        with suppress(CheckError):  # the caller looks at what arrived
            self.git.run("fetch", *quietly, "origin", *what, env=self._credentials)

    @cached_property
    def _credentials(self) -> dict[str, str]:
        """Lend git the token, if the remote is on the GitHub that issued it."""
        environment = {"GIT_TERMINAL_PROMPT": "0"}
        remote = self.git.attempt("remote", "get-url", "origin") or ""
        api = urlsplit(self._job.api_url)
        server = f"{api.scheme}://{api.netloc.removeprefix('api.')}/"
        if not remote.startswith(server):
            return environment
        login = base64.b64encode(f"x-access-token:{self._job.token}".encode()).decode()
        header = f"http.{server}.extraheader"
        return environment | {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": header,
            "GIT_CONFIG_VALUE_0": "",  # drops a header that the checkout kept: GitHub refuses two
            "GIT_CONFIG_KEY_1": header,
            "GIT_CONFIG_VALUE_1": f"Authorization: basic {login}",
        }
