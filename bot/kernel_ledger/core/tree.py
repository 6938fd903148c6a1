"""A repository's files, on disk or in a git commit, behind one interface."""

from __future__ import annotations

import os
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from kernel_ledger.core.git import Git, is_blob
from kernel_ledger.core.problems import CheckError

MAX_FILE_BYTES = 16 * 2**20
_LINK, _GITLINK = "120000", "160000"  # git's modes for a symbolic link and a submodule


class Tree(ABC):
    """Paths are POSIX, and start at the repository's root."""

    commit: str | None

    @abstractmethod
    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """A file's bytes, or None if there is no such file inside the repository."""

    @abstractmethod
    def files(self, folder: str = "") -> list[str]:
        """Every file below a folder, sorted."""

    @property
    def submodules(self) -> Mapping[str, str]:
        """The commit of each, by path."""
        return {}

    def text(self, path: str, limit: int = MAX_FILE_BYTES) -> str | None:
        """A file's text, with no byte-order mark and with Unix line ends."""
        data = self.read(path, limit)
        return None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def glob(self, pattern: str) -> list[str]:
        """The files that a pattern names. `**` crosses folders; a folder names all in it."""
        return list(filter(_glob(pattern).fullmatch, self._versioned))

    @cached_property
    def _versioned(self) -> list[str]:
        return self.files()


class DiskTree(Tree):
    """The working tree, uncommitted edits included. A file stays as it was when first read."""

    def __init__(self, root: Path, commit: str | None = None) -> None:
        self.root = root.resolve()
        self.commit = commit
        self._contents: dict[str, bytes | None] = {}
        self._real_folder = cache(lambda folder: os.path.realpath(self.root / folder))

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        if path not in self._contents:
            try:
                self._contents[path] = self._load(path, limit)
            except (OSError, ValueError) as error:
                raise CheckError(f"can't be read: {error}", file=path) from None
        _check_size(path, len(self._contents[path] or b""), limit)
        return self._contents[path]

    def files(self, folder: str = "") -> list[str]:
        start = len(str(self.root).rstrip("/")) + 1
        walk = os.walk(self.root / folder)
        return sorted(f"{parent}/{name}"[start:] for parent, _, names in walk for name in names)

    def _load(self, path: str, limit: int) -> bytes | None:
        folder, name = posixpath.split(path)
        file = Path(self._real_folder(folder), name)
        if file.is_symlink():
            file = Path(os.path.realpath(file))
        if not (file.parts[: len(self.root.parts)] == self.root.parts and file.is_file()):
            return None
        _check_size(path, file.stat().st_size, limit)
        return file.read_bytes()

    @cached_property
    def _versioned(self) -> list[str]:
        # What git ignores is in no commit, so it would make the same tree hash differently there.
        listing = Git(self.root).attempt("ls-files", "-zco", "--exclude-standard")
        if not listing:
            return self.files()
        return sorted({path for path in listing.split("\0") if (self.root / path).is_file()})

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        if not (self.root / ".gitmodules").exists():
            return {}
        rows = (Git(self.root).attempt("ls-files", "-zs") or "").split("\0")
        staged = {row.split("\t", 1)[1]: row.split()[1] for row in rows if row.startswith(_GITLINK)}
        present = (path for path in staged if (self.root / path / ".git").exists())
        return staged | {path: Git(self.root / path).resolve("HEAD") for path in present}


class GitTree(Tree):
    """A commit, read from git's objects. Nothing is checked out."""

    def __init__(self, git: Git, commit: str, near: Tree | None = None) -> None:
        """`near` is a tree that holds most of the same files, and is quicker to ask than git."""
        self.git = git
        self.commit: str = git.resolve(commit)
        self._near = near

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        blob = self._blobs.get(self._follow_links(posixpath.normpath(path)))
        if blob is None:
            return None
        _check_size(path, blob[2], limit)
        with suppress(CheckError):
            if self._near and (guess := self._near.read(path, blob[2])) and is_blob(guess, blob[1]):
                return guess
        return self.git.blob(blob[1])

    def files(self, folder: str = "") -> list[str]:
        return [path for path in self._blobs if not folder or path.startswith(f"{folder}/")]

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        return {path: name for path, (mode, _, name, _) in self._rows if mode == _GITLINK}

    @cached_property
    def _blobs(self) -> dict[str, tuple[str, str, int]]:
        """Each file's mode, object name and size."""
        rows = self._rows
        return {
            path: (mode, name, int(size))
            for path, (mode, kind, name, size) in rows
            if kind == "blob"
        }

    @cached_property
    def _rows(self) -> list[tuple[str, list[str]]]:
        rows = (
            row.split("\t", 1)
            for row in self.git.run("ls-tree", "-rlz", self.commit).split("\0")[:-1]
        )
        return sorted((path, fields.split()) for fields, path in rows)

    @cached_property
    def _links(self) -> dict[str, str]:
        return {path: name for path, (mode, name, _) in self._blobs.items() if mode == _LINK}

    def _follow_links(self, path: str) -> str:
        """Resolve symbolic links as the disk would. A loop resolves to no file."""
        for _ in range(16):
            link = next((p for p in self._links if f"{path}/".startswith(f"{p}/")), None)
            if link is None:
                return path
            target = os.fsdecode(self.git.blob(self._links[link])) + path[len(link) :]
            path = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
        return ""


class PinnedTree(Tree):
    """A tree in which any path inside a submodule reads as that submodule's commit.

    A commit holds none of a submodule's files, so only thus do the disk and git agree.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.commit = tree.commit

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        for folder, commit in self.tree.submodules.items():
            if path.startswith(f"{folder}/"):
                return commit.encode()
        return self.tree.read(path, limit)

    def files(self, folder: str = "") -> list[str]:
        return self.tree.files(folder)

    def glob(self, pattern: str) -> list[str]:
        return self.tree.glob(pattern)


def inside(path: str) -> str:
    """Normalise a path from a contract. Raises ValueError if it leaves the repository."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith("/") or normal.split("/")[0] == ".." or "\0" in normal:
        raise ValueError(f"{path!r} leaves the repository; paths start at its root")
    return normal


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.rstrip("/"))
    return re.compile("".join(wildcards.get(p) or re.escape(p) for p in pieces) + "(?:/.*)?")


def _check_size(path: str, size: int, limit: int) -> None:
    if size > limit:
        raise CheckError(f"is {size:,} bytes long, and the limit is {limit:,}", file=path)
