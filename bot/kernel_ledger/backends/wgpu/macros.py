"""Expanding C macros."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.wgpu.syntax import NAME, NUMBER, ReadError

MAX_DEPTH = 64
MAX_EXPANDED_WORDS = 500_000

WORD = re.compile(rf"{NUMBER}|{NAME}|##|\s+|.")

# A word, and the macros that it came out of. Those don't expand in it again, which ends recursion.
_Token = tuple[str, frozenset[str]]


@dataclass(frozen=True)
class Macro:
    body: Sequence[str]
    parameters: Sequence[str] | None = None


def definition(text: str) -> tuple[str, Macro]:
    """Read what follows `#define`."""
    match = re.fullmatch(rf"({NAME})(?:\(([^)]*)\))?(.*)", text)
    if not match:
        raise ReadError("#define needs a name")
    name, listed, body = match.groups()
    words = WORD.findall(re.sub(r"\s*##\s*", "##", body.strip()))
    if listed is None:
        return name, Macro(words)
    return name, Macro(words, re.findall(NAME, listed.replace("...", "__VA_ARGS__")))


class Expander:
    """Expands lines with the macros as they stand, within one budget for them all."""

    def __init__(self, macros: Mapping[str, Macro]) -> None:
        self._macros = macros
        self._budget = MAX_EXPANDED_WORDS

    def __call__(
        self,
        line: str,
        more: Callable[[], str | None] = lambda: None,
        keep: frozenset[str] = frozenset(),
    ) -> str:
        """`more` gives the next line, for a call that runs on. Names in `keep` stay as they are."""

        def tokens(text: str | None) -> list[_Token]:
            return [] if text is None else [(word, keep) for word in WORD.findall(f"{text} ")]

        expanded = self._expand(tokens(line), lambda: tokens(more()), 0)
        return "".join(word for word, _ in expanded).rstrip()

    def _expand(
        self, tokens: Iterable[_Token], more: Callable[[], list[_Token]], depth: int
    ) -> list[_Token]:
        rest, done = deque(tokens), []
        while rest:
            name, hidden = token = rest.popleft()
            macro = None if name in hidden else self._macros.get(name)
            if macro is None or not (macro.parameters is None or _call_follows(rest)):
                done.append(token)
                continue
            if depth + len(hidden) > MAX_DEPTH:
                raise ReadError(f"macros nest more than {MAX_DEPTH} deep in {name}")
            arguments = _arguments(name, macro, rest, more)
            body = self._substitute(macro, arguments, hidden | {name}, depth)
            self._budget -= len(body) + 1
            if self._budget < 0:
                raise ReadError(f"macros expand to more than {MAX_EXPANDED_WORDS:,} words")
            rest.extendleft(reversed(body))
        return done

    def _substitute(
        self, macro: Macro, arguments: dict[str, list[_Token]], hidden: frozenset[str], depth: int
    ) -> list[_Token]:
        body: list[_Token] = []
        padded = ["", *macro.body, ""]
        for before, word, after in zip(padded, macro.body, padded[2:], strict=False):
            if word == "##":
                continue
            tokens = [(word, hidden)]
            if word in arguments:
                tokens = arguments[word] or [("", hidden)]
                if "##" not in (before, after):
                    tokens = self._expand(tokens, list, depth + 1)
                tokens = [(text, own | hidden) for text, own in tokens]
            if before == "##" and body and tokens:
                tokens[0] = (body.pop()[0] + tokens[0][0], hidden)
            body += tokens
            if len(body) > self._budget:
                break
        return body


def _call_follows(rest: deque[_Token]) -> bool:
    return next((word for word, _ in rest if word.strip()), None) == "("


def _arguments(
    name: str, macro: Macro, rest: deque[_Token], more: Callable[[], list[_Token]]
) -> dict[str, list[_Token]]:
    """Take a call's arguments off the front of `rest`."""
    if macro.parameters is None:
        return {}
    while rest.popleft()[0] != "(":
        pass
    wanted, variadic = len(macro.parameters), "__VA_ARGS__" in macro.parameters
    found: list[list[_Token]] = [[]]
    depth = 0
    while True:
        rest.extend([] if rest else more())
        if not rest:
            raise ReadError(f"the call of macro {name} is never closed")
        token = rest.popleft()
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth < 0:
            break
        if token[0] == "," and depth == 0 and not (variadic and len(found) == wanted):
            found.append([])
        elif found[-1] or token[0].strip():
            found[-1].append(token)
    for argument in found:
        while argument and not argument[-1][0].strip():
            argument.pop()
    found += [[]] if variadic and len(found) == wanted - 1 else []
    if len(found) != wanted and (wanted or found != [[]]):
        raise ReadError(f"macro {name} takes {wanted} arguments, and is given {len(found)}")
    return dict(zip(macro.parameters, found, strict=False))
