"""Which of a repository's files this process opens for reading, as Python's audit events tell.

A file that C code or another process opens by itself raises no event, and is not seen.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

_LEFT_OUT = {"site-packages", "dist-packages", "__pycache__"}
_BETWEEN_NAMES = re.compile(r"""[\s=,;<>|&@()'"]+""")  # in a shell's line, or `--flag=file`


@contextmanager
def noting(root: Path) -> Iterator[set[str]]:
    """The files that any thread opens meanwhile, by their POSIX paths from `root`.

    A file that is reached through a link is there under both names.
    """
    _install_hook()
    _blocks.append(block := _Block(root))
    try:
        yield block.paths
    finally:
        _blocks.remove(block)


class _Block:
    def __init__(self, root: Path) -> None:
        self.paths: set[str] = set()
        self._roots, self._tools = _prefixes(root.absolute(), sys.prefix, sys.base_prefix)

    def note(self, file: str) -> None:
        for path in (file.removeprefix(root) for root in self._roots if file.startswith(root)):
            if _LEFT_OUT.isdisjoint(path.split("/")) and not path.startswith(self._tools):
                self.paths.add(path)


_blocks: list[_Block] = []


@cache
def _prefixes(root: Path, *environments: str) -> tuple[set[str], tuple[str, ...]]:
    """The root's names, and what it holds of the virtual environment and of this package."""
    real = root.resolve()
    tools = (Path(p).resolve() for p in (*environments, str(Path(__file__).parents[1])))
    return (
        {f"{folder}/".replace("//", "/") for folder in (root, real)},
        tuple(f"{p.relative_to(real)}/" for p in tools if real in p.parents),
    )


@cache
def _install_hook() -> None:
    """Once, since a hook can't be removed."""
    sys.addaudithook(_hear)


def _hear(event: str, args: tuple[Any, ...]) -> None:
    if event in _NAMED and _blocks:
        # What a hook raises would come out of the call, in place of that call's own error.
        with suppress(OSError, TypeError, ValueError):
            for name in _NAMED[event](*args):
                _note(os.fsdecode(name))


def _note(name: str) -> None:
    # `os.path`, since this runs at every `open` and pathlib is several times slower.
    if name.endswith(".pyc"):
        with suppress(ValueError):  # It is in no cache, so it stands for itself.
            name = source_from_cache(name)
    if os.path.isfile(name):  # noqa: PTH113
        spelt, real = os.path.abspath(name), os.path.realpath(name)  # noqa: PTH100
        # A `..` that follows a link leads elsewhere than it seems to.
        misleading = ".." in name and os.path.realpath(spelt) != real
        for file in {real} if misleading else {spelt, real}:
            for block in tuple(_blocks):
                block.note(file)


def _if_read(file: Any, mode: object, flags: int) -> Iterable[Any]:
    return () if flags & (os.O_WRONLY | os.O_TRUNC) or isinstance(file, int) else (file,)


def _in_command(words: Iterable[Any], folder: Any = None) -> Iterator[str]:
    for word in map(os.fsdecode, words):
        for name in {word, *_BETWEEN_NAMES.split(word)}:
            yield os.path.join(os.fsdecode(folder or ""), name)  # noqa: PTH118


# For each event, the names of files in its arguments.
_NAMED: dict[str, Callable[..., Iterable[Any]]] = {
    "open": _if_read,
    "ctypes.dlopen": lambda name: (name,) if name else (),
    "import": lambda module, extension, *_: (extension,) if extension else (),
    "subprocess.Popen": lambda program, args, cwd, env: _in_command([program, *args], cwd),
    "os.posix_spawn": lambda program, args, env: _in_command([program, *args]),
    "os.system": lambda line: _in_command([line]),
}
