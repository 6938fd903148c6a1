"""XML in which text stays text: whatever `tag` did not make itself, it escapes."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable
from typing import TypeAlias

# What XML forbids, and what would reorder the text around it.
_UNSHOWN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNSHOWN.sub("\ufffd", text)


class Markup(str):
    """Text that is already escaped."""


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(element: str, /, *content: Content, **attributes: object) -> Markup:
    pairs = "".join(f' {key}="{_escaped(str(value))}"' for key, value in attributes.items())
    return Markup(f"<{element}{pairs}>{_joined(content)}</{element}>")


def _joined(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else _escaped(content)
    return "".join(map(_joined, content or ()))


def _escaped(text: str) -> str:
    return html.escape(printable(text))
