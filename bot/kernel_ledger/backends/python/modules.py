"""A kernel's sources as modules. Only the child process imports this."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from kernel_ledger.core import loading


@dataclass(frozen=True)
class _Imports:
    """What a source's `import` statements find, kept while another source runs."""

    folders: list[str]
    modules: dict[str, ModuleType]


class Modules:
    """Each is loaded once, so that its steps share its globals.

    Two of them may each have a `helpers.py` beside them, and may import it only when called.
    """

    def __init__(self, root: Path, pythonpath: Sequence[str]) -> None:
        self._root = root
        self._pythonpath = pythonpath
        self._loaded: dict[str, ModuleType] = {}
        self._kept: dict[str, _Imports] = {}
        self._current: str | None = None
        self._at_first = _Imports(list(sys.path), {})
        self._libraries = set(sys.modules)

    def enter(self, path: str) -> ModuleType:
        """From now on, imports are this source's."""
        if self._current not in (None, path):
            self._swap_for(self._kept.get(path, self._at_first))
        self._current = path
        if path not in self._loaded:
            self._loaded[path] = loading.load_module(self._root, path, self._pythonpath)
        return self._loaded[path]

    def _swap_for(self, imports: _Imports) -> None:
        assert self._current
        own = {}
        for name in sys.modules.keys() - self._libraries:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str) and loading.place_in(self._root, [(file, None)])[0]:
                own[name] = sys.modules.pop(name)
            else:
                self._libraries.add(name)
        self._kept[self._current] = _Imports(list(sys.path), own)
        sys.path[:] = imports.folders
        sys.modules.update(imports.modules)
