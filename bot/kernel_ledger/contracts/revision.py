"""A kernel's revision: a hash of all that its result rests on.

Files count by their content and not their path, so that moving one changes nothing.
"""

from __future__ import annotations

import codecs
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache

from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.fingerprint import digest
from kernel_ledger.core.includes import Function, closure
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.tree import PinnedTree, Tree

# Raise it when the same kernel and contract would give other figures: new cases, inputs, bounds or
# catalogue references. Every entry then goes stale.
PROTOCOL = 1

_LFS_POINTER = re.compile(rb"version \S+git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize [0-9]+\n\Z")


class Hasher:
    """Hashes the contracts of one tree, reading each file once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = PinnedTree(tree)
        self.file = cache(self._file)
        self.files = cache(self._files)

    def revision(self, contract: Contract, others: Iterable[Contract] = ()) -> str:
        return digest(PROTOCOL, *(self._contract(one) for one in (contract, *others)))

    def sources(self, contract: Contract) -> Sequence[str]:
        return contract.code.backend.closure(self.tree, contract.code)

    def function(self, function: Function | None, pythonpath: tuple[str, ...]) -> str:
        if function is None:
            return ""
        return digest(function.name, self.files((function.path,), pythonpath))

    def _file(self, path: str) -> str | None:
        data = self.tree.read(path)
        if data is None:
            return None
        if pointer := _LFS_POINTER.match(data):  # git holds the hash, and the disk the content
            return pointer[1].decode()
        if b"\0" not in data:
            data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        return hashlib.sha256(data).hexdigest()

    def _files(self, paths: tuple[str, ...], folders: tuple[str, ...]) -> str:
        for path in (path for path in paths if self.file(path) is None):
            nearby = self.tree.files(path.rpartition("/")[0]) if "/" in path else []
            raise FileNotFoundError(path, unknown("file", path, nearby))
        return digest(*map(self.file, closure(self.tree, paths, folders)))

    def _contract(self, contract: Contract) -> str:
        code, (values, functions) = contract.code, contract.fingerprint
        try:
            return digest(
                values,
                self.files(code.sources, ()),
                [self.file(path) for path in self.sources(contract)],
                [self.function(function, code.pythonpath) for function in functions],
                [self._glob(contract, pattern) for pattern in contract.depends],
            )
        except FileNotFoundError as error:
            path, message = error.args
            key = "source" if path in contract.code.sources else None
            raise contract.error(f"{message} (paths start at the repository's root)", key) from None
        except CheckError as error:
            if error.problem.kernel:
                raise
            raise contract.error(str(error), "source") from None

    def _glob(self, contract: Contract, pattern: str) -> Sequence[str | None]:
        if not (paths := self.tree.glob(pattern)):
            raise contract.error(f"{pattern!r} matches no file; correct it", "depends")
        return [self.file(path) for path in paths]
