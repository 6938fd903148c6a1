"""Scalars from a contract, laid out as a binding's declaration says."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence

from kernel_ledger.backends.base import round_up
from kernel_ledger.backends.dispatch import Argument, Scalar, TensorName
from kernel_ledger.backends.layout import Member, Type
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.problems import CheckError, unknown

_FORMATS = {
    "f16": "<e",
    "f32": "<f",
    "f64": "<d",
    "i8": "<b",
    "u8": "<B",
    "i16": "<h",
    "u16": "<H",
    "i32": "<i",
    "u32": "<I",
    "i64": "<q",
    "u64": "<Q",
}
_MAX_BYTES = 2**20


def pack(name: str, type_: Type, argument: Argument) -> bytes:
    if type_.size > _MAX_BYTES:
        raise CheckError(f"{name} is {type_.name}, which is too large for scalars; bind a tensor")
    data = bytearray(type_.size)
    for offset, value in _values(name, Member(name, type_, 0), argument):
        data += bytes(max(0, offset + len(value) - len(data)))
        data[offset : offset + len(value)] = value
    return bytes(data).ljust(round_up(len(data), max(4, type_.align)), b"\0")


def _values(path: str, place: Member, argument: Argument) -> Iterator[tuple[int, bytes]]:
    type_ = place.type
    if argument is None:
        return
    if isinstance(argument, Scalar) and type_.dtype:
        yield place.offset, _number(path, type_.dtype, argument)
        return
    if isinstance(argument, Mapping):
        pairs = _by_name(path, type_, argument)
    elif isinstance(argument, tuple):
        pairs = _by_position(path, type_, argument)
    elif isinstance(argument, Scalar):
        pairs = _by_position(path, type_, (argument,))
    elif isinstance(argument, TensorName):
        message = f"{path} is given the tensor {argument.name!r}, which needs a binding of its own"
        raise CheckError(message)
    else:
        raise CheckError(f"{path} is given a `value`, which only the python back end takes")
    for part, given in pairs:
        moved = Member(part.name, part.type, place.offset + part.offset)
        yield from _values(f"{path}.{part.name}".rstrip("."), moved, given)


def _number(path: str, dtype: DType, scalar: Scalar) -> bytes:
    if scalar.dtype not in (None, dtype):
        raise CheckError(
            f"{path} is declared {dtype}, but `args` gives {scalar.dtype}; write {dtype}(…)"
        )
    try:
        return struct.pack(_FORMATS[dtype.name], dtype.scalar(scalar.value))
    except ValueError as error:
        raise CheckError(f"{path}: {error}") from None


def _by_name(
    path: str, type_: Type, given: Mapping[str, Argument]
) -> list[tuple[Member, Argument]]:
    if type_.kind not in ("struct", "vector"):
        raise CheckError(f"{path} is {type_.name}, which has no members to name")
    parts = {part.name: part for part in type_.parts()}
    for name in given:
        if name not in parts:
            raise CheckError(f"{path}: {unknown('member', name, parts)}")
    _require(path, [part for name, part in parts.items() if name not in given])
    return [(parts[name], argument) for name, argument in given.items()]


def _by_position(
    path: str, type_: Type, given: Sequence[Argument]
) -> list[tuple[Member, Argument]]:
    flat = all(isinstance(argument, Scalar) for argument in given)
    parts = list(_numbers(type_, len(given))) if flat else type_.parts(len(given))
    if len(given) > len(parts):
        names = ", ".join(part.name for part in parts[:24] if part.name)
        raise CheckError(
            f"{path} is {type_.name}, which holds {len(parts)} value{'s' * (len(parts) != 1)}"
            f"{f' ({names})' if names else ''}, but `args` gives {len(given)}"
        )
    _require(path, parts[len(given) :])
    return list(zip(parts, given, strict=False))


def _numbers(type_: Type, wanted: int) -> Iterator[Member]:
    """Every number in a type, in order. A runtime-sized array grows until there are `wanted`."""
    if type_.dtype:
        yield Member("", type_, 0)
    for part in type_.parts(wanted):
        if type_.element and type_.count is None and wanted <= 0:
            return
        for leaf in _numbers(part.type, max(wanted, 1)):
            name = f"{part.name}.{leaf.name}".rstrip(".")
            yield Member(name, leaf.type, part.offset + leaf.offset, part.padding or leaf.padding)
            wanted -= 1


def _require(path: str, missing: Sequence[Member]) -> None:
    if names := [f"{path}.{part.name}".rstrip(".") for part in missing if not part.padding]:
        listed = ", ".join(names[:24]) + (", …" if names[24:] else "")
        raise CheckError(f"`args` gives no value for {listed}")
