"""A kernel's revision: a hash of all that its result rests on.

Files count by their content and not their path, so that moving one changes nothing. Values that are
left at their default are left out, so that a key added in a later release changes nothing either.
"""

from __future__ import annotations

import codecs
import dataclasses
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from kernel_ledger.contracts.dispatch import Code, Verbatim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.includes import Function, closure
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.tree import PinnedTree, Tree

# Raise it when the same kernel and contract would give other figures: new cases, inputs, bounds or
# catalogue references. Every entry then goes stale.
PROTOCOL = 1

_LFS_POINTER = re.compile(rb"version \S+git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize [0-9]+\n\Z")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Hasher:
    """Hashes the contracts of one tree, reading each file once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = PinnedTree(tree)
        self.file = cache(self._file)
        self.files = cache(self._files)
        self._catalogue: dict[str, str] = {}

    def revision(self, contract: Contract, others: Iterable[Contract] = ()) -> str:
        return digest(PROTOCOL, *(self._contract(one) for one in (contract, *others)))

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
        try:
            depends = [self._glob(contract, pattern) for pattern in contract.depends]
            return digest(self._spell(contract, contract.code.pythonpath), depends)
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

    def _spell(self, value: Any, pythonpath: tuple[str, ...]) -> object:
        """The one spelling of a value."""
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, int | float):
            return int(value) if value and value % 1 == 0 else repr(float(value))
        if isinstance(value, tuple):
            return [self._spell(item, pythonpath) for item in value]
        if isinstance(value, Mapping):
            return [(key, self._spell(value[key], pythonpath)) for key in sorted(value)]
        if isinstance(value, DType):
            return value.name
        if isinstance(value, Verbatim):
            return repr(value.value)  # 2 and 2.0 are different C
        if isinstance(value, Function):
            return self.function(value, pythonpath)
        if getattr(value, "claim", None) and not value.reference:  # an op of the catalogue
            if value.name not in self._catalogue:
                self._catalogue[value.name] = digest(self._fields(value, pythonpath))
            return self._catalogue[value.name]
        if isinstance(value, Code):
            folders = value.pythonpath if value.backend == "python" else value.include
            sources = (self.files(value.sources, folders),)
            value = dataclasses.replace(value, sources=sources, include=(), pythonpath=())
        return self._fields(value, pythonpath)

    def _fields(self, value: Any, pythonpath: tuple[str, ...]) -> object:
        kind: type = type(value)
        stated = ((name, getattr(value, name), usual) for name, usual in _defaults(kind))
        return [(name, self._spell(v, pythonpath)) for name, v, usual in stated if v != usual]


@cache
def _defaults(kind: type) -> list[tuple[str, object]]:
    return sorted(
        (f.name, f.default if f.default_factory is dataclasses.MISSING else f.default_factory())
        for f in dataclasses.fields(kind)
        if f.compare
    )
