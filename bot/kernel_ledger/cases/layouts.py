"""Where each tensor of a case lies in its buffer. A case's label is enough to find that again."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kernel_ledger.backends.base import UnlaunchableError, round_up
from kernel_ledger.cases.case import Case
from kernel_ledger.contracts.launch import whole
from kernel_ledger.contracts.layouts import BROADCAST, DENSE, OFFSET, PADDED, PERMUTED, STRIDED
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.dtypes import DTYPES, DType, Number
from kernel_ledger.core.expressions import Expression, LayoutName, layout_of
from kernel_ledger.core.problems import CheckError

if TYPE_CHECKING:
    from kernel_ledger.cases.inputs import Tensors
    from kernel_ledger.core.floats import Array

VIEW = "view"  # the key in `Case.variant`
APART = 2048  # the least bytes between two tensors that share a buffer
_ALIGNED = 256  # bytes: the most that a device asks of a binding's start
_VECTOR = 16  # elements: enough for the widest load of the narrowest dtype

Axes = tuple[int, ...]


class NoSuchViewError(UnlaunchableError):
    """A tensor has too few axes for a layout, or `requires` admits no such view of it."""


@dataclass(frozen=True)
class Placement:
    """Strides and the offset count elements, which have `size` bytes each."""

    shape: Axes
    strides: Axes
    size: int
    offset: int = 0
    records: bool = False  # its elements are of no dtype, so the kernel gets their bytes
    guessed: bool = False  # it is packed, and this is its shape before that

    @property
    def span(self) -> int:
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    @property
    def room(self) -> int:
        """So that a kernel which takes a broadcast tensor for a dense one reads only poison."""
        return max(self.span, math.prod(self.shape))

    @property
    def is_dense(self) -> bool:
        return self.strides == dense_strides(self.shape)

    def __str__(self) -> str:
        return f"strides {list(self.strides)}, offset {self.offset}"


Placements = Mapping[str, Placement]


@dataclass(frozen=True)
class View:
    """As in `x:padded+offset/w:broadcast/turn:1/aligned`. Tensors that it leaves out are dense."""

    layouts: Mapping[str, tuple[str, ...]]
    turn: int = 0  # which of the ways to be in a layout, such as which axis is broadcast
    aligned: bool = False  # gaps and offsets keep vectors aligned, as a fast path may ask

    def __str__(self) -> str:
        parts = [f"{name}:{'+'.join(layouts)}" for name, layouts in self.layouts.items()]
        return "/".join([*parts, *[f"turn:{self.turn}"][: self.turn], *["aligned"][: self.aligned]])

    def on(self, case: Case) -> Case:
        return replace(case, variant={VIEW: str(self)})

    @classmethod
    def of(cls, case: Case, contract: Contract) -> View:
        view, free = cls({}), contract.layouts.tensors
        for part in case.variant[VIEW].split("/") if VIEW in case.variant else ():
            name, _, text = part.partition(":")
            layouts = tuple(text.split("+"))
            if part == "aligned":
                view = replace(view, aligned=True)
            elif name == "turn" and text.isdecimal() and len(text) < 4:
                view = replace(view, turn=int(text))
            elif (
                name in free
                and set(layouts) <= set(free[name].layouts)
                and layouts[1:] in ((), (OFFSET,))
            ):
                view = replace(view, layouts={**view.layouts, name: layouts})
            else:
                tried = [f"{k}:{layout}" for k, one in free.items() for layout in one.layouts]
                raise CheckError(f"--case: {part!r} is no view of its; it has {', '.join(tried)}")
        return view


def dense_strides(shape: Axes) -> Axes:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def known_dtype(array: Array) -> DType | None:
    """A packed tensor may be an array of records instead."""
    return next((one for one in DTYPES.values() if array.dtype.name == one.numpy_name), None)


def packed_arrays(contract: Contract, given: Tensors) -> Tensors:
    """Of what a kernel is given, the arrays whose shape and dtype are not the op's."""
    return {name: array for name, array in given.items() if name in contract.packed}


