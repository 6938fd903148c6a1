"""A contract as someone would write it, with a comment beside each guess."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

_PLAIN = re.compile(r"(?!(?:null|true|false)\Z)[a-z_][\w./-]*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Value:
    text: str  # in YAML
    note: str | None = None


Node: TypeAlias = "Value | Mapping[str, Node] | Sequence[Node]"
Keys = Mapping[str, Node]


def guess(text: str, reason: str) -> Value:
    return Value(text, f"guess: {reason}")


def quoted(text: str) -> str:
    """Anyone's text as a YAML string."""
    if _PLAIN.fullmatch(text):
        return text
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped)


def listed(items: Sequence[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def render(name: str, keys: Keys, header: Sequence[str] = ()) -> str:
    lines = [*(f"# {line}" for line in header), "version: 2", "kernels:", f"  {quoted(name)}:"]
    return "\n".join([*lines, *_block(keys, "    ")]) + "\n"


def _block(node: Keys | Sequence[Node], indent: str) -> Iterator[str]:
    if isinstance(node, Mapping):
        items = [(f"{quoted(key)}:", value) for key, value in node.items()]
    else:
        items = [("-", value) for value in node]
    for start, value in items:
        flow = _flow(value)
        if isinstance(value, Value):
            yield f"{indent}{start} {value.text}" + (f"  # {value.note}" if value.note else "")
        elif flow and len(line := f"{indent}{start} {flow}") <= 100:
            yield line
        else:
            yield f"{indent}{start}"
            yield from _block(value, f"{indent}  ")


def _flow(node: Node) -> str | None:
    """On one line, unless there is a comment to make room for."""
    if isinstance(node, Value):
        return None if node.note else node.text
    parts = [_flow(one) for one in (node.values() if isinstance(node, Mapping) else node)]
    if None in parts:
        return None
    if isinstance(node, Mapping):
        pairs = (f"{quoted(key)}: {part}" for key, part in zip(node, parts, strict=True))
        return f"{{{', '.join(pairs)}}}"
    return listed(parts)
