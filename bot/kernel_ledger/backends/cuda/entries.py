"""From the `entry` that a contract gives to a kernel's symbol."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

from kernel_ledger.core.problems import CheckError

_MAX_LISTED = 12
_TEMPLATE = re.compile(
    r"template\s*<([^;{}]+?)>[\w\s]*?(?:__\w+\([^;{}]*?\)\s*)?\b__global__\b"
    r"[^;{}]*?\b(?!__|sizeof)(\w+)\s*\("
)


@dataclass(frozen=True)
class Name:
    symbol: str
    plain: str  # `ns::reduce<float, 256>`
    types: str | None = None  # `float const*, int`; an `extern "C"` symbol does not tell

    @property
    def borrowed(self) -> bool:
        """Whether a library's header brought it in."""
        return self.plain.startswith(("cub::", "thrust::"))

    @property
    def full(self) -> str:
        return self.plain if self.types is None else f"{self.plain}({self.types})"


def demangle(symbol: str) -> Name:
    # With -rdc, a static kernel's symbol starts with its file's identity.
    text = _demangled(re.sub(r"^__nv_static_\w+?__Z", "_Z", symbol))
    text = re.sub(r"\b(\d+)u?l*\b", r"\1", text.replace("(anonymous namespace)::", ""))
    if not text.endswith(")"):
        return Name(symbol, symbol)
    opening = _last_outside_brackets("(", text)
    # A template's name follows its return type, which may be an `enable_if`.
    start = _last_outside_brackets(" ", text[:opening]) + 1
    return Name(symbol, text[start:opening], text[opening + 1 : -1])


def _last_outside_brackets(character: str, text: str) -> int:
    depth = 0
    for at in reversed(range(len(text))):
        depth += (text[at] in ")>") - (text[at] in "(<")
        if text[at] == character and not depth:
            return at
    return -1


def _demangled(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    text = _runtime()["__cxa_demangle"]
    text.restype = ctypes.POINTER(ctypes.c_char)
    if not (pointer := text(symbol.encode(), None, None, None)):
        return symbol
    demangled = ctypes.string_at(pointer).decode()
    _runtime().free(pointer)
    return demangled


@cache
def _runtime() -> ctypes.CDLL:
    return ctypes.CDLL("libstdc++.so.6")


def spellings(names: Sequence[Name]) -> dict[str, str]:
    """For each symbol, the entry that names it: an overload needs its parameters' types."""
    plain = [name.plain for name in names]
    return {n.symbol: n.plain if plain.count(n.plain) == 1 else n.full for n in names}


def find(entry: str, names: Sequence[Name]) -> str | None:
    """The symbol. Namespaces and template arguments may be left out where one kernel fits."""
    wanted = _squeezed(entry)
    forms = {n: [_squeezed(f) for f in (n.full, n.plain, n.plain.partition("<")[0])] for n in names}
    fitting = (
        [name for name in names if name.symbol == entry]
        or [name for name in names if wanted in forms[name][:2]]
        or [name for name in names if any(f"::{f}".endswith(f"::{wanted}") for f in forms[name])]
    )
    if len(fitting) > 1:
        choices = _listed(entry, list(spellings(fitting).values()))
        raise CheckError(f"the entry {entry!r} fits several kernels; choose from {choices}")
    return fitting[0].symbol if fitting else None


def missing(entry: str, names: Sequence[Name], sources: Iterable[str], why: str) -> CheckError:
    """Templates that nothing instantiates are in no image, so they are sought in the sources."""
    texts = (re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL) for text in sources)
    templates = [
        f"{name}<{' '.join(parameters.split())}>"
        for text in texts
        for parameters, name in _TEMPLATE.findall(text)
    ]
    own = spellings([name for name in names if not name.borrowed])
    candidates = list(dict.fromkeys([*templates, *own.values()]))
    choices = f"choose from {_listed(entry, candidates)}" if candidates else "it has no __global__"
    reason = f" ({why}; a template needs its namespace and arguments)" if why else ""
    return CheckError(f"the source has no kernel {entry!r}{reason}; {choices}")


def _listed(entry: str, candidates: list[str]) -> str:
    nearest = get_close_matches(entry, candidates, n=_MAX_LISTED, cutoff=0)
    rest = len(candidates) - len(nearest)
    return ", ".join(map(repr, nearest)) + (f" and {rest} more" if rest else "")


def _squeezed(name: str) -> str:
    return re.sub(r"\s|(?<=\d)[uU]?[lL]*(?=\s*[,>])", "", name).removeprefix("::")
