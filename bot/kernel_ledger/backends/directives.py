"""C's comments and preprocessor directives, read without running a preprocessor."""

from __future__ import annotations

import re

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".def")

_SPLICE = r"\\[ \t]*\n"
# What is no comment is matched too, where a comment's mark may stand inside it.
_TOKEN = re.compile(
    rf"""(?=[/"'<])(?:
        (?P<comment> /(?:{_SPLICE})* (?: /(?:{_SPLICE}|[^\n])* | \*.*?(?:\*(?:{_SPLICE})*/|\Z) ))
      | (?<=R)"(?P<fence>[^\s()\\"]{{0,16}})\(.*?\)(?P=fence)"
      | "(?:{_SPLICE}|\\.|[^"\n])*"?
      | (?<=[0-9a-fA-F])(?<!u8)(?<!case)'
      | '(?:{_SPLICE}|\\.|[^'\n])*'?
      | <[\w./+-]*>
    )""",
    re.VERBOSE | re.DOTALL,
)


def without_comments(text: str, line_end: str = "\n") -> str:
    """Every line keeps its number. `line_end` stands for each one inside a comment."""

    def blank(token: re.Match[str]) -> str:
        return " " + line_end * token[0].count("\n") if token["comment"] else token[0]

    return _TOKEN.sub(blank, text)
