"""glslc's flags, and what they say about where files are found."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kernel_ledger.backends.includes import Search

OPTIMISING = ("-O", "-Os")


def words(flags: Sequence[str]) -> list[str]:
    """A contract may write an option and its value as one item."""
    split = (re.split(r"(?:(?<=^-[Ix])|(?<=^-flimit-file))\s+", flag.strip()) for flag in flags)
    return [word for some in split for word in some]


def search_of(flags: Sequence[str]) -> Search:
    folders, files = [], []
    rest = iter(words(flags))
    for word in rest:
        if word.startswith("-I"):
            folders.append(word[2:] or next(rest, ""))
        elif word.startswith("-flimit-file"):
            files.append(word.removeprefix("-flimit-file").lstrip("=") or next(rest, ""))
    return Search(folders=tuple(folders), files=tuple(files))
