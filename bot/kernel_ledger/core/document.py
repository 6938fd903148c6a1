"""YAML as plain data that remembers its lines. Scalars follow YAML 1.2: `1e-5` is a number."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import Tree

MAX_BYTES = 2**20
MAX_DEPTH = 24
MAX_VALUES = 500_000  # with every alias written out

Path = Sequence[str | int]


class Map(dict[str, Any]):
    lines: dict[str | int, int]


class List(list[Any]):
    lines: dict[str | int, int]


def read(tree: Tree, file: str) -> Any:
    """A file's one document, or None if it is empty."""
    text = tree.text(file, MAX_BYTES) or ""
    try:
        return _Reader(file, yaml.parse(text, Loader=yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        shown = "".join(text.split("\n")[line - 1 : line])
        remedy = "check the indentation, brackets and quotes here and just above"
        if "${" in shown:
            remedy = 'inside [...] or {...}, quote a value that holds "${NAME}"'
        elif "\t" in shown:
            remedy = "indent with spaces, not tabs"
        raise CheckError(f"is not YAML: {error.problem}; {remedy}", file=file, line=line) from None
    except yaml.YAMLError:
        raise CheckError("holds control characters; save it as UTF-8", file=file, line=1) from None


def line_of(data: Any, path: Path, line: int = 1) -> int:
    """The line of the deepest part of `path` that the document has."""
    for key in path:
        if key in getattr(data, "lines", ()):
            line, data = data.lines[key], data[key]
    return line


def overlay(*maps: Map) -> Map:
    """Later keys replace earlier ones whole, and keep their own lines."""
    result = Map({key: value for one in maps for key, value in one.items()})
    result.lines = {key: line for one in maps for key, line in one.lines.items()}
    return result


class _Reader:
    """Reads events, not nodes, so that a limit stops it before any work piles up."""

    def __init__(self, file: str, events: Iterator[Any]) -> None:
        self.file = file
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its count and its height
        self.count = 0
        self.deepest = 0

    def document(self) -> Any:
        documents = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append(self.value(next(self.events), 0))
                if sum(document is not None for document in documents) > 1:
                    raise self.error(event, "a second document starts here; give it its own file")
        return next((document for document in documents if document is not None), None)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(event, f"*{event.anchor} names no finished anchor above it")
            value, count, height = self.anchors[event.anchor]
            self.spend(event, count, depth + height)
            return value
        if event.tag:
            raise self.error(event, "YAML tags are not supported; remove this one")
        start, deepest, self.deepest = self.count, self.deepest, 0
        self.spend(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(depth + 1)
        else:
            value = self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.count - start, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def sequence(self, depth: int) -> List:
        items = List()
        items.lines = {}
        for event in self.until(yaml.SequenceEndEvent):
            items.lines[len(items)] = event.start_mark.line + 1
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> Map:
        own = Map()
        own.lines = {}
        for event in self.until(yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error(event, "a key must be a plain name")
            if (key := event.value) in own:
                raise self.error(event, f"{key!r} is repeated from line {own.lines[key]}; keep one")
            own.lines[key] = line
            own[key] = self.value(next(self.events), depth)
        if "<<" not in own:
            return own
        merged, line = own.pop("<<"), own.lines.pop("<<")
        bases = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(base, Map) for base in bases):
            raise CheckError("`<<` takes a map or a list of maps", file=self.file, line=line)
        return overlay(*reversed(bases), own)

    def spend(self, event: Any, count: int, depth: int) -> None:
        self.count += count
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.error(event, f"YAML may be nested {MAX_DEPTH} deep at most")
        if self.count > MAX_VALUES:
            raise self.error(
                event, f"with its aliases, a file may hold {MAX_VALUES:,} values at most"
            )

    def error(self, event: Any, message: str) -> CheckError:
        return CheckError(message, file=self.file, line=event.start_mark.line + 1)


_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}
_NUMBERS = (
    (re.compile(r"[-+]?[0-9][0-9_]{0,39}"), int),
    (re.compile(r"[-+]?0(x[0-9a-f_]{1,32}|o[0-7_]{1,43}|b[01_]{1,128})"), lambda s: int(s, 0)),
    (re.compile(r"[-+]?([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9_]+)(e[-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?0x[0-9a-f]+(\.[0-9a-f]*)?p[-+]?[0-9]+"), float.fromhex),
)


def scalar(text: str) -> Any:
    """What an unquoted word stands for."""
    word = text.lower().replace("−", "-")
    if word in _WORDS:
        return _WORDS[word]
    for pattern, convert in _NUMBERS if word[0] in "+-.0123456789" else ():
        if pattern.fullmatch(word):
            try:
                return convert(word)
            except (ValueError, OverflowError):
                break
    return text
