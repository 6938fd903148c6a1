"""The few questions that are asked of git."""

from __future__ import annotations

import hashlib
import os
import subprocess
import weakref
from functools import cached_property
from pathlib import Path

from kernel_ledger.core.problems import CheckError


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._commits: set[str] = set()  # known to be here

    @classmethod
    def around(cls, folder: Path) -> Git:
        """The repository that holds a folder. Outside git, the folder itself is the root."""
        top = cls(folder).attempt("rev-parse", "--show-toplevel")
        return cls(Path(top) if top else folder)

    def run(self, *args: str, env: dict[str, str] | None = None) -> str:
        """Git's output, without the last line end. `env` is added to the environment."""
        try:
            done = subprocess.run(
                ["git", *args], cwd=self.root, capture_output=True, env=os.environ | (env or {})
            )
        except FileNotFoundError:
            raise CheckError("git is not installed; install it", fault="runner") from None
        if done.returncode:
            reason = os.fsdecode(done.stderr).strip() or f"exit code {done.returncode}"
            raise CheckError(f"git {args[0]} failed: {reason}", fault="runner")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def attempt(self, *args: str) -> str | None:
        """Git's output, or None where it fails."""
        try:
            return self.run(*args)
        except CheckError:
            return None

    def find(self, ref: str) -> str | None:
        """The commit that a name stands for, if this clone has it."""
        if ref in self._commits:
            return ref
        commit = self.attempt("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        self._commits.update(filter(None, [commit]))
        return commit

    def resolve(self, ref: str) -> str:
        if commit := self.find(ref):
            return commit
        message = f"{ref!r} names no commit in this clone; check its spelling, or fetch it"
        raise CheckError(message, fault="runner")

    def merge_base(self, base: str, head: str = "HEAD") -> str:
        if commit := self.attempt("merge-base", "--end-of-options", base, head):
            self._commits.add(commit)
            return commit
        for ref in (base, head):
            self.resolve(ref)  # A name that is unknown is the likelier cause.
        message = f"{base} and {head} share no history here; try `git fetch --unshallow`"
        raise CheckError(message, fault="runner")

    def edits(self) -> str:
        """A hash of the uncommitted edits to tracked files, or nothing if there are none."""
        whole = ("--binary", "--submodule=diff", "--ignore-submodules=untracked")
        patch = self.run("diff-index", "-p", *whole, "HEAD", "--")
        return patch and hashlib.sha256(os.fsencode(patch)).hexdigest()

    def blob(self, name: str) -> bytes:
        questions, answers = self._reader.stdin, self._reader.stdout
        assert questions and answers
        questions.write(f"{name}\n".encode())
        questions.flush()
        header = answers.readline().split()
        if len(header) != 3:
            raise CheckError(f"this clone lacks git object {name}; fetch it", fault="runner")
        return answers.read(int(header[2]) + 1)[:-1]

    @cached_property
    def _reader(self) -> subprocess.Popen[bytes]:
        """One process answers for every file: a ledger has thousands."""
        command = ["git", "cat-file", "--batch"]
        reader = subprocess.Popen(
            command, cwd=self.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        weakref.finalize(self, reader.communicate)
        return reader


def is_blob(data: bytes, name: str) -> bool:
    """Whether these are the bytes that git knows by an object name."""
    algorithm = hashlib.sha1 if len(name) == 40 else hashlib.sha256
    return algorithm(b"blob %d\0%b" % (len(data), data)).hexdigest() == name
