"""GitHub's Markdown, with other people's text kept as text and the whole kept within a size.

A backslash does not stop a mention, an issue's number or a bare address from becoming a link. Only
code does, so whatever is not plainly a word is set as code.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from tabulate import tabulate

_WORD = re.compile(
    r"""(?!.*GH-\d) [(\["']* (?:
        [-+−±<]? \d[\d,]* (?:\.\d+)* (?:e[-+]?\d+)? [%×]?
        | [^\W_]+ (?: [-'/=×] [^\W_]+ )* (?: =-?\d+\.\d+ )?
        | [-+−×/%=<>≤≥→…]= ? | != | →
    ) [)\]"']* [,.;:?]*""",
    re.VERBOSE | re.IGNORECASE,
)
_QUOTED = re.compile(r"`[^`]+`\S*|\S+")


def code(text: str, limit: int = 200) -> str:
    text = _tame(" ".join(_shorten(text, limit).split())) or " "
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def prose(text: str, limit: int = 600) -> str:
    """A sentence that may quote anything. It must not start a line."""
    pieces = []
    for plain, group in groupby(_QUOTED.findall(_shorten(text, limit)), _is_word):
        words = " ".join(group)
        if plain:
            pieces.append(re.sub(r"[\[\]<>]", r"\\\g<0>", words))
        else:
            pieces.append(_quote(words, limit))
    return " ".join(pieces)


def block(text: str, language: str = "text", limit: int = 1500) -> str:
    lines = _shorten(text, limit).strip("\n").splitlines()
    text = "\n".join(_tame(line.expandtabs(4)) for line in lines)
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[re.sub(r"(\\?)\|", _escape_bar, cell) for cell in row] for row in rows]
    padded = tabulate(cells, headers, tablefmt="github", disable_numparse=True)
    # The padding helps nobody once it is rendered, and one long cell would widen every row.
    head, rule, *body = re.sub(r" {2,}", " ", padded).split("\n")
    return "\n".join([head, re.sub(r"-{4,}", "---", rule), *body])


def fold(summary: str, body: str) -> str:
    """`summary` is HTML, so it takes none of other people's text."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


@dataclass(frozen=True)
class Section:
    """A list of things, of which `show` renders the first so many."""

    count: int
    show: Callable[[int], str]

    def __call__(self, shown: int) -> str:
        text = self.show(shown) if shown else ""
        return text if shown == self.count else f"{text}\n\n… and {self.count - shown:,} more."


def fit(opening: str, sections: Sequence[Section], closing: str, budget: int) -> str:
    """At most `budget` bytes. Items are left out whole, so no fence or table is ever cut open."""
    sections = [section for section in sections if section.count]
    parts, room = [opening], budget - _size(opening) - _size(closing) - 4
    for place, section in enumerate(sections, 1):
        # Earlier sections matter more, but leave something for those that follow.
        share = room if place == len(sections) else room * 2 // 3
        if shown := _most(section, share - 2):
            parts.append(section(shown))
            room -= _size(parts[-1]) + 2
    return "\n\n".join([*parts, closing]).rstrip() + "\n"


def _most(section: Section, room: int) -> int:
    """Doubles, and then halves, so that a list of thousands is never rendered whole in vain."""
    fits, step = 0, 8
    while step and fits < section.count:
        tried = min(fits + step, section.count)
        if _size(section(tried)) <= room:
            fits, step = tried, step * 2
        else:
            step = (tried - fits) // 4 or int(tried > fits + 1)
    return fits


def _is_word(word: str) -> bool:
    return bool(_WORD.fullmatch(word))


def _quote(words: str, limit: int) -> str:
    inner = words.rstrip(",.;:?") or words
    after = words[len(inner) :]
    if match := re.fullmatch(r"(\(?)(['`])([^`']+)\2(\)?)", inner):
        return f"{match[1]}{code(match[3], limit)}{match[4]}{after}"
    return code(inner, limit) + after


def _escape_bar(match: re.Match[str]) -> str:
    return r"\ \|" if match[1] else r"\|"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _tame(line: str) -> str:
    """GitHub's parser gives up on long fences, and control characters can reorder text."""
    return re.sub("`{9,}", "`" * 8, "".join(c if c.isprintable() else "�" for c in line))


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _size(text: str) -> int:
    return len(text.encode())
