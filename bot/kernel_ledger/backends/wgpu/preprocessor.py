"""`preprocess: c`: the C preprocessor's directives, over WGSL."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.base import KernelError, Remark
from kernel_ledger.backends.directives import DIRECTIVE, logical_lines
from kernel_ledger.backends.wgpu.constants import evaluate
from kernel_ledger.backends.wgpu.macros import WORD, Expander, Macro, definition
from kernel_ledger.backends.wgpu.scanning import FILE_NAME
from kernel_ledger.backends.wgpu.source import Place, ShaderText
from kernel_ledger.backends.wgpu.syntax import NAME, ReadError, parse, without_comments
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.includes import find_include
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.tree import Tree

MAX_INCLUDE_DEPTH = 32
MAX_LINES = 200_000

_DEFINED = re.compile(rf"\bdefined\b\s*(?:\(\s*({NAME})\s*\)|({NAME}))")
_OVERRIDE = re.compile(rf"\boverride\s+({NAME})")
_OPENING = ("if", "ifdef", "ifndef")
_CONDITIONAL = (*_OPENING, "elif", "else", "endif")
_OTHERS = ("define", "undef", "include", "error", "pragma", "warning")


def preprocess(
    tree: Tree, paths: Sequence[str], folders: Sequence[str], defines: Mapping[str, Number | str]
) -> ShaderText:
    """A define that names an override can be tested by `#if`, but stays a name in the text."""
    first = _Pass(tree, folders, defines, frozenset())
    source = first.run(paths)
    if overrides := frozenset(first.overrides & defines.keys()):
        return _Pass(tree, folders, defines, overrides).run(paths)
    return source


@dataclass
class _Branch:
    line: int
    active: bool
    settled: bool  # no later branch of this #if may be taken
    last: bool = False


class _Pass:
    def __init__(
        self,
        tree: Tree,
        folders: Sequence[str],
        defines: Mapping[str, Number | str],
        keep: frozenset[str],
    ) -> None:
        self.overrides: set[str] = set()
        self._tree, self._folders, self._keep = tree, folders, keep
        self._macros = {name: Macro(WORD.findall(_text(v))) for name, v in defines.items()}
        self._expand = Expander(self._macros)
        self._given = set(defines)  # those that still stand as the contract has them
        self._taken: set[Place] = set()
        self._warnings: list[Remark] = []
        self._once: set[str] = set()
        self._lines: list[str] = []
        self._places: list[Place] = []
        self._lines_read = 0

    def run(self, paths: Sequence[str]) -> ShaderText:
        for path in paths:
            self._file(path, 0)
        text, places = "\n".join(self._lines), self._places or [(paths[0], 1)]
        return ShaderText(text, places, None, frozenset(self._taken), tuple(self._warnings))

    def _file(self, path: str, depth: int) -> None:
        real = self._tree.real(path) or path
        if real in self._once:
            return
        text = self._tree.text(path)
        if text is None:
            raise CheckError(f"there is no source file {path!r}; paths start at the root")
        branches: list[_Branch] = []
        number = 1
        try:
            self._lines_read += text.count("\n") + 1
            if self._lines_read > MAX_LINES:
                raise ReadError(f"with what it includes, the source is over {MAX_LINES:,} lines")
            lines = deque(logical_lines(without_comments(text)))
            while lines:
                number, last, line = lines.popleft()
                directive = DIRECTIVE.fullmatch(line)
                if directive and directive[1] in _CONDITIONAL:
                    self._branch(branches, directive[1], directive[2], number)
                    if directive[1] != "endif" and branches[-1].active:
                        self._taken.add((real, last + 1))
                elif branches and not branches[-1].active:
                    continue
                elif directive:
                    self._obey(directive[1], directive[2], (path, number), depth)
                else:
                    self._emit(line, lines, (path, number))
        except ReadError as error:
            raise KernelError(str(error), path, error.line or number) from None
        if branches:
            raise KernelError("this #if has no #endif", path, branches[-1].line)

    def _emit(self, line: str, later: deque[tuple[int, int, str]], place: Place) -> None:
        self.overrides.update(_OVERRIDE.findall(line))
        if not self._macros.keys().isdisjoint(re.findall(NAME, line)):
            line = self._expand(line, lambda: later.popleft()[2] if later else None, self._keep)
        self._lines.append(line)
        self._places.append(place)

    def _branch(self, branches: list[_Branch], name: str, rest: str, number: int) -> None:
        if name in _OPENING:
            skipped = bool(branches) and not branches[-1].active
            branches.append(_Branch(number, active=False, settled=skipped))
        elif not branches:
            raise ReadError(f"#{name} has no #if")
        branch = branches[-1]
        if name == "endif":
            branches.pop()
        elif branch.last:
            raise ReadError(f"#{name} follows #else")
        else:
            branch.active = not branch.settled and self._holds(name, rest)
            branch.settled |= branch.active
            branch.last = name == "else"

    def _holds(self, name: str, rest: str) -> bool:
        if name == "else":
            return True
        if name in ("ifdef", "ifndef"):
            return (_name(name, rest) in self._macros) == (name == "ifdef")
        tested = _DEFINED.sub(lambda m: f" {int((m[1] or m[2]) in self._macros)} ", rest)
        # C refuses `#if FLAG` where FLAG is empty, but WGSL's preprocessors count it as set.
        flags = frozenset(n for n, m in self._macros.items() if not m.body and m.parameters is None)
        try:
            return bool(evaluate(parse(self._expand(tested, keep=flags)), flags.__contains__))
        except ReadError as error:
            raise ReadError(f"#{name}: {error}") from None

    def _obey(self, name: str, rest: str, place: Place, depth: int) -> None:
        path = place[0]
        if name == "define":
            self._define(*definition(rest), place)
        elif name == "undef":
            self._undefine(_name(name, rest), place)
        elif name == "include":
            self._include(rest, path, depth + 1)
        elif name == "error":
            raise ReadError(f"#error {rest}")
        elif (name, rest) == ("pragma", "once"):
            self._once.add(self._tree.real(path) or path)
        elif (name or rest) and name not in _OTHERS:
            raise ReadError(unknown("directive", name or rest, _CONDITIONAL + _OTHERS))

    def _define(self, name: str, macro: Macro, place: Place) -> None:
        """Shaders give a default thus, for their host to replace."""
        if name not in self._given:
            self._macros[name] = macro
        elif macro != self._macros[name]:
            remedy = f"put it under `#ifndef {name}` if it is a default"
            self._warnings.append((*place, f"{name} in `defines` beats this #define; {remedy}"))

    def _undefine(self, name: str, place: Place) -> None:
        self._macros.pop(name, None)
        if name in self._given:
            self._given.remove(name)
            self._warnings.append((*place, f"this #undef beats {name} in `defines` from here on"))

    def _include(self, rest: str, including: str, depth: int) -> None:
        # A name that a macro computes would be missing from the kernel's revision.
        quoted = FILE_NAME.fullmatch(rest)
        if not quoted:
            raise ReadError("#include needs a file's name in quotes")
        found = find_include(self._tree, quoted[1], including, self._folders)
        if found is None:
            raise ReadError(f"can't find {rest}; add its folder to the contract's `include`")
        if depth > MAX_INCLUDE_DEPTH:
            raise ReadError(f"includes nest more than {MAX_INCLUDE_DEPTH} deep; use #pragma once")
        self._file(found, depth)


def _name(directive: str, rest: str) -> str:
    if not re.fullmatch(NAME, rest):
        raise ReadError(f"#{directive} needs one name")
    return rest


def _text(value: Number | str) -> str:
    return str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
