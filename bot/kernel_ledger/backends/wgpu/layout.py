"""WGSL's types, and where their parts lie in memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from kernel_ledger.backends.base import round_up
from kernel_ledger.core.dtypes import DTYPES, DType


@dataclass(frozen=True)
class Member:
    name: str
    type: Type
    offset: int
    padding: bool = False


@dataclass(frozen=True)
class Type:
    """A matrix is an array of its columns."""

    name: str
    kind: Literal["number", "atomic", "vector", "array", "struct"]
    size: int  # with one element in a runtime-sized array, which is the least that may be bound
    align: int
    dtype: DType | None = None  # of a number or an atomic
    element: Type | None = None
    count: int | None = None  # None for a runtime-sized array
    members: tuple[Member, ...] = ()

    @property
    def stride(self) -> int:
        return round_up(self.size, self.align)

    @property
    def runtime_sized(self) -> bool:
        if self.members:
            return self.members[-1].type.runtime_sized
        return self.kind == "array" and self.count is None

    @property
    def item(self) -> Type:
        """What a tensor that is bound here is cut into, looking through arrays and wrappers."""
        if self.kind == "array" and self.element:
            return self.element.item
        return self.members[0].type.item if len(self.members) == 1 else self

    @property
    def number(self) -> Type:
        """A vector's component; any other type itself."""
        return self.element if self.kind == "vector" and self.element else self

    def parts(self, runtime_count: int = 1) -> tuple[Member, ...]:
        if self.element is None:
            return self.members
        count = self.count or runtime_count
        names = "xyzw" if self.kind == "vector" else [str(i) for i in range(count)]
        return tuple(Member(names[i], self.element, i * self.element.stride) for i in range(count))


def _number(name: str) -> Type:
    size = 4 if name == "bool" else DTYPES[name].size
    return Type(name, "number", size, size, DTYPES[name])


NUMBERS = {
    name: _number(name)
    for name in ("bool", "f16", "f32", "f64", "i16", "u16", "i32", "u32", "i64", "u64")
}


def atomic(inner: Type) -> Type:
    return Type(f"atomic<{inner.name}>", "atomic", inner.size, inner.align, inner.dtype)


def vector(element: Type, count: int) -> Type:
    align = element.size * (2 if count == 2 else 4)
    name = f"vec{count}<{element.name}>"
    return Type(name, "vector", element.size * count, align, None, element, count)


def matrix(element: Type, columns: int, rows: int) -> Type:
    column = vector(element, rows)
    name = f"mat{columns}x{rows}<{element.name}>"
    return Type(name, "array", column.stride * columns, column.align, None, column, columns)


def array(element: Type, count: int | None) -> Type:
    name = f"array<{element.name}, {count}>" if count else f"array<{element.name}>"
    return Type(name, "array", element.stride * (count or 1), element.align, None, element, count)


@dataclass(frozen=True)
class Field:
    """A struct's member before it is placed, with its `@align` and `@size`."""

    name: str
    type: Type
    align: int
    size: int
    padding: bool


def struct(name: str, fields: Iterable[Field]) -> Type:
    members, end, align = [], 0, 1
    for field in fields:
        offset = round_up(end, field.align)
        members.append(Member(field.name, field.type, offset, field.padding))
        end, align = offset + field.size, max(align, field.align)
    return Type(name, "struct", round_up(end, align), align, members=tuple(members))
