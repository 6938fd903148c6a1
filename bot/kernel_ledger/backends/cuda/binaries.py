"""The kernels of a cubin or of PTX, with their parameters' places and sizes."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from kernel_ledger.backends.cuda.layout import CType, Field, Word, laid_out, number
from kernel_ledger.core.dtypes import DTYPES

Parameters = dict[str, tuple[Field, ...]]  # by symbol

_CUDA_MACHINE = 190
_SECTION = struct.Struct("<I20xQQ24x")  # name, offset, size
_SYMBOL = struct.Struct("<IxB18x")  # name, other
_IS_KERNEL = 0x10
_SIZED = 4  # the one format of `.nv.info` attribute that has bytes after its header
_PARAMETER, _LARGE_PARAMETER = 0x17, 0x45

_PTX_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_PTX_ENTRY = re.compile(r"\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?")
_PTX_PARAMETER = re.compile(r"\.([bfsu])(8|16|32|64)\b.*?([\w$%]+)\s*(?:\[(\d+)\])?\s*$", re.DOTALL)


def cubin_parameters(cubin: bytes) -> Parameters:
    """Raises ValueError if this is no cubin."""
    try:
        if struct.unpack_from("<5s13xH", cubin) != (b"\x7fELF\x02", _CUDA_MACHINE):
            raise ValueError("it is no 64-bit CUDA ELF file")
        sections = _sections(cubin)
        symbols = [
            _string(sections[".strtab"], name)
            for name, other in _SYMBOL.iter_unpack(sections[".symtab"])
            if other & _IS_KERNEL
        ]
        places = {symbol: sorted(_places(sections[f".nv.info.{symbol}"])) for symbol in symbols}
    except (struct.error, LookupError):
        raise ValueError("it is cut short or damaged") from None
    return {
        symbol: tuple(Field("", offset, CType(size, 1)) for _, offset, size in found)
        for symbol, found in places.items()
    }


def _sections(cubin: bytes) -> dict[str, bytes]:
    start, count, names = struct.unpack_from("<40xQ12xHH", cubin)
    headers = [_SECTION.unpack_from(cubin, start + i * _SECTION.size) for i in range(count)]
    contents = [(name, cubin[offset : offset + size]) for name, offset, size in headers]
    return {_string(contents[names][1], name): data for name, data in contents}


def _string(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode()


def _places(info: bytes) -> Iterator[tuple[int, int, int]]:
    """Each parameter's ordinal, offset and size."""
    at = 0
    while at < len(info):
        form, attribute, length = struct.unpack_from("<BBH", info, at)
        if attribute in (_PARAMETER, _LARGE_PARAMETER):
            ordinal, offset, bits = struct.unpack_from("<8xHHI", info, at)
            yield ordinal, offset, bits >> 18 if attribute == _PARAMETER else bits & 0xFFFF
        at += 4 + (length if form == _SIZED else 0)


def ptx_parameters(ptx: str) -> Parameters:
    """Raises ValueError for a parameter that no argument could fill."""
    return {
        symbol: laid_out(_ptx_parameter(text) for text in listed.split(",") if text.strip()).fields
        for symbol, listed in _PTX_ENTRY.findall(_PTX_COMMENT.sub("", ptx))
    }


def _ptx_parameter(text: str) -> tuple[str, CType]:
    found = _PTX_PARAMETER.search(text)
    if found is None:
        raise ValueError(f"the parameter {text.strip()!r} is of no known type")
    kind, bits, name, count = found.groups()
    size = int(bits) // 8
    if count or kind == "b":
        # An `.align` after `.ptr` is that of the memory pointed to.
        stated = re.search(r"\.align\s+([1-9]\d*)", text.partition(".ptr")[0])
        return name, CType(size * int(count or 1), int(stated[1]) if stated else size)
    return name, number(DTYPES[f"f{bits}"]) if kind == "f" and size > 1 else Word(size, size)
