"""Running the repository's own Python. Only the processes that measure do this."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any

from kernel_ledger.core.includes import Function, import_roots
from kernel_ledger.core.problems import CheckError, unknown

# The function of the innermost `blaming`, for those who must name it after a crash.
BLAMED: ContextVar[Function | None] = ContextVar("blamed", default=None)


class NoFunctionError(Exception):
    """A name leads to no function. The caller knows whose mistake that is."""


def load(root: Path, function: Function, pythonpath: Sequence[str] = ()) -> Callable[..., Any]:
    """Import a function afresh. What its module raises on import is left to the caller."""
    try:
        return find(load_module(root, function.path, pythonpath), function.name)
    except NoFunctionError as error:
        raise CheckError(str(error), file=function.path) from None


def load_module(root: Path, path: str, pythonpath: Sequence[str] = ()) -> ModuleType:
    """Import a file afresh. What it raises on import is left to the caller."""
    roots = [(root / folder).resolve() for folder in import_roots(path, pythonpath)]
    _forget_earlier_loads()
    _added_roots.extend(dict.fromkeys(map(str, roots)))
    sys.path[:0] = _added_roots
    if _find_in_repository not in sys.path_hooks:
        sys.path_hooks.insert(0, _find_in_repository)
    sys.path_importer_cache.clear()

    file = (root / path).resolve()
    if package := _package(file):
        home, name = package
        if str(home) not in _added_roots:
            _added_roots.append(str(home))
            sys.path.insert(0, str(home))
        return importlib.import_module(name)
    # A name of its own, since `random.py` or `numpy.py` are fair names for a file of kernels.
    loader = _Traceless(f"_repository_{file.stem}", str(file))
    spec = importlib.util.spec_from_file_location(loader.name, file, loader=loader)
    if spec is None or file.suffix != ".py":
        raise CheckError("is not a Python file", file=path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def find(module: ModuleType, name: str, noun: str = "function") -> Callable[..., Any]:
    """The function that a name, or one with dots in it, leads to."""
    found: object = module
    for part in name.split("."):
        if not hasattr(found, part):
            names = [n for n in dir(found) if n[0] != "_" and callable(getattr(found, n, None))]
            raise NoFunctionError(unknown(noun, part, names))
        found = getattr(found, part)
    if not callable(found):
        raise NoFunctionError(f"{name} is not a function")
    return found


@contextmanager
def blaming(root: Path, function: Function, lead: str) -> Iterator[None]:
    """Turn whatever the contract's own Python raises into an error at its line."""
    outer = BLAMED.set(function)
    try:
        yield
    except CheckError:
        raise
    except BaseException as error:  # Even `pytest.skip` must not end the process.
        message, file, line = describe(error, root)
        raise CheckError(f"{lead} {message}", file=file or function.path, line=line) from None
    finally:
        BLAMED.reset(outer)


def describe(error: BaseException, root: Path) -> tuple[str, str | None, int | None]:
    """An exception in one line, with the last file and line of the repository that it passed."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    return f"{type(error).__name__}: {error}", *place_in(root, reversed(places))


def place_in(root: Path, places: Iterable[tuple[str, int | None]]) -> tuple[str | None, int | None]:
    """The first of these files and lines that is the repository's."""
    for filename, line in places:
        if _is_the_repositorys(Path(filename), [root]):
            return Path(filename).relative_to(root).as_posix(), line
    return None, None


_added_roots: list[str] = []


class _Traceless(machinery.SourceFileLoader):
    """Leaves no `__pycache__` in the repository.

    `sys.dont_write_bytecode` would hold for libraries too. Where those were installed without
    bytecode, as uv does it, every kernel's process would then compile them again.
    """

    def set_data(self, *args: object, **options: object) -> None:
        pass


def _find_in_repository(folder: str) -> machinery.FileFinder:
    roots = [Path(root) for root in _added_roots]
    if not (_is_the_repositorys(Path(folder), roots) and Path(folder).is_dir()):
        raise ImportError  # which passes the folder to the next hook
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_Traceless, machinery.SOURCE_SUFFIXES),
    )


def _forget_earlier_loads() -> None:
    """Two folders may each hold a `helpers.py`, and each must get its own."""
    roots = [Path(folder) for folder in _added_roots]
    for name, module in list(sys.modules.items()) if roots else ():
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and _is_the_repositorys(Path(file), roots):
            del sys.modules[name]
    for folder in _added_roots:
        if folder in sys.path:
            sys.path.remove(folder)
    _added_roots.clear()


def _is_the_repositorys(file: Path, roots: Sequence[Path]) -> bool:
    """A checkout may hold its virtual environment, and even this package."""
    installed = {"site-packages", "dist-packages", "kernel_ledger"}.intersection(file.parts)
    return not installed and any(file.is_relative_to(root) for root in roots)


def _package(file: Path) -> tuple[Path, str] | None:
    """For a file in a package: the folder that holds the package, and the module's full name."""
    home = file.parent
    while (home / "__init__.py").is_file() and home != home.parent:
        home = home.parent
    if home == file.parent:
        return None
    return home, ".".join(file.relative_to(home).with_suffix("").parts).removesuffix(".__init__")
