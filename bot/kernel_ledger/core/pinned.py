"""A tree as revisions see it, where a submodule is one opaque thing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from kernel_ledger.core.tree import MAX_FILE_BYTES, Tree


class PinnedTree(Tree):
    """Every path inside a submodule is a file, which reads as its name and the submodule's state.

    A commit holds none of a submodule's files, so only thus do the disk and git agree. A listing
    has the submodule's folder in their place.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.commit = tree.commit
        self._state = cache(tree.state_of)

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        real = self.real(path)
        if real and (submodule := self._holding(real)):
            return ascii((self._state(submodule), real.removeprefix(submodule))).encode()
        return self.tree.read(real, limit) if real else None

    def link(self, path: str) -> str | None:
        return None if self._holding(path) else self.tree.link(path)

    @cached_property
    def versioned(self) -> Sequence[str]:
        return sorted([*self.tree.versioned, *self.submodules])

    @property
    def submodules(self) -> Mapping[str, str]:
        return self.tree.submodules

    def submodule_of(self, path: str) -> str | None:
        return self._holding(self.real(path) or "") if self.submodules else None

    def _holding(self, real: str) -> str | None:
        return next((one for one in self.submodules if f"{real}/".startswith(f"{one}/")), None)
