"""A kernel's revision: a hash of all that its result rests on.

Files count by their content, and by their name only where that matters. So moving a source
changes nothing.
"""

from __future__ import annotations

import codecs
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from kernel_ledger.backends.directives import Macros
from kernel_ledger.backends.dispatch import Verbatim
from kernel_ledger.backends.model import Code
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import imports
from kernel_ledger.core.fingerprint import Deferred, digest
from kernel_ledger.core.includes import Closure, Function
from kernel_ledger.core.pinned import PinnedTree
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.tree import MAX_FILE_BYTES, Tree

# Raise it when the same kernel and contract would give other figures: new cases, inputs or bounds.
# Every entry then goes stale.
PROTOCOL = 3

UNKNOWN = "?"  # the stamp of a file that can't be read

_MOST_STAMPED_BYTES = 2**30
_MOST_SUGGESTIONS = 16  # Each costs a search among all the files of a folder.
_LFS_POINTER = re.compile(rb"version \S+git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize [0-9]+\n\Z")


class Revisions(Mapping[str, str]):
    """By kernel. Each is worked out when it is first read."""

    def __init__(self, deferred: Mapping[str, Deferred]) -> None:
        self.deferred = deferred

    def __getitem__(self, kernel: str) -> str:
        return self.deferred[kernel].text

    def __iter__(self) -> Iterator[str]:
        return iter(self.deferred)

    def __len__(self) -> int:
        return len(self.deferred)

    def differ(self, kernel: str, others: Revisions, name: str) -> bool:
        """Whether a kernel's is another than that of `name` among the others, if they have one."""
        return self.deferred[kernel] != others.deferred.get(name)


class Hasher:
    """Hashes the contracts of one tree, reading each file once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = PinnedTree(tree)
        self.file = cache(self._file)
        self._digest = cache(self._closure_digest)
        self._compiled = cache(self._compiled_closure)
        self._imported = cache(self._imported_closure)
        self._glob = cache(self.tree.glob)
        self._suggestions: dict[str, str] = {}

    def revision(self, contract: Contract, others: Iterable[Contract] = ()) -> Deferred:
        return Deferred(digest, PROTOCOL, *(self._contract(one) for one in (contract, *others)))

    def sources(self, contract: Contract) -> Sequence[str]:
        """The kernel's sources, and all that they can include or import."""
        return self._compiled(contract.code, _macros(contract)).files

    def paths(self, contract: Contract) -> frozenset[str]:
        """All that is in one contract's revision, both as it is named and where links lead.

        A submodule's folder stands for all in it.
        """
        code, paths = contract.code, set[str]()
        named = set(self._compiled(code, _macros(contract)).spellings)
        for function in contract.fingerprint.functions:
            named |= self._imported(function.path, code.pythonpath).spellings
        for path in named.union(*map(self._glob, contract.depends)):
            submodule = self.tree.submodule_of(path)
            paths |= {submodule} if submodule else {path, self.tree.real(path) or path}
        return frozenset(paths)

    def function(self, function: Function | None, pythonpath: tuple[str, ...]) -> str:
        if function is None:
            return ""
        return digest(function.name, self._digest(self._imported(function.path, pythonpath)))

    def stamp(self, path: str) -> str:
        """As `file`, for one that is in no revision and may be large. Empty, if it is absent."""
        try:
            return self.file(path, _MOST_STAMPED_BYTES) or ""
        except CheckError:
            return UNKNOWN

    def _file(self, path: str, limit: int = MAX_FILE_BYTES) -> str | None:
        data = self.tree.read(path, limit)
        if data is None:
            return None
        if pointer := _LFS_POINTER.match(data):  # git holds the hash, and the disk the content
            return pointer[1].decode()
        if b"\0" not in data:
            data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        return hashlib.sha256(data).hexdigest()

    def _compiled_closure(self, code: Code, macros: Macros) -> Closure:
        return code.backend.closure(self.tree, code, macros)

    def _imported_closure(self, path: str, pythonpath: tuple[str, ...]) -> Closure:
        return imports.closure(self.tree, [path], pythonpath)

    def _closure_digest(self, closure: Closure) -> str:
        return digest(closure.names, *map(self.file, closure.files))

    def _contract(self, contract: Contract) -> Deferred:
        code, (values, functions) = contract.code, contract.fingerprint
        try:
            for path in (*code.sources, *(function.path for function in functions)):
                if self.file(path) is None:
                    message = f"{self._unknown(path)} (paths start at the repository's root)"
                    raise contract.error(message, "source" if path in code.sources else None)
            return Deferred(
                digest,
                values,
                self._digest(self._compiled(code, _macros(contract))),
                [self.function(function, code.pythonpath) for function in functions],
                [self._depends(contract, pattern) for pattern in contract.depends],
            )
        except CheckError as error:
            if error.problem.kernel:
                raise
            raise contract.error(str(error), "source") from None

    def _depends(self, contract: Contract, pattern: str) -> object:
        if not (paths := self._glob(pattern)):
            raise contract.error(f"{pattern!r} matches no file; correct it", "depends")
        return [(path, self.file(path)) for path in paths]

    def _unknown(self, path: str) -> str:
        if path not in self._suggestions and len(self._suggestions) < _MOST_SUGGESTIONS:
            nearby = self.tree.tree.files(path.rpartition("/")[0]) if "/" in path else []
            self._suggestions[path] = unknown("file", path, nearby)
        return self._suggestions.get(path) or unknown("file", path, ())


def _macros(contract: Contract) -> Macros:
    """The defines that are text, and so may name a header."""
    return tuple(
        (name, given.value.strip())
        for step in contract.steps
        for name, given in sorted(step.defines.items())
        if isinstance(given, Verbatim) and isinstance(given.value, str)
    )
