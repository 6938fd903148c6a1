"""What nvcc's flags say about where files are found."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from kernel_ledger.backends.includes import Search
from kernel_ledger.core.tree import Tree

# nvcc's own, and the host compiler's.
_SPELLINGS = {
    "quoted": ("-iquote",),
    "folder": ("-I", "--include-path", "--include-directory"),
    "system": ("-isystem", "--system-include"),
    "last": ("-idirafter", "--include-directory-after"),
    "forced": ("-include", "--pre-include", "--include", "-imacros", "--imacros"),
    "macro": ("-D", "--define-macro"),
    "file": ("-optf", "--options-file", "@"),
    "host": ("-Xcompiler", "--compiler-options"),
}
_KINDS = {name: kind for kind, names in _SPELLINGS.items() for name in names}
_OPTION = rf"(?s)\s*({'|'.join(sorted(_KINDS, key=len, reverse=True))})[=\s]*(.*)"
_WORD = r"""(?:\\.|"[^"]*"|'[^']*'|\S)+"""


def search_of(tree: Tree, flags: Sequence[str], include: Sequence[str]) -> Search:
    read: set[str | None] = set()
    own = list(_options(tree, flags, read))
    passed = " ".join(value for kind, value in own if kind == "host")
    values = defaultdict(list)
    # nvcc puts the host compiler's options before those that it makes of its own.
    for kind, value in (*_options(tree, _words(passed), read), *own):
        values[kind].append(value)
    macros = (macro.replace("\\", "").partition("=") for macro in values["macro"])
    return Search(
        folders=(*values["folder"], *include, *values["system"], *values["last"]),
        quoted=tuple(values["quoted"]),
        forced=("cuda_runtime.h", *values["forced"]),
        macros=tuple((name, body) for name, _, body in macros),
        files=tuple(values["file"]),
    )


def _options(tree: Tree, flags: Sequence[str], read: set[str | None]) -> Iterator[tuple[str, str]]:
    """Each option's kind and value. `read` has the files of options that are done with."""
    words = deque(flags)
    while words:
        if not (option := re.fullmatch(_OPTION, words.popleft())):
            continue
        kind, listed = _KINDS[option[1]], option[2] or (words.popleft() if words else "")
        for value in listed.split(",") if kind == "macro" else _paths(listed):
            yield kind, value
            if kind == "file" and tree.real(value) not in read:
                read.add(tree.real(value))
                words.extendleft(reversed(_words(tree.text(value) or "")))


def _paths(listed: str) -> list[str]:
    return [path.strip("\"' ") for path in listed.split(",")]


def _words(text: str) -> list[str]:
    return [re.sub(r"""^(["'])(.*)\1$""", r"\2", word) for word in re.findall(_WORD, text)]
