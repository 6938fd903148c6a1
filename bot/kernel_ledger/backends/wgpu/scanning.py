"""A shader's includes, found with the very pieces that `preprocessor` reads it with."""

from __future__ import annotations

import re
from functools import lru_cache

from kernel_ledger.backends.directives import Scan, directives
from kernel_ledger.backends.wgpu.syntax import ReadError, without_comments

FILE_NAME = re.compile(r'["<]([^">\n]+)[">]')


def code_of(text: str) -> str:
    try:
        return without_comments(text)
    except ReadError:  # A comment is never closed, and compiling will say so.
        return text


@lru_cache(maxsize=4096)
def shader(text: str) -> Scan:
    found = directives(code_of(text)) if "#" in text else ()
    names = (FILE_NAME.fullmatch(rest) for directive, rest in found if directive == "include")
    return Scan(tuple(f'"{name[1]}"' for name in names if name))


def template(text: str) -> Scan:
    """A project's own script may obey an include wherever it stands, even in a comment."""
    names = re.findall(rf"#\s*include\s*{FILE_NAME.pattern}", text)
    return Scan((*shader(text).includes, *(f'"{name}"' for name in names)))
