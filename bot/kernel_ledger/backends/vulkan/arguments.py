"""Matching a step's `entry` and `args` with what its module declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.dispatch import Argument, Dispatch, TensorName
from kernel_ledger.backends.packing import pack
from kernel_ledger.backends.vulkan.reflection import Block, Entry, Place
from kernel_ledger.backends.vulkan.shaders import Builder, Shader
from kernel_ledger.backends.vulkan.specialization import specialize
from kernel_ledger.core.problems import CheckError, unknown

_PUSH = (-1, -1)  # stands for the place of the push constants

# For each place, its value, and the block that it was given for if it was named.
_Given = dict[Place, tuple[Argument, Block | None]]


@dataclass(frozen=True)
class Slot:
    """A binding that the entry point uses, with a tensor's name or the bytes that fill it."""

    place: Place
    blocks: tuple[Block, ...]  # those on it that are used
    content: str | bytes
    measured: bool

    @property
    def is_uniform(self) -> bool:
        return self.blocks[0].space == "uniform"

    @property
    def writable(self) -> bool:
        return any(block.writable for block in self.blocks)


@dataclass(frozen=True)
class Call:
    shader: Shader
    entry: str
    slots: tuple[Slot, ...]
    push: bytes
    constants: tuple[tuple[int, bytes], ...]  # by specialization id


def match(builder: Builder, step: Dispatch) -> Call:
    shader, defines = builder.shader(step)
    module = shader.declared
    if (entry := module.entries.get(step.entry)) is None:
        found = ", ".join(module.entries) or "no compute shader"
        raise CheckError(f"there is no entry point {step.entry!r}; {shader.source} has {found}")
    places: dict[Place, list[Block]] = {}
    for block in module.blocks:
        places.setdefault(_place(block), []).append(block)
    if isinstance(step.args, Mapping):
        given = _by_name(module.blocks, entry, step.args)
    else:
        given = _by_position(places, entry, step.args, shader.source.endswith(".spv"))

    slots, push = [], b""
    for place, blocks in sorted(places.items()):
        argument, named = given.get(place, (None, None))
        used = tuple(block for block in blocks if block.id in entry.uses)
        if argument is None and used:
            raise CheckError(_missing(used[0], entry, isinstance(step.args, Mapping)))
        if argument is None:
            continue
        content = _content(named or (*used, *blocks)[0], argument)
        if used and isinstance(content, bytes) and place == _PUSH:
            push = content
        elif used:
            slots.append(Slot(place, used, content, any(b.id in entry.measured for b in used)))
    constants = specialize(module, entry, step, defines)
    return Call(shader, entry.name, tuple(slots), push, tuple(sorted(constants.items())))


def _place(block: Block) -> Place:
    return _PUSH if block.space == "push" else block.place


def _where(block: Block) -> str:
    group, index = block.place
    return f"{block.name}, at {f'set {group} ' if group else ''}binding {index}"


def _missing(block: Block, entry: Entry, by_name: bool) -> str:
    if block.space == "other":
        return _unbindable(block)
    if block.space == "push":
        members = ", ".join(member.name for member in block.type.members[:24])
        how = f"name them {block.name!r}" if by_name else "list them last"
        return f"`args` gives no push constants; {how}: {members}"
    hint = "; a list reaches only set 0, so give `args` as a map by name"
    return f"`args` gives nothing for {_where(block)}, which {entry.name} uses" + (
        hint if block.place[0] and not by_name else ""
    )


def _unbindable(block: Block) -> str:
    return f"{_where(block)}, is an image, a sampler or an array; only single buffers can be bound"


def _content(block: Block, argument: Argument) -> str | bytes:
    if block.space == "other":
        raise CheckError(_unbindable(block))
    if not isinstance(argument, TensorName):
        return pack(block.name, block.type, argument)
    if block.space == "push" or (block.space == "uniform" and not block.type.holds_a_tensor):
        what = "the push constants" if block.space == "push" else f"the uniform {_where(block)}"
        raise CheckError(f"`args` gives the tensor {argument.name!r} for {what}; give scalars")
    return argument.name


def _by_name(blocks: Sequence[Block], entry: Entry, args: Mapping[str, Argument]) -> _Given:
    values: dict[Block, Argument] = {}
    members: dict[Block, dict[str, Argument]] = {}
    for name, argument in args.items():
        block = _named(blocks, entry, name)
        if name in block.names or (isinstance(argument, TensorName) and not block.type.members[1:]):
            if values.setdefault(block, argument) != argument:
                raise CheckError(f"`args` gives two values for {block.name}")
        elif argument is not None:
            members.setdefault(block, {})[name] = argument
    given: _Given = {}
    for block, value in (*values.items(), *members.items()):
        if value is not None and given.setdefault(_place(block), (value, block))[0] != value:
            what = "the push constants" if block.space == "push" else _where(block)
            raise CheckError(f"`args` gives two values for {what}; give one")
    return given


def _named(blocks: Sequence[Block], entry: Entry, name: str) -> Block:
    """Blocks' own names come before those of their members."""

    def members(block: Block) -> list[str]:
        return [member.name for member in block.type.members]

    found = [block for block in blocks if name in block.names]
    found = found or [block for block in blocks if members(block) == [name]]
    found = found or [block for block in blocks if name in members(block)]
    if not found:
        known = (one for block in blocks for one in (block.name, *block.names, *members(block)))
        raise CheckError(f"`args`: {unknown('binding', name, dict.fromkeys(known))}")
    if len(set(map(_place, found))) > 1:
        choices = " or ".join(block.names[0] for block in found if block.names)
        raise CheckError(f"`args`: several blocks have the name {name!r}; write {choices}")
    return found[0]


def _by_position(
    places: Mapping[Place, Sequence[Block]], entry: Entry, args: Sequence[Argument], built: bool
) -> _Given:
    """An optimiser drops unused bindings, so a `built` module may be given more than it has."""
    count = _binding_count(places, entry, args)
    given: _Given = {(0, index): (argument, None) for index, argument in enumerate(args[:count])}
    for (_, index), (argument, _) in given.items():
        spare = argument is None or (built and isinstance(argument, TensorName))
        if (0, index) not in places and not spare:
            declared = "; ".join(_where(b[0]) for at, b in sorted(places.items()) if at != _PUSH)
            raise CheckError(
                f"`args` has an item for binding {index}, where nothing is declared. The shader "
                f"has {declared or 'no bindings'}{'' if _PUSH in places else '; no push constants'}"
                ". Write null for a gap"
            )
    if rest := tuple(args[count:]):
        given[_PUSH] = (rest if rest[1:] else rest[0], None)
    return given


def _binding_count(
    places: Mapping[Place, Sequence[Block]], entry: Entry, args: Sequence[Argument]
) -> int:
    """The push constants come last: as one item, or as one for each member."""
    if _PUSH not in places:
        return len(args)
    used = {at for at, blocks in places.items() if any(b.id in entry.uses for b in blocks)}
    scalars = len(args)
    while scalars and not isinstance(args[scalars - 1], TensorName | None):
        scalars -= 1
    count = max([scalars, *(index + 1 for group, index in used if group == 0)])
    while count + 1 < len(args) and any(b.space == "uniform" for b in places.get((0, count), ())):
        if not isinstance(args[-1], tuple | Mapping):
            break
        count += 1
    return min(count, max(scalars, len(args) - 1)) if _PUSH in used else count
