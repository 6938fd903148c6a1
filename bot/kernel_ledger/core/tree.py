"""A repository's files, on disk or in a git commit, behind one interface."""

from __future__ import annotations

import os
import posixpath
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from kernel_ledger.core.git import Git, is_blob
from kernel_ledger.core.problems import CheckError

MAX_FILE_BYTES = 16 * 2**20
MAX_LINKED_FOLDERS = 10_000  # in one listing
_MAX_HOPS = 40  # links in one path, as in Linux
_LINK, _GITLINK = "120000", "160000"  # git's modes for a symbolic link and a submodule


class Tree(ABC):
    """Paths are POSIX, and start at the repository's root.

    Links are followed here and not by the subclasses, so that the disk and git can't differ.
    """

    commit: str | None

    @abstractmethod
    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """A file's bytes, or None if there is no such file inside the repository."""

    @property
    @abstractmethod
    def versioned(self) -> Sequence[str]:
        """Every file and link that git keeps or would keep, sorted."""

    def link(self, path: str) -> str | None:
        """What the link at this very place holds, if there is one."""
        return None

    @property
    def submodules(self) -> Mapping[str, str]:
        """The commit that is recorded for each, by path."""
        return {}

    def state_of(self, submodule: str) -> str:
        """Changes whenever the submodule's files do."""
        return self.submodules[submodule]

    def submodule_of(self, path: str) -> str | None:
        """The submodule that stands in for a path's file. Only in a `PinnedTree` does one."""
        return None

    def text(self, path: str, limit: int = MAX_FILE_BYTES) -> str | None:
        """A file's text, with no byte-order mark and with Unix line ends."""
        data = self.read(path, limit)
        return None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def real(self, path: str) -> str | None:
        """With every link followed, and "" for the root. None if it loops or leaves the root."""
        if path not in self._reals:
            folder, slash, name = path.rpartition("/")
            parent = self._real_folder(folder + slash)
            self._reals[path] = None if parent is None else self._follow(parent, name)
        return self._reals[path]

    def holds(self, path: str) -> bool:
        """Whether git keeps a file, or would."""
        return self.real(path) in self._versioned_set or bool(self.submodule_of(path))

    def files(self, folder: str = "") -> list[str]:
        """Every file below a folder, sorted. A linked folder is entered unless it leads back."""
        return self._walk(folder, self._below)

    def kept(self, folder: str) -> list[str]:
        """As `files`, without those that git ignores: no commit would hash alike with them."""
        return self._walk(folder, self._versioned_below)

    def glob(self, pattern: str) -> list[str]:
        """The kept files that a pattern names. `**` crosses folders; a folder names all in it."""
        parts = pattern.rstrip("/").split("/")
        fixed = "/".join(takewhile(lambda part: "*" not in part and "?" not in part, parts))
        return [
            path
            for path in ([fixed] if self.holds(fixed) else self.kept(fixed))
            if matches(pattern, path) or (self.submodule_of(path) and _enters(parts, path))
        ]

    def _below(self, folder: str) -> Sequence[str]:
        """The files and links in a real folder, at any depth."""
        return self._versioned_below(folder)

    def _versioned_below(self, folder: str) -> Sequence[str]:
        paths = self.versioned
        if not folder:
            return paths
        # "0" is the character after "/".
        return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]

    @cached_property
    def _versioned_set(self) -> frozenset[str]:
        return frozenset(self.versioned)

    @cached_property
    def _reals(self) -> dict[str, str | None]:
        return {}

    @cached_property
    def _real_folder(self) -> Callable[[str], str | None]:
        return cache(lambda folder: None if folder.startswith("/") else self._follow("", folder))

    def _follow(self, here: str, path: str) -> str | None:
        left, hops = path.split("/")[::-1], 0
        while left:
            name = left.pop()
            if name == "..":
                if not here:
                    return None
                here = here.rpartition("/")[0]
            elif name not in ("", "."):
                place = f"{here}/{name}" if here else name
                if (target := self.link(place)) is None:
                    here = place
                elif (hops := hops + 1) > _MAX_HOPS or target.startswith("/"):
                    return None
                else:
                    left += target.split("/")[::-1]
        return here

    def _walk(self, folder: str, below: Callable[[str], Sequence[str]]) -> list[str]:
        found = []
        # Each folder as it is named, where it really is, and the links that led to it.
        folders: list[tuple[str, str | None, tuple[str, ...]]] = [(folder, self.real(folder), ())]
        for named, real, trail in folders:
            for path in () if real is None else below(real):
                name = posixpath.join(named, path.removeprefix(f"{real}/"))
                target = None if self.link(path) is None else self.real(path)
                if target is None or not below(target):
                    found.append(name)
                elif target and not any(one.startswith(f"{target}/") for one in (*trail, path)):
                    folders.append((name, target, (*trail, path)))
            if len(folders) > MAX_LINKED_FOLDERS:
                message = f"leads to more than {MAX_LINKED_FOLDERS:,} linked folders; remove links"
                raise CheckError(message, file=folder or ".")
        return sorted(found)


