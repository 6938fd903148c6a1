"""WGSL's types, and where their parts lie in memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from kernel_ledger.backends.base import round_up
from kernel_ledger.backends.layout import Member, Type
from kernel_ledger.core.dtypes import DTYPES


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
