"""A module's types, laid out as its decorations say."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from kernel_ledger.backends.layout import Member, Type
from kernel_ledger.backends.vulkan.constants import value_of
from kernel_ledger.backends.vulkan.spirv import Decoration, Op
from kernel_ledger.core.dtypes import DTYPES

if TYPE_CHECKING:
    from kernel_ledger.backends.vulkan.reflection import Module

_ENCODINGS = {0: "bf16", 4214: "f8e4m3", 4215: "f8e5m2"}


def type_of(
    module: Module, id_: int, given: Mapping[int, bytes], member: tuple[int, int] = (0, 0)
) -> Type:
    """With no decorations, as in shared memory, its parts lie close together.

    A matrix's layout is told of the `member` that holds it: a struct's id, and an index.
    """
    op, (_, *operands) = module.definitions[id_]
    match op:
        case Op.TYPE_BOOL:
            return Type("bool", "number", 4, 4, DTYPES["bool"])
        case Op.TYPE_INT:
            return _number(f"{'i' if operands[1] else 'u'}{operands[0]}", operands[0])
        case Op.TYPE_FLOAT:
            name = _ENCODINGS.get(operands[1], "float") if operands[1:] else f"f{operands[0]}"
            return _number(name, operands[0])
        case Op.TYPE_VECTOR:
            return _vector(type_of(module, operands[0], given), operands[1])
        case Op.TYPE_MATRIX:
            line, count = type_of(module, operands[0], given), operands[1]
            if module.decoration(member, Decoration.ROW_MAJOR) is not None:
                line, count = _vector(line.number, count), line.count or 1
            return _array(line, count, module.decoration(member, Decoration.MATRIX_STRIDE))
        case Op.TYPE_ARRAY | Op.TYPE_RUNTIME_ARRAY:
            element = type_of(module, operands[0], given, member)
            length = (value_of(module, operands[1], given) or 1) if operands[1:] else None
            return _array(element, length, module.decoration(id_, Decoration.ARRAY_STRIDE))
        case Op.TYPE_STRUCT:
            return _struct(module, id_, operands, given)
    return _number("u64", 64)  # a buffer's address


def _number(name: str, bits: int) -> Type:
    size = max(bits // 8, 1)
    return Type(name, "number", size, size, DTYPES.get(name))


def _vector(element: Type, count: int) -> Type:
    name = f"{element.name}vec{count}"
    return Type(name, "vector", element.size * count, element.size, None, element, count)


def _array(element: Type, count: int | None, stride: int | None) -> Type:
    spaced = replace(element, align=stride or 1)
    size = spaced.stride * ((count or 1) - 1) + element.size
    return Type(f"{element.name}[{count or ''}]", "array", size, 1, None, spaced, count)


def _struct(module: Module, id_: int, types: list[int], given: Mapping[int, bytes]) -> Type:
    members, end = [], 0
    for index, inner in enumerate(types):
        type_ = type_of(module, inner, given, (id_, index))
        offset = module.decoration((id_, index), Decoration.OFFSET)
        name = module.names.get((id_, index)) or f"member{index}"
        members.append(Member(name, type_, end if offset is None else offset))
        end = max(end, members[-1].offset + type_.size)
    return Type(module.names.get(id_) or "a struct", "struct", end, 1, members=tuple(members))