class DiskTree(Tree):
    """The working tree, uncommitted edits included. A file stays as it was when first read."""

    def __init__(self, root: Path, commit: str | None = None) -> None:
        self.root = root.resolve()
        self.commit = commit
        self._prefix = f"{self.root}/".replace("//", "/")
        self._contents: dict[str, bytes | None] = {}
        self._links: dict[str, str | None] = {}

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        if path not in self._contents:
            try:
                self._contents[path] = self._load(path, limit)
            except OSError as error:
                raise CheckError(f"can't be read: {error}", file=path) from None
        _check_size(path, len(self._contents[path] or b""), limit)
        return self._contents[path]

    def link(self, path: str) -> str | None:
        if path not in self._links:
            try:
                target = os.readlink(self._prefix + path)  # noqa: PTH115  (a Path is far slower)
            except (OSError, ValueError):
                target = None
            if target and target.startswith("/"):
                target = os.path.relpath(os.path.realpath(target), (self.root / path).parent)
            self._links[path] = target
        return self._links[path]

    @cached_property
    def versioned(self) -> Sequence[str]:
        listing = Git(self.root).attempt("ls-files", "-ztcdo", "--exclude-standard")
        if not listing:
            return sorted(self._below(""))
        rows = listing.split("\0")[:-1]
        # Deleted, left out of a sparse checkout, or another repository.
        absent = {row[2:] for row in rows if row[0] in "RS" or row[-1] == "/"}
        return sorted({row[2:] for row in rows} - absent - self.submodules.keys())

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        if not (self.root / ".gitmodules").exists():
            return {}
        rows = (Git(self.root).attempt("ls-files", "-zs") or "").split("\0")
        return {row.split("\t", 1)[1]: row.split()[1] for row in rows if row.startswith(_GITLINK)}

    def state_of(self, submodule: str) -> str:
        if not (self.root / submodule / ".git").exists():
            return self.submodules[submodule]
        git = Git(self.root / submodule)
        return git.resolve("HEAD") + git.edits()

    def _below(self, folder: str) -> Sequence[str]:
        found = []
        for parent, folders, names in os.walk(self._prefix + folder):
            start = f"{parent.rstrip('/')}/".removeprefix(self._prefix)
            found += [start + name for name in names]
            found += [start + name for name in folders if self.link(start + name) is not None]
        return found

    def _load(self, path: str, limit: int) -> bytes | None:
        real = self.real(path)
        if real is None or not os.path.isfile(self._prefix + real):  # noqa: PTH113
            return None
        with open(self._prefix + real, "rb", buffering=0) as file:  # noqa: PTH123
            _check_size(path, os.fstat(file.fileno()).st_size, limit)
            return file.read()


class GitTree(Tree):
    """A commit, read from git's objects. Nothing is checked out."""

    def __init__(self, git: Git, commit: str, near: Tree | None = None) -> None:
        """`near` is a tree that holds most of the same files, and is quicker to ask than git."""
        self.git = git
        self.commit: str = git.resolve(commit)
        self._near = near
        self._target = cache(lambda name: os.fsdecode(git.blob(name)))
        self.differences = cache(self._differences)

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        blob = self._blobs.get(self.real(path) or "")
        if blob is None:
            return None
        _check_size(path, blob[2], limit)
        with suppress(CheckError):
            if self._near and (guess := self._near.read(path, blob[2])) and is_blob(guess, blob[1]):
                return guess
        return self.git.blob(blob[1])

    def link(self, path: str) -> str | None:
        blob = self._blobs.get(path)
        return self._target(blob[1]) if blob and blob[0] == _LINK else None

    @cached_property
    def versioned(self) -> Sequence[str]:
        return list(self._blobs)

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        return {path: name for path, (mode, _, name, _) in self._rows if mode == _GITLINK}

    def _differences(self, commit: str | None) -> list[str]:
        """The tracked files that differ in another commit, or else in the working tree."""
        commits = [self.commit, commit] if commit else [self.commit]
        flags = ("--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules")
        # A checkout may be read-only, so git must not try to refresh its index.
        listing = self.git.run("diff", *flags, *commits, "--", env={"GIT_OPTIONAL_LOCKS": "0"})
        return listing.split("\0")[:-1]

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


def inside(path: str) -> str:
    """Normalise a path from a contract. Raises ValueError if it leaves the repository."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith("/") or normal.split("/")[0] == ".." or "\0" in normal:
        raise ValueError(f"{path!r} leaves the repository; paths start at its root")
    return normal


def matches(pattern: str, path: str) -> bool:
    return bool(_glob(pattern).fullmatch(path))


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.rstrip("/"))
    return re.compile("".join(wildcards.get(p) or re.escape(p) for p in pieces) + "(?:/.*)?")


def _enters(pattern: Sequence[str], folder: str) -> bool:
    """Whether a pattern's parts could name something in a folder."""
    parts = zip(takewhile(lambda part: "**" not in part, pattern), folder.split("/"), strict=False)
    return all(_glob(wanted).fullmatch(name) for wanted, name in parts)


def _check_size(path: str, size: int, limit: int) -> None:
    if size > limit:
        raise CheckError(f"is {size:,} bytes long, and the limit is {limit:,}", file=path)