def buffers_of(contract: Contract, tensors: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """A tensor that is in none of the contract's `buffers` has one of its own, and of its name."""
    shared = {member: name for name, members in contract.buffers.items() for member in members}
    names = (shared.get(tensor, tensor) for tensor in tensors)
    return {name: contract.buffers.get(name, (name,)) for name in names}


def layout_values(
    contract: Contract, names: Iterable[str], placements: Placements
) -> dict[str, int]:
    """The value of each `stride()` and `offset()`. Raises ValueError at an axis that is missing."""
    values = {}
    for text in names:
        if found := layout_of(text):
            one = placements[contract.inplace.get(found.tensor, found.tensor)]
            if found.axis is None:
                values[text] = one.offset
            elif -len(one.shape) <= found.axis < len(one.shape):
                values[text] = one.strides[found.axis]
            elif one.guessed:
                values[text] = 1
            else:
                shape = f"{found.tensor} is passed in the shape {list(one.shape)}"
                raise ValueError(f"{shape}, so there is no {text}; use another axis")
    return values


def place(contract: Contract, case: Case, packed: Tensors | None = None) -> dict[str, Placement]:
    """Raises `NoSuchViewError`. `packed` has the arrays that `encode` made."""
    placements = _dense(contract, case, packed or {})
    if VIEW in case.variant or contract.buffers or contract.layouts.requires:
        return _Placer(contract, case, placements).placed()
    return placements


def count_ways(contract: Contract, name: str, dense: Placement, layout: str) -> int:
    """How many turns of a view differ for one tensor."""
    return len(_ways(_blocks(contract, name, dense), len(dense.shape), layout))


def _dense(contract: Contract, case: Case, packed: Tensors) -> dict[str, Placement]:
    def dense(shape: Axes, size: int, **more: bool) -> Placement:
        return Placement(shape, dense_strides(shape), size, 0, **more)

    placements = {}
    for name, dtype in contract.dtypes.items():
        if name in packed:
            array = packed[name]
            placements[name] = dense(array.shape, array.itemsize, records=not known_dtype(array))
        elif name not in contract.inplace:
            guessed = name in contract.packed
            shape = contract.op.shape(name, case.values)
            placements[name] = dense(shape, dtype.size, guessed=guessed)
    for name, one in contract.scratch.items():
        placements[name] = dense(tuple(whole(n, case.values) for n in one.shape), one.dtype.size)
    return placements


@dataclass(frozen=True)
class _Way:
    """One way to be in a layout."""

    order: Sequence[Axes]  # the blocks, from the outermost in memory
    gapped: Collection[Axes] = ()
    repeated: Collection[Axes] = ()


def _blocks(contract: Contract, name: str, dense: Placement) -> list[Axes]:
    """The axes that move as one: each whose stride is passed, with those before it whose isn't.

    The axes after the last block stay dense.
    """
    rank, axes = len(dense.shape), contract.layouts.tensors[name].axes
    if axes is None:
        axes = () if dense.records else tuple(range(rank))
    ends = sorted({axis % rank + 1 for axis in axes if -rank <= axis < rank})
    return [tuple(range(*pair)) for pair in itertools.pairwise([0, *ends])]


def _ways(blocks: list[Axes], rank: int, layout: str) -> list[_Way]:
    rows = [block for block in blocks if block[-1] != rank - 1]
    last = blocks[len(rows) :]
    if layout == PADDED:
        return [_Way(blocks, gapped) for gapped in _all_and_each(rows)]
    if layout == STRIDED:
        return [_Way(blocks, gapped) for gapped in [blocks, last][: len(blocks)] if last]
    if layout == BROADCAST:
        return [_Way(blocks, repeated=some) for some in reversed(_all_and_each(blocks))]
    if layout == PERMUTED:
        swaps = [
            [*blocks[: i - 1], blocks[i], blocks[i - 1], *blocks[i + 1 :]]
            for i in range(1, len(blocks))
        ]
        # Channels-last is the second axis moved to the end.
        moved = [*blocks[:1], *blocks[2:], *blocks[1:2]]
        orders = dict.fromkeys(map(tuple, [blocks[::-1], *swaps, moved]))
        return [_Way(order) for order in orders if list(order) != blocks]
    return [_Way(blocks)]


def _all_and_each(blocks: list[Axes]) -> list[list[Axes]]:
    return [*[blocks][: len(blocks) - 1], *([block] for block in blocks)] if blocks else []


class _Placer:
    """Chooses one stride or offset at a time, and holds it to the conditions that it completes."""

    def __init__(self, contract: Contract, case: Case, dense: Placements) -> None:
        self.contract, self.view = contract, View.of(case, contract)
        self.placements = dict(dense)
        self.conditions = contract.layouts.conditions
        self.known: dict[str, Number] = case.values
        # Lengths count too, since a kernel may use one in place of a stride.
        self.taken = {n for one in dense.values() for n in (*one.shape, *one.strides)}

    def placed(self) -> dict[str, Placement]:
        moving = {k: v[0] for k, v in self.view.layouts.items() if v[0] not in (DENSE, OFFSET)}
        for name in (name for name in self.placements if name not in moving):
            if not self.placements[name].guessed:
                self._set_strides(name, self.placements[name].strides)
        for name, layout in moving.items():
            self._lay_out(name, layout)
        buffers = buffers_of(self.contract, self.placements).values()
        for members in sorted(buffers, key=lambda some: any(map(self._is_offset, some))):
            reach = 0
            for name in members:
                one = self._shifted(name, reach)
                reach = (one.offset + one.room) * one.size + APART
        if not self._admitted():
            raise NoSuchViewError(
                f"its strides or offsets break `{self.contract.layouts.requires}`"
            )
        return self.placements

    def _lay_out(self, name: str, layout: str) -> None:
        dense = self.placements[name]
        ways = _ways(_blocks(self.contract, name, dense), len(dense.shape), layout)
        before = self.known
        for turn in range(self.view.turn, self.view.turn + len(ways)):
            self.known = dict(before)
            if strides := self._strides(name, ways[turn % len(ways)]):
                self.placements[name] = replace(dense, strides=strides)
                self.taken.update(strides)
                return
        raise NoSuchViewError(f"there is no {layout} view of {name} that it takes")

    def _strides(self, name: str, way: _Way) -> Axes | None:
        dense = self.placements[name]
        shape, rank = dense.shape, len(dense.shape)
        free = {axis for block in way.order for axis in block}
        strides = {axis: dense.strides[axis] for axis in range(rank) if axis not in free}
        reach = math.prod(shape[axis] for axis in strides)
        for block in reversed(way.order):
            choices: Iterable[int] = [0 if block in way.repeated else reach]
            if block in way.gapped:
                choices = self._past(reach, self.view.aligned and block[-1] != rank - 1)
            for stride in choices:
                for axis in block:
                    strides[axis] = stride * math.prod(shape[axis + 1 : block[-1] + 1])
                self._set_strides(name, strides)
                if self._admitted(name):
                    break
            else:
                return None
            reach = strides[block[0]] * shape[block[0]] or reach
        return tuple(strides[axis] for axis in range(rank))

    def _shifted(self, name: str, reach: int) -> Placement:
        """`reach` is the first byte of the buffer that it may have."""
        one = self.placements[name]
        least = round_up(reach, math.lcm(_ALIGNED, one.size)) // one.size
        choices: Iterable[int] = [0]
        if self._is_offset(name):
            choices = self._past(least + 2 + 8 * self.view.turn, self.view.aligned, least + 1)
        elif reach:
            choices = (round_up(least, 2**power) for power in range(17))
        for offset in choices:
            self.known[str(LayoutName(name))] = offset
            if self._admitted(name):
                self.placements[name] = replace(one, offset=offset)
                self.taken.add(offset)
                return self.placements[name]
        raise NoSuchViewError(f"no offset of {name} meets `{self.contract.layouts.requires}`")

    def _past(self, floor: int, aligned: bool, least: int | None = None) -> Iterator[int]:
        """Numbers that no other stride or offset has, the least aligned first; then those."""
        stated = sorted({int(n) for c in self.conditions for n in c.numbers if 1 <= n <= 2**16})
        for unit in [_VECTOR * 2**k for k in range(9)] if aligned else [2**k for k in range(13)]:
            odd = itertools.count((floor // unit + 1 | 1) * unit, 2 * unit)
            yield next(n for n in odd if n not in self.taken)
        near = [*range(floor + 1, floor + 65), *(round_up(floor + 1, n) for n in stated), *stated]
        yield from (n for n in near if n > floor and n not in self.taken)
        yield from (n for n in sorted({*self.taken, *stated}) if n >= (least or floor + 1))

    def _is_offset(self, name: str) -> bool:
        return OFFSET in self.view.layouts.get(name, ())

    def _set_strides(self, name: str, strides: Axes | Mapping[int, int]) -> None:
        rank = len(self.placements[name].shape)
        for axis in strides if isinstance(strides, Mapping) else range(rank):
            for index in (axis, axis - rank):
                self.known[str(LayoutName(name, index))] = strides[axis]

    def _admitted(self, name: str | None = None) -> bool:
        """By the conditions that can be worked out so far; or by those of them on one tensor."""
        ready = (one for one in self.conditions if one.names <= self.known.keys())
        return all(self._holds(one) for one in ready if not name or name in tensors_in(one))

    def _holds(self, condition: Expression) -> bool:
        try:
            return bool(condition(self.known))
        except ValueError:
            return False


def tensors_in(condition: Expression) -> set[str]:
    return {found.tensor for found in map(layout_of, condition.names) if found}
