"""WGSL as words and bracketed groups: enough to read declarations, and to skip the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

MAX_NESTING = 128
MAX_OPERATORS = 1000

NAME = r"[^\W\d]\w*"
NUMBER = r"0[xX][\w.]*(?:(?<=[pP])[+-]\w+)?|\.?\d[\w.]*(?:(?<=[eE])[+-]\w+)?"

# `>` always stands alone, since `>>` may close two templates.
_WORD = re.compile(rf"{NUMBER}|{NAME}|<<|<=|[=!]=|&&|\|\||->|\n|\S")
_COMMENT_MARK = re.compile(r'/\*|\*/|//|\n|(?<=include) *"[^"\n]*"')
_TEMPLATED = re.compile(r"var|(binding_)?array|atomic|bitcast|ptr|vec\d|mat\dx\d")
_STRUCTURE = re.compile(r"[][(){};,+*/%&|^!~-]")
_OPENERS = {")": "(", "]": "[", "}": "{"}


class ReadError(ValueError):
    """The text can't be understood. `line` counts from 1 in the text that was read."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Word(str):
    line: int


@dataclass(frozen=True)
class Group:
    bracket: str
    items: Nodes


Node = Word | Group
Nodes = Sequence[Node]


def without_comments(text: str) -> str:
    """Blank out comments, which nest in WGSL. Every line keeps its number."""
    kept, position, depth, opened = [], 0, 0, 0
    while mark := _COMMENT_MARK.search(text, position):
        end = mark.end()
        if depth:
            depth += {"/*": 1, "*/": -1}.get(mark[0], 0)
            kept.append("\n" if mark[0] == "\n" else "")
        elif mark[0] == "/*":
            kept.append(text[position : mark.start()] + " ")
            depth, opened = 1, end
        elif mark[0] == "//":
            kept.append(text[position : mark.start()])
            end = newline if (newline := text.find("\n", end)) >= 0 else len(text)
        else:
            kept.append(text[position:end])
        position = end
    if depth:
        raise ReadError("this comment is never closed", text.count("\n", 0, opened) + 1)
    return "".join(kept) + text[position:]


def check_depth(text: str) -> None:
    """The compiler recurses over an expression, and overflows its stack on a very deep one."""
    operators = [0]  # so far in the expression at each open bracket
    for mark in _STRUCTURE.finditer(text):
        if mark[0] in ";,{":
            operators[-1] = 0
        if mark[0] in "([{":
            operators.append(0)
        elif mark[0] in ")]}":
            operators = operators[:-1] or [0]
        elif mark[0] not in ";,":
            operators[-1] += 1
        if len(operators) > MAX_NESTING or sum(operators) > MAX_OPERATORS:
            raise ReadError(
                f"brackets may nest {MAX_NESTING} deep, and an expression may have "
                f"{MAX_OPERATORS:,} operators; split this one up",
                text.count("\n", 0, mark.start()) + 1,
            )


def parse(text: str) -> Nodes:
    """Group the words of a text that has no comments."""
    check_depth(text)
    stack: list[list[Node]] = [[]]  # each open group starts with its bracket
    line, previous = 1, ""
    for match in _WORD.finditer(text):
        if match[0] == "\n":
            line += 1
            continue
        word = Word(match[0])
        word.line = line
        if word in "([{" or (word == "<" and _TEMPLATED.fullmatch(previous)):
            stack.append([word])
        elif word in _OPENERS or (word == ">" and _innermost(stack) == "<"):
            _close(stack, word)
        else:
            stack[-1].append(word)
        previous = word
    if len(stack) > 1 and isinstance(bracket := stack[-1][0], Word):
        raise ReadError(f"this {bracket!r} is never closed", bracket.line)
    return stack[0]


def split(nodes: Nodes, separator: str = ",") -> list[Nodes]:
    """The runs between separators. A trailing separator adds none."""
    runs: list[list[Node]] = [[]]
    for node in nodes:
        if node == separator:
            runs.append([])
        else:
            runs[-1].append(node)
    return [run for run in runs if run]


def spell(nodes: Nodes) -> str:
    closers = {"<": ">"} | {opener: closer for closer, opener in _OPENERS.items()}
    return "".join(
        node.bracket + spell(node.items) + closers[node.bracket]
        if isinstance(node, Group)
        else node.replace(",", ", ")
        for node in nodes
    )


def _innermost(stack: list[list[Node]]) -> Node | None:
    return stack[-1][0] if len(stack) > 1 else None


def _close(stack: list[list[Node]], closer: Word) -> None:
    # A `<` that is still open was a comparison, of a variable with a name such as `vec4`.
    while closer != ">" and _innermost(stack) == "<":
        compared = stack.pop()
        stack[-1] += compared
    bracket = _OPENERS.get(closer, "<")
    if _innermost(stack) != bracket:
        raise ReadError(f"this {closer!r} closes nothing", closer.line)
    items = stack.pop()[1:]
    stack[-1].append(Group(bracket, items))
