"""A hash of what a frozen value means, whatever its spelling.

Fields that are at their default are left out, so that one added in a later release changes no
hash. So are fields that don't compare, and paths: a file counts by its content, which is not here.
"""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from kernel_ledger.core.dtypes import DType, Number
from kernel_ledger.core.includes import Function

# As a field's metadata:
PATHS = {"spelling": len}
NAMED = {"spelling": str}
EXACT = {"spelling": repr}  # where 2 and 2.0 differ, as they do in C


class Deferred:
    """A hash that is worked out only when it is asked for. As a part of another, it is its text.

    Two that are made alike are equal unasked, so a kernel that a change leaves alone is not hashed.
    """

    def __init__(self, function: Callable[..., str], *parts: object) -> None:
        """Parts that compare equal must hash alike: no `2.0` may stand where a `2` can."""
        self._recipe = function, parts

    @cached_property
    def text(self) -> str:
        function, parts = self._recipe
        return function(*parts)

    def __repr__(self) -> str:
        return repr(self.text)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Deferred):
            return NotImplemented
        return self._recipe == other._recipe or self.text == other.text


class Fingerprint(NamedTuple):
    digest: Deferred
    functions: tuple[Function, ...]  # the repository's own, in a fixed order


class Fingerprinted:
    """For a dataclass that many others share, such as an op, or that two trees do."""

    @cached_property
    def fingerprint(self) -> Fingerprint:
        functions: list[Function] = []
        return Fingerprint(Deferred(digest, _fields(self, functions)), tuple(functions))


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _spell(value: Any, functions: list[Function]) -> object:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return [_spell(item, functions) for item in value]
    if isinstance(value, Number):
        return int(value) if value and value % 1 == 0 else repr(float(value))
    if isinstance(value, DType):
        return value.name
    if isinstance(value, Function):
        functions.append(value)
        return value.name
    if isinstance(value, Fingerprinted):
        functions += value.fingerprint.functions
        return value.fingerprint.digest
    if isinstance(value, Mapping):
        return [(key, _spell(value[key], functions)) for key in sorted(value)]
    return _fields(value, functions)


def _fields(value: object, functions: list[Function]) -> object:
    kind: type = type(value)
    return [
        (name, spelling(held) if spelling else _spell(held, functions))
        for name, usual, spelling in _layout(kind)
        if (held := getattr(value, name)) != usual
    ]


@cache
def _layout(kind: type) -> list[tuple[str, object, Any]]:
    layout = []
    for field in sorted(dataclasses.fields(kind), key=lambda field: field.name):
        factory = field.default_factory
        usual = field.default if factory is dataclasses.MISSING else factory()
        if field.compare:
            layout.append((field.name, usual, field.metadata.get("spelling")))
    return layout
