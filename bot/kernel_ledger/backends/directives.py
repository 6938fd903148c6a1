"""C's comments and preprocessor directives, read without running a preprocessor."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".def")

DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*\S|)\s*")

Macros = tuple[tuple[str, str], ...]  # each one's name, with any parameters, and its body

_INCLUDING = ("include", "include_next", "import", "embed")
_HAS_INCLUDE = re.compile(r'__has_include(?:_next)?\s*\(\s*("[^"]*"|<[^>]*>|\w+\(?)')
_DEFINITION = re.compile(r"(\w*(?:\([^)]*\))?)\s*(.*)")
_SPLICE = r"\\[ \t]*\n"
# What is no comment is matched too, where a comment's mark may stand inside it.
_TOKEN = re.compile(
    rf"""(?=[/"'<])(?:
        (?P<comment> /(?:{_SPLICE})* (?: /(?:{_SPLICE}|[^\n])* | \*.*?(?:\*(?:{_SPLICE})*/|\Z) ))
      | (?<=R)"(?P<fence>[^\s()\\"]{{0,16}})\(.*?(?:\)(?P=fence)"|\Z)
      | "(?:{_SPLICE}|\\.|[^"\n])*"?
      | (?<=[0-9a-fA-F])(?<!u8)(?<!case)'
      | '(?:{_SPLICE}|\\.|[^'\n])*'?
      | <[\w./+-]*>
    )""",
    re.VERBOSE | re.DOTALL,
)


class Scan(NamedTuple):
    """What a file says under any condition."""

    includes: tuple[str, ...] = ()  # each as it is written: `"a.h"`, `<a.h>` or a macro
    macros: Macros = ()


# A base and a head share nearly all their texts, and many kernels share a header.
@lru_cache(maxsize=4096)
def scan(text: str) -> Scan:
    includes: list[str] = []
    macros: list[tuple[str, str]] = []
    # A comment's line end does not end a directive, and `%:` is C's other spelling of `#`.
    code = without_comments(text.replace("\r", "\n"), "\\\n").replace("%:", "#")
    for name, rest in directives(code):
        includes += [rest] if name in _INCLUDING and rest else _HAS_INCLUDE.findall(rest)
        if name == "define":
            macros.append(_DEFINITION.findall(rest)[0])
    return Scan(tuple(includes), tuple(macros))


def directives(code: str) -> Iterator[tuple[str, str]]:
    """Each one's name and what follows it, in a text without comments."""
    for _, _, line in logical_lines(code):
        if directive := DIRECTIVE.fullmatch(line):
            yield directive[1], directive[2]


def logical_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Lines joined at a final backslash, each with the numbers of its first and last parts."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        if line.rstrip().endswith("\\"):
            parts.append(line.rstrip()[:-1])
        else:
            if (whole := "".join(parts) + line).strip():
                yield number - len(parts), number, whole
            parts = []


def without_comments(text: str, line_end: str = "\n") -> str:
    """Every line keeps its number. `line_end` stands for each one inside a comment."""

    def blank(token: re.Match[str]) -> str:
        return " " + line_end * token[0].count("\n") if token["comment"] else token[0]

    return _TOKEN.sub(blank, text)
