"""Whole readings of a kernel's signature: every key of its contract but the grid and the claims."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kernel_ledger.backends.base import Parameter
from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.draft import launches, names
from kernel_ledger.draft.document import Keys, Node, Value, guess
from kernel_ledger.draft.launches import Block, Grid
from kernel_ledger.draft.scalars import meanings
from kernel_ledger.draft.source import Source
from kernel_ledger.draft.tensors import Binding, bindings
from kernel_ledger.ops.model import FLAG, Op

MOST_READINGS = 24
_ORDER = "op dtype params backend source entry preprocess include defines scratch args inplace "
_ORDER += "zeroed grid block shared requires"
_SETTINGS = re.compile(r"params?|meta|dims|shape|sizes|uniforms?|info|config", re.IGNORECASE)
_OPEN_OVERRIDE = re.compile(r"\boverride\s+(\w+)\s*:\s*([fiu]32|f16|bool)\s*;")


@dataclass(frozen=True)
class Reading:
    source: Source
    op: Op
    keys: Keys
    block: Block
    lanes: int

    @property
    def likeliest(self) -> Grid:
        return launches.likeliest(self.source, self.op, self.block, self.lanes)

    def launched(self, grid: Grid) -> Keys:
        described = launches.describe(grid, self.op, self.block, self.source.language.group)
        keys = {**self.keys, "grid": described}
        return {key: keys[key] for key in _ORDER.split() if key in keys}


def readings(source: Source, op: Op) -> list[Reading]:
    """The likeliest first. Each step away from the first choice of anything counts alike."""
    parameters = [_settings(one, source, op) for one in source.signature.parameters]
    leaves = [leaf for one in parameters for leaf in _leaves(one)]
    buffers = [leaf for leaf in leaves if leaf.kind == "tensor"]
    overrides = [Parameter(n, "scalar", DTYPES[t]) for n, t in _OPEN_OVERRIDE.findall(source.text)]
    sized = [one for one in overrides if source.mentions(rf"@workgroup_size\([^)]*\b{one.name}\b")]
    overrides = [one for one in overrides if one not in sized]
    fixed = {**source.defines, **{one.name: guess("256", "the workgroup's size") for one in sized}}

    ranked = []
    for rank, binding in enumerate(bindings(source, op, buffers)):
        numbers = [*(leaf for leaf in leaves if leaf.kind != "tensor"), *overrides]
        for nth, values in enumerate(meanings(op, binding, numbers)[:MOST_READINGS]):
            rest = iter(values)
            keys = {"op": Value(op.name), **source.keys, **binding.keys}
            keys["args"] = _filled(parameters, iter(binding.values), rest)
            if defines := fixed | {one.name: _typed(one, next(rest)) for one in overrides}:
                keys["defines"] = defines
            for extra, block, more in _settled(source, op, binding, values):
                reading = Reading(source, op, {**keys, **more}, block, binding.lanes)
                ranked.append((rank + nth + extra, reading))
    return [reading for _, reading in sorted(ranked, key=lambda pair: pair[0])[:MOST_READINGS]]


def _settled(
    source: Source, op: Op, binding: Binding, values: Sequence[Value]
) -> Iterator[tuple[int, Block, Keys]]:
    """The keys that no declaration speaks of, with how far each choice is from the first."""
    told = {word for value in values for word in re.findall(r"\w+", value.text)}
    clearing: list[Keys] = [{}]
    if source.mentions(r"\batomic[A-Z]") and "inplace" not in binding.keys:
        clearing.append({"zeroed": guess("[out]", "it adds to its output")})
    demand = _whole_vectors(source, op, binding)
    for (i, (block, value)), (j, params), (k, zeroed) in itertools.product(
        enumerate(launches.blocks(source)),
        enumerate(_built_in(source, op, told)),
        enumerate(clearing),
    ):
        keys = {**params, **zeroed, **({"block": value} if value else {})}
        if source.mentions(r"\bextern\s+__shared__"):
            keys["shared"] = guess(str(8 * math.prod(block)), "8 bytes to a thread")
        yield i + j + k, block, keys
        # Straight after, so that it is taken only where the same launch fails without it.
        if demand:
            yield i + j + k, block, {**keys, "requires": demand}


def _built_in(source: Source, op: Op, told: set[str]) -> list[Keys]:
    """A parameter that the kernel is not told has some value in its source."""
    stated: dict[str, Node] = {}
    for param, context in names.BEFORE_A_LITERAL.items():
        literal = rf"(?:{context})[^;\n]*?(?<![\w.])(\d[\d.]*e[-+]?\d+|0\.000\d+|\d{{5,}})"
        found = re.search(literal, source.text, re.IGNORECASE)
        if found and param in op.params and param not in told and found[1].count(".") < 2:
            stated[param] = guess(found[1], "from the source")
    # A flag that only keeps an output's axes of length 1 changes none of its bytes.
    idle = told.union(*(one.keepdim.names for one in op.outputs.values() if one.keepdim))
    flags = [name for name, tried in op.params.items() if tried == FLAG and name not in idle]
    choices = [stated, *({**stated, flag: guess("true", "it is built in")} for flag in flags)]
    return [{"params": params} if params else {} for params in choices]


def _whole_vectors(source: Source, op: Op, binding: Binding) -> Value | None:
    """Only a kernel that moves vectors has a reason to refuse other lengths."""
    lanes = {name: buffer.lanes for name, buffer in binding.buffers.items() if buffer.lanes > 1}
    casts = re.findall(r"\b(?:float|half|bfloat16|__half|__nv_bfloat16)([24])\s*\*", source.text)
    if casts and not lanes:
        lanes = dict.fromkeys(binding.buffers, int(max(casts)))
    lengths = {str(op.tensors[name].shape[-1]): count for name, count in lanes.items()}
    # A reduction's results are written one by one.
    read = {str(one.shape[-1]) for one in op.inputs.values()}.intersection(op.sizes)
    lengths = {n: count for n, count in lengths.items() if n in read}
    demand = " and ".join(f"{length} % {count} == 0" for length, count in lengths.items())
    return guess(demand, "it moves whole vectors, and fails on other lengths") if demand else None


def _settings(parameter: Parameter, source: Source, op: Op) -> Parameter:
    """A shader may take its sizes as an array of words."""
    words = parameter.dtype and not parameter.dtype.is_float and not parameter.writable
    if parameter.kind == "tensor" and words and not source.language.pointers:
        used = re.findall(rf"\b{re.escape(parameter.name)}\s*\[\s*(\d)u?\s*\]", source.text)
        if used and _SETTINGS.fullmatch(names.words(parameter.name)[-1]):
            members = (Parameter("", "scalar", parameter.dtype),) * (int(max(used)) + 1)
            return Parameter(parameter.name, "struct", members=members)
    return parameter


def _members(parameter: Parameter) -> Sequence[Parameter]:
    if parameter.kind == "scalar" and parameter.lanes > 1 and parameter.dtype:
        return [replace(parameter, name="", lanes=1)] * min(parameter.lanes, 16)
    return parameter.members


def _leaves(parameter: Parameter) -> Iterator[Parameter]:
    if parameter.kind == "tensor" or (parameter.dtype and not _members(parameter)):
        yield parameter
    for member in _members(parameter):
        yield from _leaves(member)


def _filled(
    parameters: Sequence[Parameter], tensors: Iterator[Value], numbers: Iterator[Value]
) -> Node:
    """A map by the kernel's own names; a list where it has none."""

    def node(one: Parameter) -> Node:
        if one.kind == "tensor":
            return next(tensors)
        if members := _members(one):
            return _filled(members, tensors, numbers)
        return next(numbers) if one.dtype else guess("null", "its type holds no plain number")

    nodes = [node(one) for one in parameters]
    keys = [one.name for one in parameters]
    return dict(zip(keys, nodes, strict=True)) if all(map(str.isidentifier, keys)) else nodes


def _typed(override: Parameter, value: Value) -> Value:
    return replace(value, text=f"{override.dtype}({value.text})")
