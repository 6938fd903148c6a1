"""Which of a kernel's buffers is which of the op's tensors, and of what dtype."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.base import Parameter
from kernel_ledger.core.dtypes import DTYPES, F32, DType
from kernel_ledger.core.problems import CheckError
from kernel_ledger.draft import names
from kernel_ledger.draft.document import Node, Value, guess, listed
from kernel_ledger.draft.source import Source
from kernel_ledger.ops.model import Op

MOST_BUFFERS = 10
_PACKED = {"bf16": "bf16", "bfloat16": "bf16", "f16": "f16", "fp16": "f16", "half": "f16"}
_PER_ROW = re.compile(r"mean|std|var|rms|lse", re.IGNORECASE)


@dataclass(frozen=True)
class Binding:
    """One way to give a kernel its tensors."""

    buffers: Mapping[str, Parameter]  # by the op's tensor
    values: Sequence[Value]  # for each buffer, in order
    keys: Mapping[str, Node]  # `dtype`, and what else it takes

    @property
    def lanes(self) -> int:
        return max(buffer.lanes for buffer in self.buffers.values())


def bindings(source: Source, op: Op, buffers: Sequence[Parameter]) -> list[Binding]:
    """The likeliest first. Where the names leave no doubt, there is only one."""
    if "out" not in op.outputs:
        remedy = f"write the contract by hand, from `kernel-ledger ops {op.name}`"
        raise CheckError(f"{op.name} has several outputs, and `init` places one; {remedy}")
    fitting = _placements(op, buffers) if len(buffers) <= MOST_BUFFERS else ()
    ranked = sorted(((_cost(op, buffers, one), one) for one in fitting), key=lambda pair: pair[0])
    # A buffer that is only read can't be left out of a shader's bind group.
    if not source.language.pointers:
        read = {place for place, buffer in enumerate(buffers) if not buffer.writable}
        ranked = [pair for pair in ranked if read <= set(pair[1].values())]
    if not ranked:
        has = ", ".join(f"{b.name}{' (writable)' * b.writable}" for b in buffers) or "none"
        raise CheckError(
            f"{op.name} reads {', '.join(op.inputs)} and writes out, but the buffers of "
            f"{source.signature.entry} are {has}; check --op, or write the contract by hand",
            file=source.code.sources[0],
        )
    close = [places for cost, places in ranked[:6] if cost < ranked[0][0] + 0.9]
    return [_binding(source, op, buffers, places) for places in close]


def _placements(op: Op, buffers: Sequence[Parameter]) -> Iterator[dict[str, int]]:
    """Each tensor's place among the buffers. The output may share the first input's."""
    needed = [name for name, one in op.inputs.items() if not one.optional]
    optional = [name for name in op.inputs if name not in needed]
    alike = op.inputs[needed[0]].shape == op.outputs["out"].shape
    for inputs in ([*needed, *optional[:count]] for count in range(len(optional) + 1)):
        for places in itertools.permutations(range(len(buffers)), len(inputs)):
            for out, buffer in enumerate(buffers):
                if buffer.writable and (out not in places or (alike and out == places[0])):
                    yield dict(zip(inputs, places, strict=True)) | {"out": out}


def _cost(op: Op, buffers: Sequence[Parameter], places: Mapping[str, int]) -> float:
    """A name that fits outweighs any order."""
    inputs = [places[name] for name in places if name != "out"]
    spare = [buffer for place, buffer in enumerate(buffers) if place not in places.values()]
    shared = places["out"] in inputs
    return (
        -sum(names.names_tensor(buffers[place].name, name) for name, place in places.items())
        - sum(names.is_spelled(buffers[place].name, name) for name, place in places.items()) / 2
        + sum(first > second for first, second in itertools.combinations(inputs, 2)) / 10
        + (places["out"] < max(inputs)) / 20
        + sum(buffers[place].writable for place in inputs) / 4
        + sum(0.3 if buffer.writable else 1 for buffer in spare)
        + 1.5 * shared
    )


def _binding(
    source: Source, op: Op, buffers: Sequence[Parameter], places: Mapping[str, int]
) -> Binding:
    tensors = {place: name for name, place in reversed(list(places.items()))}
    values, scratch = [], {}
    for place, buffer in enumerate(buffers):
        if name := tensors.get(place):
            named = names.names_tensor(buffer.name, name)
            values.append(Value(name) if named else guess(name, "by order and writability"))
        elif buffer.writable:
            name = f"{buffer.name or place}_buffer".lstrip("0123456789")
            scratch[name] = _scratch(op, buffer)
            values.append(guess(name, f"no part of {op.name}, so it is not checked"))
        else:
            values.append(guess("null", f"no part of {op.name}"))

    declared = {name: buffers[place] for name, place in places.items()}
    keys = _dtype(source, op, declared)
    if (home := tensors[places["out"]]) != "out":
        keys["inplace"] = guess(f"{{out: {home}}}", "it has no other buffer for the result")
    if scratch:
        keys["scratch"] = scratch
    return Binding(declared, values, keys)


def _scratch(op: Op, buffer: Parameter) -> Node:
    shape = next(iter(op.inputs.values())).shape
    lengths = shape[:-1] if _PER_ROW.search(buffer.name) and shape[1:] else shape
    return {"shape": Value(listed(lengths)), "dtype": Value(str(buffer.dtype or F32))}


def _dtype(source: Source, op: Op, declared: Mapping[str, Parameter]) -> dict[str, Node]:
    """Words and `void*` say nothing of what they carry, but the kernel's name may."""
    hints = [_PACKED[word] for word in names.words(source.name) if word in _PACKED]
    hints += ["f16"] * source.mentions(r"\bunpack2x16float\b")
    dtypes: dict[str, DType] = {}
    guessed = False
    for name, buffer in declared.items():
        fixed, dtype = getattr(op.tensors[name], "dtype", None), buffer.dtype
        if not fixed and (dtype is None or (hints and dtype.kind == "uint")):
            dtype, guessed = DTYPES[hints[0]] if hints else F32, True
        if dtype and dtype != fixed:
            dtypes[name] = dtype
    if set(dtypes.values()) == {F32} and not guessed:
        return {}
    text = f"{{{', '.join(f'{name}: {dtype}' for name, dtype in dtypes.items())}}}"
    if len(set(dtypes.values())) == 1 and not ("out" in dtypes and op.outputs["out"].dtype):
        text = str(next(iter(dtypes.values())))
    return {"dtype": guess(text, "the declarations don't say") if guessed else Value(text)}
