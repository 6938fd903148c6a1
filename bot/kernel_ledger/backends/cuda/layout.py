"""A kernel's parameters: their types, and where their bytes lie."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kernel_ledger.core.dtypes import DType


@dataclass(frozen=True)
class CType:
    """With no subclass, a type of which only the size is known."""

    size: int
    align: int

    def __str__(self) -> str:
        return f"{self.size} bytes"


@dataclass(frozen=True)
class Word(CType):
    """PTX's integer, which is signed or not, or an address, as the code uses it."""

    def __str__(self) -> str:
        return f"{8 * self.size}-bit integer"


@dataclass(frozen=True)
class Number(CType):
    dtype: DType

    def __str__(self) -> str:
        return self.dtype.name


@dataclass(frozen=True)
class Pointer(CType):
    element: DType | None = None  # None for `void` and for the source's own structs
    lanes: int = 1
    writable: bool = True

    def __str__(self) -> str:
        lanes = f"x{self.lanes}" if self.lanes > 1 else ""
        return f"{self.element}{lanes}*" if self.element else "pointer"


@dataclass(frozen=True)
class Field:
    """A parameter, a struct's member or an array's item. A binary's have no names."""

    name: str
    offset: int
    type: CType

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" if self.name else str(self.type)


@dataclass(frozen=True)
class Struct(CType):
    """A struct, a vector or an array."""

    fields: tuple[Field, ...]

    def __str__(self) -> str:
        return "{" + ", ".join(map(str, self.fields[:12])) + (", …}" if self.fields[12:] else "}")

    def leaves(self, offset: int = 0) -> Iterator[Field]:
        for field in self.fields:
            if isinstance(field.type, Struct):
                yield from field.type.leaves(offset + field.offset)
            else:
                yield Field(field.name, offset + field.offset, field.type)


@dataclass(frozen=True)
class EntryPoint:
    symbol: str
    name: str  # as a contract would write it
    parameters: tuple[Field, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


def number(dtype: DType) -> Number:
    return Number(dtype.size, dtype.size, dtype)


def laid_out(members: Iterable[tuple[str, CType]], align: int = 1) -> Struct:
    """Members in a row, with C's padding."""
    fields, end = [], 0
    for name, member in members:
        fields.append(Field(name, end + -end % member.align, member))
        end = fields[-1].offset + member.size
        align = max(align, member.align)
    return Struct(max(end + -end % align, 1), align, tuple(fields))
