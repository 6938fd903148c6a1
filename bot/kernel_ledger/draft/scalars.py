"""What each of a kernel's numbers may stand for: a size, a parameter, a stride or a constant."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.base import Parameter
from kernel_ledger.draft import names
from kernel_ledger.draft.document import Value, guess
from kernel_ledger.draft.launches import paired
from kernel_ledger.draft.tensors import Binding
from kernel_ledger.ops.model import Op

_KEPT = 64  # readings, after each number
_CONSTANTS = {
    r"(?:^_|pad|unused|reserved|dummy).*": ("0", "padding"),
    r".*off(?:set)?s?(?:_.*|\d*)|offset.*": ("0", "each tensor starts its buffer"),
    r"trans(?:pose)?_?[ab]?|beta|accumulate": ("0", "the plain op"),
    r"alpha|ne0?[23]": ("1", "the plain op"),
}


@dataclass(frozen=True)
class _Meaning:
    cost: float  # how unlikely it is
    value: Value
    takes: str | None = None  # a size or a parameter, which a kernel is seldom told twice


def meanings(op: Op, binding: Binding, numbers: Sequence[Parameter]) -> list[list[Value]]:
    """A value for each number, the likeliest reading first."""
    readings: list[tuple[float, tuple[_Meaning, ...]]] = [(0, ())]
    for number in numbers:
        options: dict[str, _Meaning] = {}
        for one in sorted(_options(op, binding, number), key=lambda one: one.cost):
            options.setdefault(one.value.text, one)
        extended = [
            (cost + one.cost + _clash(op, earlier, one), (*earlier, one))
            for cost, earlier in readings
            for one in options.values()
        ]
        readings = sorted(extended, key=lambda reading: reading[0])[:_KEPT]
    likely = [chosen for cost, chosen in readings if cost < readings[0][0] + 6]
    return [[one.value for one in chosen] for chosen in likely]


def _clash(op: Op, earlier: Sequence[_Meaning], one: _Meaning) -> float:
    taken = [other.takes for other in earlier]
    if one.takes and one.takes in taken:
        return 6
    # With nothing else to go by, sizes come in the op's order.
    later = op.sizes[op.sizes.index(one.takes) + 1 :] if one.takes in op.sizes else ()
    return sum(size in taken for size in later) / 100


def _options(op: Op, binding: Binding, number: Parameter) -> Iterator[_Meaning]:
    name, real = number.name, bool(number.dtype and number.dtype.is_float)
    sizes = () if real else (*op.sizes, *op.let)
    params = [k for k, tried in op.params.items() if isinstance(tried[0](op.small), float) == real]
    for param in params:
        if names.names_value(name, param):
            yield _Meaning(0, Value(param), param)
            if param in op.carried(binding.buffers):
                yield _Meaning(-1, guess("0", "the tables start at the first position"))
            return
    for pattern, (text, reason) in _CONSTANTS.items():
        if re.fullmatch(pattern, "_".join(names.words(name)) if name[:1] != "_" else name):
            yield _Meaning(0, guess(text, reason))
            return
    if not real and re.search(r"stride|pitch|^ld[a-z]?$", name, re.IGNORECASE):
        yield from _strides(op, binding, name)
        return

    for size in sizes:
        # A kernel that is told one size is told the length of its rows.
        lead = 0.1 * (size in op.reduced)
        if names.is_spelled(name, size):
            yield _Meaning(0, Value(size), size)
        elif names.names_value(name, size):
            yield _Meaning(0.6 - lead, guess(size, "by its name"), size)
        elif size in op.sizes:
            yield _Meaning(3 - lead, guess(size, "by order"), size)
    yield from (_Meaning(3.2, guess(param, "by order"), param) for param in params)
    if not real:
        yield from _counts(op, binding, name)
    yield _Meaning(3.5, guess("1", f"no part of {op.name}"))
    yield _Meaning(3.6, guess("0", f"no part of {op.name}"))


def _counts(op: Op, binding: Binding, name: str) -> Iterator[_Meaning]:
    """Of all the elements, or of vectors."""
    shape = next(iter(op.inputs.values())).shape
    total = " * ".join(map(str, shape))
    if names.names_a_total(name):
        cost = 1 if shape[1:] else 0.4
        yield _Meaning(cost, guess(total, "the number of elements"), total)
    for size in paired(op) if "half" in name.lower() else ():
        yield _Meaning(0.5, guess(f"{size} // 2", "by its name"))
    if (lanes := binding.lanes) > 1:
        stem = re.sub(rf"_?(?:vec\w*|div)?_?{lanes}$|_?vec(?:tor)?s?_?", "", name, flags=re.I)
        for size in dict.fromkeys(str(one.shape[-1]) for one in op.inputs.values()):
            named = names.names_value(stem, size) or names.names_a_total(stem)
            cost = (0.3 if stem != name else 1.5) if named else 3.1
            if size in op.sizes:
                yield _Meaning(cost, guess(f"ceil({size} / {lanes})", "it counts vectors"), size)


def _strides(op: Op, binding: Binding, name: str) -> Iterator[_Meaning]:
    """`lda`, `x_row_stride`, `stride_am` and `stride_src1` each name a tensor, an axis or both."""
    rest = re.sub(r"strides?|pitch|^ld|_", "", name.lower())
    aliases = {alias: t for t, one in binding.buffers.items() for alias in (t, one.name.lower())}
    aliases = {"c": "out", "y": "out", "o": "out", "output": "out"} | aliases
    alias = max((one for one in aliases if rest.startswith(one)), key=len, default="")
    tensor, axis = aliases.get(alias, next(iter(op.inputs))), rest.removeprefix(alias)
    lengths = [f"({n})" if " " in n else n for n in op.lengths(tensor)]
    # From the last axis outwards, and then that of a batch of such tensors.
    strides = [" * ".join(lengths[i:]) or "1" for i in range(len(lengths), -1, -1)]
    named = [i for i, n in enumerate(reversed(lengths)) if axis and names.names_value(axis, n)]
    likeliest = int(axis) if axis.isdecimal() else named[0] if named else min(1, len(lengths) - 1)
    for index, stride in enumerate(strides):
        cost = 0 if index == min(likeliest, len(lengths)) else 2 + index / 10
        yield _Meaning(cost, guess(stride, f"{tensor} is dense"))
