"""Checking a step's `args` against a kernel's parameters, and packing them into bytes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kernel_ledger.backends.cuda.layout import (
    CType,
    EntryPoint,
    Field,
    Number,
    Pointer,
    Struct,
    Word,
    laid_out,
    number,
)
from kernel_ledger.backends.dispatch import Argument, Arguments, Scalar, TensorName, Verbatim
from kernel_ledger.core.dtypes import DTYPES, F32, DType
from kernel_ledger.core.problems import CheckError, unknown


@dataclass(frozen=True)
class Address:
    value: int
    dtype: DType


def pack(kernel: EntryPoint, args: Arguments, tensors: Mapping[str, Address] | None) -> bytes:
    """With no `tensors`, addresses are left 0 and element types go unchecked."""
    size = max((field.offset + field.type.size for field in kernel.parameters), default=0)
    packer = _Packer(bytearray(size), tensors)
    try:
        packer.fields(kernel.parameters, args, 0, "")
    except ValueError as error:
        raise CheckError(f"`args` do not fit {kernel}: {error}") from None
    return bytes(packer.data)


@dataclass(frozen=True)
class _Packer:
    """Its methods raise ValueError. `where` is the path to an argument, as in `meta.rows`."""

    data: bytearray
    tensors: Mapping[str, Address] | None

    def fields(self, fields: Sequence[Field], args: Arguments, at: int, where: str) -> None:
        values = _in_order(fields, args, where) if isinstance(args, Mapping) else args
        if len(values) != len(fields):
            raise ValueError(f"{where or 'it'} takes {len(fields)}, and was given {len(values)}")
        for index, (field, value) in enumerate(zip(fields, values, strict=True), 1):
            name = field.name or f"{'item' if where else 'argument'} {index}"
            self.put(field.type, value, at + field.offset, f"{where}.{name}" if where else name)

    def put(self, declared: CType, value: Argument, at: int, where: str) -> None:
        if isinstance(value, Verbatim):
            raise ValueError(f"{where} is given `{{value: …}}`, which only Python kernels take")
        if type(declared) is CType:
            declared = _implied(declared, value, where)
        if isinstance(declared, Struct):
            self.struct(declared, value, at, where)
        elif isinstance(value, Scalar) and not isinstance(declared, Pointer):
            self.data[at : at + declared.size] = _scalar(declared, value, where)
        elif _is_address(value) and (isinstance(declared, Pointer) or declared == Word(8, 8)):
            self.data[at : at + 8] = self.address(declared, value, where).to_bytes(8, "little")
        else:
            raise _mismatch(where, declared, _described(value))

    def struct(self, declared: Struct, value: Argument, at: int, where: str) -> None:
        """Like C, this lets inner braces be left out, and the outer ones round one value."""
        values = value if isinstance(value, tuple | Mapping) else (value,)
        flat = isinstance(values, tuple) and not any(isinstance(v, tuple | Mapping) for v in values)
        self.fields(tuple(declared.leaves()) if flat else declared.fields, values, at, where)

    def address(self, declared: CType, value: Argument, where: str) -> int:
        if not isinstance(value, TensorName) or self.tensors is None:
            return 0
        tensor = self.tensors[value.name]
        if isinstance(declared, Pointer) and not _may_hold(declared, tensor.dtype):
            given = f"{value.name}, a tensor of {tensor.dtype}; check its `dtype`, and the order"
            raise _mismatch(where, declared, given)
        return tensor.value


def _in_order(fields: Sequence[Field], args: Mapping[str, Argument], where: str) -> list[Argument]:
    names = [field.name for field in fields]
    if not all(names):
        raise ValueError(f"{where or 'it'} has no names to go by; give a list")
    for name in args:
        if name not in names:
            raise ValueError(unknown(f"member of {where}" if where else "parameter", name, names))
    if absent := [f"{where}.{name}" if where else name for name in names if name not in args]:
        raise ValueError(f"nothing is given for {', '.join(absent)}")
    return [args[name] for name in names]


def _implied(declared: CType, value: Argument, where: str) -> CType:
    """Where only a parameter's size is known, the argument's own type must have that size."""
    implied = _type_of(value, where)
    if implied.size + -implied.size % declared.align != declared.size:
        raise _mismatch(where, declared, f"{implied}, of {implied.size} bytes")
    return implied


def _type_of(value: Argument, where: str) -> CType:
    if _is_address(value):
        return Pointer(8, 8)
    if isinstance(value, Scalar) and value.dtype:
        return number(value.dtype)
    if isinstance(value, tuple):
        return laid_out(("", _type_of(item, where)) for item in value)
    raise ValueError(f"the type of {where} can't be told; give typed scalars, such as u32(n)")


def _scalar(declared: CType, scalar: Scalar, where: str) -> bytes:
    word = DTYPES[f"{'i' if scalar.value < 0 else 'u'}{8 * declared.size}"]
    dtype = declared.dtype if isinstance(declared, Number) else word
    given = scalar.dtype or dtype
    # A sign does not matter to a value that both types hold.
    if given != dtype and (given.is_float or dtype.is_float or given.size != dtype.size):
        raise _mismatch(where, declared, f"{given}; write {dtype}(…)")
    try:
        return np.array(dtype.scalar(scalar.value), dtype.numpy).tobytes()
    except ValueError as error:
        raise ValueError(f"for {where}, {error}") from None


def _may_hold(pointer: Pointer, tensor: DType) -> bool:
    """Whether a kernel could mean to see such a tensor through such a pointer.

    Bytes, unsigned words and wide vectors carry anything. `half*` or `int*` on f32 is a mistake.
    """
    element = pointer.element
    if element is None or element == tensor or tensor.name == "u8":
        return True
    if pointer.lanes > 1 and (element == F32 or not element.is_float):
        return True
    if element.is_float:
        return False
    if tensor.is_float and element.kind == "int" and element.size == tensor.size >= 4:
        return False
    return element.size == 1 or element.size >= tensor.size


def _is_address(value: Argument) -> bool:
    return value is None or isinstance(value, TensorName)


def _described(value: Argument) -> str:
    if isinstance(value, TensorName):
        return f"the tensor {value.name}"
    return "null" if value is None else "a number" if isinstance(value, Scalar) else "a struct"


def _mismatch(where: str, declared: CType, given: str) -> ValueError:
    return ValueError(f"{where} is {declared}, and was given {given}")
