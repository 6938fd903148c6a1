"""What a SPIR-V module declares: its blocks, constants and entry points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from kernel_ledger.backends.layout import PADDING, Type
from kernel_ledger.backends.vulkan.constants import value_of
from kernel_ledger.backends.vulkan.layout import type_of
from kernel_ledger.backends.vulkan.spirv import (
    Binary,
    Decoration,
    Instruction,
    Op,
    ReadError,
    Storage,
    packed,
    text,
)

Target = int | tuple[int, int]  # an id, or a struct's id and the index of a member
Place = tuple[int, int]  # a descriptor set, and a binding in it

_COMPUTE = 5  # an execution model
_LOCAL_SIZE, _LOCAL_SIZE_ID = 17, 38  # execution modes
_WORKGROUP_SIZE = 25  # a built-in
_CHAINS = (Op.ACCESS_CHAIN, Op.IN_BOUNDS_ACCESS_CHAIN)
# The operands that can be a variable. Any other may be a literal that only looks like its id.
_POINTERS: dict[int, slice] = {
    **dict.fromkeys((*_CHAINS, Op.PTR_ACCESS_CHAIN, Op.LOAD, Op.COPY_OBJECT), slice(2, 3)),
    **dict.fromkeys((Op.STORE, Op.COPY_MEMORY), slice(0, 2)),
    **dict.fromkeys((Op.FUNCTION_CALL, Op.SELECT, Op.PHI), slice(2, None)),
    Op.ARRAY_LENGTH: slice(2, 3),
}


@dataclass(frozen=True)
class Block:
    """Several may lie on one binding. "other" is an image, a sampler or an array of buffers."""

    id: int
    type_id: int
    names: tuple[str, ...]  # of the instance and of the block, where it has them
    space: Literal["storage", "uniform", "push", "other"]
    place: Place
    type: Type
    writable: bool

    @property
    def name(self) -> str:
        members = self.type.members
        if len(members) == 1 and len(self.names) == 1 and self.space != "push":
            return members[0].name
        nameless = "the push constants" if self.space == "push" else f"binding {self.place[1]}"
        return self.names[0] if self.names else nameless

    @property
    def content(self) -> Type:
        """Without the block, where it only wraps an array."""
        first, *others = self.type.members or (None,)
        wraps = first and not others and not first.offset and first.type.kind == "array"
        return first.type if first and wraps else self.type


@dataclass(frozen=True)
class Constant:
    """A specialization constant."""

    spec_id: int
    type: Type
    default: bytes


@dataclass
class Entry:
    name: str
    function: int
    modes: list[tuple[int, ...]] = field(default_factory=list)
    uses: set[int] = field(default_factory=set)  # the variables that it reaches
    measured: set[int] = field(default_factory=set)  # those whose length it takes
    loops: bool = False


class Module:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.binary = Binary.of(data)
        self.capabilities: set[int] = set()
        self.names: dict[Target, str] = {}
        self.definitions: dict[int, Instruction] = {}  # of types, constants and global variables
        self.entries: dict[str, Entry] = {}
        self._decorations: dict[tuple[Target, int], int] = {}
        self._bodies: dict[int, list[Instruction]] = {}
        self._members: set[tuple[int, int | None]] = set()  # of variables, that are used; None: all
        try:
            self._read()
            for entry in self.entries.values():
                self._follow(entry)
            self.blocks = list(self._blocks())
            self.constants = dict(self._constants())
        except (LookupError, ValueError, RecursionError):
            raise ReadError("it is cut short or damaged; check it with spirv-val") from None

    def decoration(self, target: Target, kind: Decoration) -> int | None:
        """Its first operand, or 0 if it has none."""
        return self._decorations.get((target, kind))

    def size_ids(self, entry: Entry) -> list[int | None]:
        """The specialization id of each axis of the workgroup."""
        ids = self._size_constants(entry) or (0, 0, 0)
        return [self.decoration(id_, Decoration.SPEC_ID) for id_ in ids]

    def workgroup_size(self, entry: Entry, given: Mapping[int, bytes]) -> tuple[int, int, int]:
        if ids := self._size_constants(entry):
            x, y, z = (1 if (n := value_of(self, id_, given)) is None else n for id_ in ids)
        else:
            x, y, z = next((mode[1:] for mode in entry.modes if mode[0] == _LOCAL_SIZE), (1, 1, 1))
        return x, y, z

    def shared_bytes(self, entry: Entry, given: Mapping[int, bytes]) -> int:
        """The least that a driver could need. Blocks in shared memory lie over each other."""
        types = [
            t for id_, t, at in self._variables() if at == Storage.WORKGROUP if id_ in entry.uses
        ]
        sizes = [type_of(self, type_, given).size for type_ in types]
        overlaid = any(self.decoration(type_, Decoration.BLOCK) is not None for type_ in types)
        return max(sizes) if overlaid else sum(sizes)

    def body(self) -> Iterator[Instruction]:
        return (instruction for body in self._bodies.values() for instruction in body)

    def _size_constants(self, entry: Entry) -> tuple[int, ...]:
        for (target, kind), value in self._decorations.items():
            if (kind, value) == (Decoration.BUILT_IN, _WORKGROUP_SIZE) and isinstance(target, int):
                return self.definitions[target].operands[2:]
        return next((mode[1:] for mode in entry.modes if mode[0] == _LOCAL_SIZE_ID), ())

    def _read(self) -> None:
        body: list[Instruction] | None = None
        for instruction in self.binary.instructions:
            op, operands = instruction
            if op == Op.FUNCTION:
                body = self._bodies[operands[1]] = []
            if body is not None:
                body.append(instruction)
            elif op == Op.CAPABILITY:
                self.capabilities.add(operands[0])
            elif op == Op.ENTRY_POINT and operands[0] == _COMPUTE:
                self.entries[text(operands[2:])] = Entry(text(operands[2:]), operands[1])
            elif op in (Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID):
                for entry in self.entries.values():
                    entry.modes += [operands[1:]] if entry.function == operands[0] else []
            elif op == Op.NAME:
                self.names[operands[0]] = text(operands[1:])
            elif op == Op.MEMBER_NAME:
                self.names[operands[0], operands[1]] = text(operands[2:])
            elif op == Op.DECORATE:
                self._decorations[operands[0], operands[1]] = (*operands, 0)[2]
            elif op == Op.MEMBER_DECORATE:
                self._decorations[(operands[0], operands[1]), operands[2]] = (*operands, 0)[3]
            elif Op.TYPE_VOID <= op <= Op.TYPE_POINTER or op == Op.TYPE_COOPERATIVE_MATRIX:
                self.definitions[operands[0]] = instruction
            elif Op.CONSTANT_TRUE <= op <= Op.SPEC_CONSTANT_OP or op == Op.VARIABLE:
                self.definitions[operands[1]] = instruction
        if not body or body[-1].op != Op.FUNCTION_END:
            raise ValueError

    def _follow(self, entry: Entry) -> None:
        functions = [entry.function]
        for op, operands in (one for function in functions for one in self._bodies[function]):
            if op == Op.FUNCTION_CALL and operands[2] not in functions:
                functions.append(operands[2])
            if op == Op.ARRAY_LENGTH:
                entry.measured.add(operands[2])
            entry.loops |= op == Op.LOOP_MERGE
            for id_ in operands[_POINTERS[op]] if op in _POINTERS else ():
                if id_ in self.definitions:
                    entry.uses.add(id_)
                    chain = op in _CHAINS and operands[3:]
                    self._members.add((id_, value_of(self, operands[3], {}) if chain else None))
        if not entry.measured <= self.definitions.keys():  # through a pointer that was handed on
            entry.measured = entry.uses

    def _variables(self) -> Iterator[tuple[int, int, int]]:
        """Each one's id, type and storage class."""
        for id_, (op, operands) in self.definitions.items():
            if op == Op.VARIABLE:
                yield id_, self.definitions[operands[0]].operands[2], operands[2]

    def _blocks(self) -> Iterator[Block]:
        for id_, type_id, storage in self._variables():
            binding = self.decoration(id_, Decoration.BINDING)
            if binding is None and storage != Storage.PUSH_CONSTANT:
                continue
            space, type_ = self._space(type_id, storage), type_of(self, type_id, {})
            unread = [self._members.isdisjoint({(id_, i), (id_, None)}) for i in _indexes(type_)]
            members = tuple(
                replace(member, padding=spare and bool(PADDING.search(member.name)))
                for member, spare in zip(type_.members, unread, strict=True)
            )
            constant = self.decoration(id_, Decoration.NON_WRITABLE) is not None or all(
                self.decoration((type_id, index), Decoration.NON_WRITABLE) is not None
                for index in _indexes(type_)
            )
            yield Block(
                id_,
                type_id,
                tuple(filter(None, map(self.names.get, (id_, type_id)))),
                space,
                (self.decoration(id_, Decoration.DESCRIPTOR_SET) or 0, binding or 0),
                replace(type_, members=members),
                space == "storage" and not constant,
            )

    def _space(self, type_id: int, storage: int) -> Literal["storage", "uniform", "push", "other"]:
        if storage == Storage.PUSH_CONSTANT:
            return "push"
        if storage == Storage.UNIFORM_CONSTANT or self.definitions[type_id].op != Op.TYPE_STRUCT:
            return "other"
        old_style = self.decoration(type_id, Decoration.BUFFER_BLOCK) is not None
        return "storage" if storage == Storage.STORAGE_BUFFER or old_style else "uniform"

    def _constants(self) -> Iterator[tuple[str, Constant]]:
        """Each by its id, and by its name if it has one."""
        for id_, (op, operands) in self.definitions.items():
            if (spec_id := self.decoration(id_, Decoration.SPEC_ID)) is not None:
                type_ = type_of(self, operands[0], {})
                default = packed(operands[2:] or [op == Op.SPEC_CONSTANT_TRUE])[: type_.size]
                for name in filter(None, (self.names.get(id_), str(spec_id))):
                    yield name, Constant(spec_id, type_, default)


def _indexes(type_: Type) -> range:
    return range(len(type_.members))
