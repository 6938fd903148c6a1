"""Parameters' names and types, read from the plain C that nvcc's front end makes of a source.

In that C, macros, templates and namespaces are already worked out, so no C++ is parsed here. It
is no promised format: a type is believed only if its size is the one in the compiled kernel.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kernel_ledger.backends.cuda.layout import (
    CType,
    Field,
    Number,
    Pointer,
    Struct,
    laid_out,
    number,
)
from kernel_ledger.core.dtypes import DTYPES, DType

_NAMED = {
    "float": "f32",
    "double": "f64",
    "bool": "bool",
    "__nv_bool": "bool",
    "__half": "f16",
    "_Float16": "f16",
    "__nv_bfloat16": "bf16",
    "__nv_fp8_e4m3": "f8e4m3",
    "__nv_fp8_e5m2": "f8e5m2",
}
_INTEGER_BITS = {"char": 8, "short": 16, "long": 64, "int": 32, "unsigned": 32, "signed": 32}
_VECTOR = re.compile(
    r"(u?)(char|short|int|long|float|double|__half|__nv_bfloat16|__nv_fp8x)(?:long)?"
    r"([1-4])(?:_(16|32)a|(_e\dm\d))?"
)
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict__", "struct", "__grid_constant__"}
_ATTRIBUTE = re.compile(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)")
_MAX_ITEMS = 2**15  # All of a kernel's parameters fit in as many bytes.


@dataclass(frozen=True)
class _Declaration:
    name: str
    words: tuple[str, ...]  # of the type, such as ("unsigned", "long")
    stars: int
    lengths: tuple[int, ...]
    const: bool
    align: int


class Lowered:
    def __init__(self, text: str) -> None:
        self._text = text

    def parameters(self, symbol: str) -> list[tuple[str, CType | None]] | None:
        """Each parameter's name and type, or None if the kernel's definition is not here."""
        found = re.search(rf" {re.escape(symbol)}\(([^{{}};]*)\)\s*\{{", self._text)
        if found is None:
            return None
        listed = re.sub(r"__val_param\((\w+)\)", r"\1", found[1])
        declarations = [_parse(text, named=True) for text in split_list(listed)]
        return [(each.name, self._type(each)) for each in declarations]

    def unnamed(self, text: str) -> CType | None:
        """The type that a demangled name spells, such as `float const*`."""
        return None if "<" in text else self._type(_parse(text, named=False))

    @cached_property
    def _typedefs(self) -> dict[str, _Declaration]:
        texts = re.findall(r"typedef ([^;{}]+);", self._text)
        return {each.name: each for each in (_parse(text, named=True) for text in texts[::-1])}

    def _expanded(self, declared: _Declaration) -> _Declaration:
        """With no typedef left in it."""
        alias = self._typedefs.get(" ".join(declared.words))
        if alias is None or alias.name in _NAMED:
            return declared
        if alias.words != declared.words:  # as they are in `typedef struct S S`
            alias = self._expanded(alias)
        return _Declaration(
            declared.name,
            alias.words,
            declared.stars + alias.stars,
            declared.lengths + (() if declared.stars else alias.lengths),
            alias.const or (declared.const and not alias.stars),
            max(declared.align, 1 if declared.stars else alias.align),
        )

    def _type(self, declared: _Declaration) -> CType | None:
        declared = self._expanded(declared)
        found = _built_in(declared.words)
        if declared.stars:
            element, lanes = _element(found if declared.stars == 1 else None)
            found = Pointer(8, 8, element, lanes, not declared.const)
        found = found or self._struct(" ".join(declared.words))
        if found is None or math.prod(declared.lengths) > _MAX_ITEMS:
            return None
        for length in reversed(declared.lengths):
            found = laid_out([("", found)] * length)
        return replace(found, align=max(found.align, declared.align))

    def _struct(self, name: str) -> Struct | None:
        """None for one with a union or a bit field in it."""
        found = re.search(rf"struct {re.escape(name)} \{{([^{{}}:]*)\}}([^;]*);", self._text)
        if found is None:
            return None
        pragma = re.findall(r"#pragma pack\((\d*)\)", self._text[: found.start()])[-1:]
        packing = 1 if "packed" in found[2] else int("".join(pragma) or _MAX_ITEMS)
        members = []
        for text in found[1].split(";")[:-1]:
            declared = _parse(text, named=True)
            if (member := self._type(declared)) is None:
                return None
            members.append((declared.name, replace(member, align=min(member.align, packing))))
        struct = laid_out(members, _alignment(found[2]))
        return replace(struct, fields=tuple(_as_written(struct)))


def _as_written(struct: Struct) -> Iterator[Field]:
    """Without the padding that the front end spells out, and with a base class's members."""
    for field in struct.fields:
        if field.name.startswith("__b_") and isinstance(field.type, Struct):
            yield from (replace(f, offset=field.offset + f.offset) for f in field.type.fields)
        elif not field.name.startswith("__nv_no_debug_dummy"):
            yield field


def split_list(text: str) -> list[str]:
    """A list of parameters, cut at the commas that are outside all brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "(<") - (character in ")>")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip() not in ("", "void")]


def _parse(text: str, named: bool) -> _Declaration:
    align = _alignment(text)
    # A pointer to arrays or to a function, `float (*rows)[4]`, is read as `float *rows`.
    text = re.sub(r"\(([^()]*)\).*", r" \1", _ATTRIBUTE.sub("", text), flags=re.DOTALL)
    lengths = tuple(map(int, re.findall(r"\[(\d+)\]", text)))
    words = [word for word in re.findall(r"[A-Za-z_$][\w$:]*", text) if word not in _QUALIFIERS]
    name = words.pop() if named and words else ""
    const = bool(re.search(r"\bconst\b", text.partition("*")[0]))
    return _Declaration(name, tuple(words), text.count("*"), lengths, const, align)


def _alignment(text: str) -> int:
    return max(map(int, re.findall(r"__aligned__\((\d+)\)", text)), default=1)


def _built_in(words: tuple[str, ...]) -> CType | None:
    name = " ".join(words)
    if name in _NAMED:
        return number(DTYPES[_NAMED[name]])
    if name.startswith("enum "):
        return number(DTYPES["i32"])  # The front end spells out any other underlying type.
    if words and set(words) <= _INTEGER_BITS.keys():
        bits = next(bits for word, bits in _INTEGER_BITS.items() if word in words)
        return number(DTYPES[f"{'u' if 'unsigned' in words else 'i'}{bits}"])
    vector = _VECTOR.fullmatch("uint3" if name == "dim3" else name)
    if vector is None:
        return None
    unsigned, scalar, count, align, fp8 = vector.groups()
    scalar = f"__nv_fp8{fp8}" if fp8 else scalar
    lane = _built_in(("unsigned", scalar) if unsigned else (scalar,))
    if lane is None:
        return None
    natural = lane.size if count == "3" else min(16, lane.size * int(count))
    return laid_out([(axis, lane) for axis in "xyzw"[: int(count)]], int(align or natural))


def _element(target: CType | None) -> tuple[DType | None, int]:
    lanes = [field.type for field in target.fields] if isinstance(target, Struct) else [target]
    return lanes[0].dtype if isinstance(lanes[0], Number) else None, len(lanes)
