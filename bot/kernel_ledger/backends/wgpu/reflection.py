"""What a WGSL module's entry points ask of their caller."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from kernel_ledger.backends.layout import PADDING, Type
from kernel_ledger.backends.wgpu import layout
from kernel_ledger.backends.wgpu.constants import evaluate
from kernel_ledger.backends.wgpu.declarations import Declaration, declarations
from kernel_ledger.backends.wgpu.layout import NUMBERS
from kernel_ledger.backends.wgpu.syntax import (
    Group,
    Nodes,
    ReadError,
    parse,
    spell,
    split,
    without_comments,
)
from kernel_ledger.core.dtypes import DTYPES, F32, DType, Number

Overrides = Mapping[str, Number]

_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}
_SHAPED = re.compile(r"(?:vec([234])|mat([234])x([234]))([fhiu]?)")
_LOOPS = {"for", "loop", "while"}


@dataclass(frozen=True)
class Binding:
    name: str
    group: int
    index: int
    space: str  # "storage" or "uniform"; empty for a texture or a sampler
    writable: bool


@dataclass(frozen=True)
class Entry:
    name: str
    uses: frozenset[str]  # every declaration that it reaches
    measured: frozenset[str]  # the bindings whose `arrayLength` it may take
    loops: bool


class Module:
    """Types are worked out on demand, so that only what a launch needs has to be understood."""

    def __init__(self, text: str) -> None:
        self.declared = {d.name: d for d in declarations(parse(without_comments(text)))}
        self._uses = {name: declaration.uses() for name, declaration in self.declared.items()}
        self._accessed = set().union(*(uses.members for uses in self._uses.values()))
        self._types: dict[str, Type] = {}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {n: self._entry(n) for n, d in self.declared.items() if "compute" in d.attributes}

    @cached_property
    def bindings(self) -> dict[str, Binding]:
        found = [self._binding(d) for d in self.declared.values() if "binding" in d.attributes]
        return {b.name: b for b in sorted(found, key=lambda b: (b.group, b.index))}

    @cached_property
    def overrides(self) -> dict[str, Declaration]:
        return {name: d for name, d in self.declared.items() if d.keyword == "override"}

    def type_of(self, variable: str) -> Type:
        if variable not in self._types:
            declaration = self.declared[variable]
            try:
                self._types[variable] = self._type(declaration.type, {})
            except (ReadError, RecursionError) as error:
                message = f"can't work out the type of {variable!r}: {error}"
                raise ReadError(message, declaration.line) from None
        return self._types[variable]

    def override_key(self, name: str) -> str:
        """What a pipeline calls an override: its `@id` where it has one."""
        number = self.overrides[name].attributes.get("id")
        return str(self._whole(number, {})) if number else name

    def dtype_of(self, name: str) -> DType:
        """The type of an override or a constant, declared or else inferred from its value."""
        declaration = self.declared[name]
        if declaration.type:
            return self.type_of(name).dtype or F32
        value = None
        with suppress(ReadError):
            value = self._value(declaration.value, {})
        if isinstance(value, bool):
            return DTYPES["bool"]
        return self._spelled_dtype(declaration.value) or (
            DTYPES["i32"] if isinstance(value, int) else F32
        )

    def workgroup_size(self, entry: str, overrides: Overrides) -> tuple[int, int, int] | None:
        try:
            sizes = split(self.declared[entry].attributes.get("workgroup_size", ()))
            x, y, z = [*(int(self._value(size, overrides)) for size in sizes), 1, 1, 1][:3]
        except ReadError:
            return None
        return x, y, z

    def workgroup_bytes(self, entry: str, overrides: Overrides) -> int:
        """At least this much workgroup memory is used: a size that can't be told counts as 0."""
        total = 0
        for name in self.entries[entry].uses:
            if self.declared[name].space == ("workgroup",):
                with suppress(ReadError):
                    total += self._type(self.declared[name].type, overrides).size
        return total

    def _entry(self, name: str) -> Entry:
        reached = [name]
        for user in reached:
            reached += (self._uses[user].names & self.declared.keys()).difference(reached)
        lengths = set().union(*(self._uses[user].lengths for user in reached))
        measured = [variable for variable in reached if variable in lengths or None in lengths]
        loops = any(self._uses[user].names & _LOOPS for user in reached)
        return Entry(name, frozenset(reached), frozenset(measured), loops)

    def _binding(self, declaration: Declaration) -> Binding:
        try:
            group = int(self._value(declaration.attributes.get("group", ()), {}))
            index = int(self._value(declaration.attributes["binding"], {}))
        except ReadError as error:
            message = f"can't work out where {declaration.name!r} is bound: {error}"
            raise ReadError(message, declaration.line) from None
        space = declaration.space[0] if declaration.space else ""
        return Binding(declaration.name, group, index, space, "read_write" in declaration.space)

    def _value(self, nodes: Nodes, overrides: Overrides) -> Number:
        def lookup(name: str) -> Number:
            if name in overrides:
                return overrides[name]
            declaration = self.declared.get(name)
            if declaration is None or not declaration.value:
                raise ReadError(f"{name!r} has no value")
            value = self._value(declaration.value, overrides)
            return float(value) if spell(declaration.type) in ("f16", "f32", "f64") else value

        return evaluate(self._without_components(nodes), lookup)

    def _without_components(self, nodes: Nodes) -> Nodes:
        """Replace `TILE.x` by that argument of `const TILE = vec2(16, 8)`."""
        plain = list(nodes)
        for i in range(len(plain) - 3, -1, -1):
            if plain[i + 1 : i + 2] == ["."] and isinstance(name := plain[i], str):
                value = self.declared[name].value if name in self.declared else ()
                if value and isinstance(call := value[-1], Group):
                    parts = dict(zip("xyzw", split(call.items), strict=False))
                    if part := parts.get(spell(plain[i + 2 : i + 3])):
                        plain[i : i + 3] = [Group("(", part)]
        return [
            Group(node.bracket, self._without_components(node.items))
            if isinstance(node, Group)
            else node
            for node in plain
        ]

    def _whole(self, nodes: Nodes, overrides: Overrides) -> int:
        return int(self._value(nodes, overrides))

    def _spelled_dtype(self, nodes: Nodes) -> DType | None:
        """The first concrete type in an expression, which WGSL makes all its operands share."""
        for node in nodes:
            found = None
            if isinstance(node, Group):
                found = self._spelled_dtype(node.items)
            elif node in NUMBERS:
                found = DTYPES[node]
            elif re.fullmatch(r"[\d.][\d.e+-]*[fhiu]|0x\w+[iu]", node):
                found = DTYPES[_SUFFIXES[node[-1]]]
            elif declaration := self.declared.get(node):
                concrete = declaration.type or declaration.keyword == "override"
                found = self.dtype_of(node) if concrete else self._spelled_dtype(declaration.value)
            if found:
                return found
        return None

    def _type(self, nodes: Nodes, overrides: Overrides) -> Type:
        name = spell(nodes[:1])
        inner = split(nodes[1].items) if len(nodes) > 1 and isinstance(nodes[1], Group) else []
        if declaration := self.declared.get(name):
            if declaration.keyword == "struct":
                return layout.struct(name, map(self._field, declaration.fields))
            return self._type(declaration.value, overrides)
        if name in NUMBERS:
            return NUMBERS[name]
        if name == "atomic" and inner:
            return layout.atomic(self._type(inner[0], overrides))
        if name == "array" and inner:
            count = self._whole(inner[1], overrides) if inner[1:] else None
            return layout.array(self._type(inner[0], overrides), count)
        if (shape := _SHAPED.fullmatch(name)) and (inner or shape[4]):
            element = self._type(inner[0], overrides) if inner else NUMBERS[_SUFFIXES[shape[4]]]
            if shape[1]:
                return layout.vector(element, int(shape[1]))
            return layout.matrix(element, int(shape[2]), int(shape[3]))
        raise ReadError(f"{spell(nodes)!r} is no type that a buffer can hold")

    def _field(self, member: Declaration) -> layout.Field:
        type_ = self._type(member.type, {})
        stated = {
            name: self._whole(value, {})
            for name, value in member.attributes.items()
            if name in ("align", "size")
        }
        # A convolution's `pad` is a real parameter, so the name alone does not make padding.
        padding = bool(PADDING.search(member.name)) and member.name not in self._accessed
        align, size = stated.get("align") or type_.align, stated.get("size") or type_.size
        return layout.Field(member.name, type_, align, size, padding)
