"""SPIR-V's binary form, and those of its numbers that are used here."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

_MAGIC = 0x07230203
_HEADER = 5  # words


class ReadError(Exception):
    """The bytes are no SPIR-V module."""


class Op(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_VOID = 19
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_MATRIX = 24
    TYPE_ARRAY = 28
    TYPE_RUNTIME_ARRAY = 29
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT_TRUE = 41
    CONSTANT_FALSE = 42
    CONSTANT = 43
    CONSTANT_COMPOSITE = 44
    SPEC_CONSTANT_TRUE = 48
    SPEC_CONSTANT_FALSE = 49
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_COMPOSITE = 51
    SPEC_CONSTANT_OP = 52
    FUNCTION = 54
    FUNCTION_END = 56
    FUNCTION_CALL = 57
    VARIABLE = 59
    LOAD = 61
    STORE = 62
    COPY_MEMORY = 63
    ACCESS_CHAIN = 65
    IN_BOUNDS_ACCESS_CHAIN = 66
    PTR_ACCESS_CHAIN = 67
    ARRAY_LENGTH = 68
    DECORATE = 71
    MEMBER_DECORATE = 72
    COMPOSITE_EXTRACT = 81
    COPY_OBJECT = 83
    I_ADD = 128
    I_MUL = 132
    SELECT = 169
    I_NOT_EQUAL = 171
    U_LESS_THAN = 176
    PHI = 245
    LOOP_MERGE = 246
    SELECTION_MERGE = 247
    LABEL = 248
    BRANCH = 249
    BRANCH_CONDITIONAL = 250
    RETURN = 253
    EXECUTION_MODE_ID = 331
    TYPE_COOPERATIVE_MATRIX = 4456
    COOPERATIVE_MATRIX_MUL_ADD = 4459


class Decoration(IntEnum):
    SPEC_ID = 1
    BLOCK = 2
    BUFFER_BLOCK = 3
    ROW_MAJOR = 4
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    NON_WRITABLE = 24
    BINDING = 33
    DESCRIPTOR_SET = 34
    OFFSET = 35


class Storage(IntEnum):
    UNIFORM_CONSTANT = 0
    UNIFORM = 2
    WORKGROUP = 4
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12


class Instruction(NamedTuple):
    op: int
    operands: tuple[int, ...]


@dataclass(frozen=True)
class Binary:
    version: tuple[int, int]
    bound: int  # every id is below it
    instructions: Sequence[Instruction]

    @classmethod
    def of(cls, data: bytes) -> Binary:
        if len(data) % 4 or len(data) < 4 * _HEADER or data[:4] != struct.pack("<I", _MAGIC):
            raise ReadError("it is not little-endian SPIR-V; make it with `glslc -o`")
        words = struct.unpack(f"<{len(data) // 4}I", data)
        instructions, at = [], _HEADER
        while at < len(words):
            count, op = divmod(words[at], 2**16)
            if not 0 < count <= len(words) - at:
                raise ReadError(f"it is cut short or damaged at byte {4 * at:,}")
            instructions.append(Instruction(op, words[at + 1 : at + count]))
            at += count
        return cls((words[1] >> 16, words[1] >> 8 & 0xFF), words[3], instructions)

    def __bytes__(self) -> bytes:
        major, minor = self.version
        words = [_MAGIC, major << 16 | minor << 8, 0, self.bound, 0]
        for op, operands in self.instructions:
            words += [len(operands) + 1 << 16 | op, *operands]
        return packed(words)


def packed(words: Iterable[int]) -> bytes:
    return b"".join(word.to_bytes(4, "little") for word in words)


def text(words: Iterable[int]) -> str:
    """The string that some operands start with."""
    return packed(words).partition(b"\0")[0].decode("utf-8", "replace")
