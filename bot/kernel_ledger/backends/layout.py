"""A shader's types, with the place of each part in memory."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from kernel_ledger.backends.base import Parameter, round_up
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.problems import CheckError

# A member with such a name may be left out of `args`, if the shader never reads it.
PADDING = re.compile(r"^_|pad|unused|reserved|dummy", re.IGNORECASE)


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

    @property
    def holds_a_tensor(self) -> bool:
        """A struct of loose scalars is a kernel's parameters."""
        return not self.members or any(member.type.kind == "array" for member in self.members)

    def takes(self, dtype: DType) -> bool:
        """Integer words, atomics and structs are how a shader holds the dtypes that it lacks."""
        own = self.item.number
        return not (own.kind == "number" and own.dtype and own.dtype.is_float) or own.dtype == dtype


def check_dtype(binding: str, type_: Type, tensor: str, dtype: DType) -> None:
    if not type_.takes(dtype):
        raise CheckError(
            f"tensor {tensor!r} is {dtype}, but {binding} is {type_.name}; "
            f"set its `dtype` to {type_.item.number.dtype}"
        )


def check_size(binding: str, type_: Type, tensor: str, size: int, room: int) -> None:
    """The tensor has `size` bytes, and `room` with its guard band."""
    if room < type_.size or (not type_.runtime_sized and size > round_up(type_.size, 4)):
        raise CheckError(
            f"tensor {tensor!r} has {size:,} bytes, but {binding} is "
            f"{type_.name}, which takes {'at least ' * type_.runtime_sized}"
            f"{type_.size:,}; state the sizes that the kernel is for in `requires`"
        )


def tensor_parameter(name: str, type_: Type, writable: bool) -> Parameter:
    item = type_.item
    return Parameter(name, "tensor", item.number.dtype, item.count or 1, writable)


def value_parameter(name: str, type_: Type) -> Parameter:
    if type_.kind != "struct":
        return Parameter(name, "scalar", type_.number.dtype, type_.count or 1)
    members = list(type_.members)
    while members and members[-1].padding:
        members.pop()
    inner = tuple(value_parameter(member.name, member.type) for member in members)
    return Parameter(name, "struct", members=inner)
