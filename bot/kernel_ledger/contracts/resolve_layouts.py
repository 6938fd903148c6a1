"""From a launch, `layouts` and `requires` to the layouts that each tensor is tried in."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce

from kernel_ledger.contracts.layouts import (
    BROADCAST,
    DENSE,
    LAYOUTS,
    OFFSET,
    PADDED,
    PERMUTED,
    STRIDED,
    Freedom,
    Layouts,
    when_dense,
)
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.resolve_launch import packed
from kernel_ledger.contracts.schema import KernelKeys
from kernel_ledger.core.expressions import Expression, LayoutName, layout_of
from kernel_ledger.core.scope import known
from kernel_ledger.core.validation import Mistake, at
from kernel_ledger.ops.model import Op

_NEEDS = {
    OFFSET: "pass offset({0})",
    PADDED: "pass the stride of an axis before its last",
    STRIDED: "pass stride({0}, -1)",
    PERMUTED: "pass the strides of two of its axes",
    BROADCAST: "pass one of its strides",
}
_NO_BROADCAST = "that is for an input that is only read, and is neither packed nor generated"


def dense_requires(keys: KernelKeys, op: Op, requires: Expression | None) -> Expression | None:
    """What a condition asks of the sizes, where tensors are dense."""
    if not (requires and any(map(layout_of, requires.names))):
        return requires
    shared = {keys.inplace.get(name, name) for some in keys.buffers.values() for name in some}
    kept = []
    for condition in requires.conditions():
        # These are known only once a case is made, and are held to the condition then.
        if not any(
            one.tensor in keys.scratch
            or keys.inplace.get(one.tensor, one.tensor)
            in (shared if one.axis is None else packed(keys, op))
            for one in filter(None, map(layout_of, condition.names))
        ):
            dense = when_dense(condition, op)
            with suppress(ValueError):
                if not dense.names and dense({}):
                    continue
            kept.append(dense.term)
    return Expression(reduce(lambda a, b: ("and", a, b), kept), requires.text) if kept else None


def resolve_layouts(keys: KernelKeys, contract: Contract, requires: Expression | None) -> Layouts:
    return _Resolver(keys, contract, requires).layouts()


class _Resolver:
    def __init__(self, keys: KernelKeys, contract: Contract, requires: Expression | None) -> None:
        self.contract, self.op, self.packed = contract, contract.op, contract.packed
        self.homes = [k for k in (*contract.dtypes, *contract.scratch) if k not in contract.inplace]
        self.requires = None
        if requires and (names := list(filter(layout_of, requires.names))):
            with at("requires"):
                plain = {name: str(self._plain(name)) for name in names}
            self.requires = requires.substitute({k: Expression(v, v) for k, v in plain.items()})
        with at("args"):
            self.told = [self._told(step.names, step.told) for step in contract.steps]
        self.listed, self.named = self._stated(keys.layouts)

    def layouts(self) -> Layouts:
        passed = {name: self._passed(name) for name in self.homes}
        from_start = [name for name in self.homes if None in passed[name]]
        self._check_buffers(from_start)
        tensors, usual = {}, {}
        for name in (name for name in self.homes if name in self.op.tensors):
            tensors[name], usual[name] = self._freedom(name, passed[name])
        untried = list(self._left_out(tensors, usual))
        varied = {name: one for name, one in tensors.items() if one.layouts}
        tried = {DENSE}.union(*(one.layouts for one in varied.values()))
        if idle := [layout for layout in self.listed or () if layout not in tried]:
            if not varied and not any(map(self._is_array, self.homes)):
                remedy = _NEEDS[idle[0]].format(self.homes[0])
                message = f"the launch can describe no tensor as {idle[0]}; {remedy}, or drop it"
                raise Mistake(message, "layouts")
            untried.append(f"views that no tensor of this launch can be in: {', '.join(idle)}")
        return Layouts(varied, tuple(from_start), self.requires, tuple(untried))

    def _freedom(self, name: str, passed: set[int | None]) -> tuple[Freedom, list[str]]:
        """And the layouts that it would be tried in with no `layouts`."""
        contract, stated = self.contract, self.named.get(name, self.listed)
        axes = tuple(sorted(axis for axis in passed if axis is not None))
        is_array = self._is_array(name) and None not in passed
        usual = described = self._described(name, axes, None in passed)
        possible = self._described(name, None, True)
        whole = is_array and name in contract.inputs and contract.version >= 2
        if whole:
            usual = possible
        if stated is None:
            return Freedom(tuple(usual), None if whole else axes), usual

        if is_array and (name in contract.inputs or name in self.named):
            whole |= not {DENSE, OFFSET, *described}.issuperset(stated)
            described = possible
        elif self._is_pointer(name):
            described = self._described(name, axes, True)
        for layout in self.named.get(name, ()):
            if layout not in (DENSE, *described) and (layout in possible or layout == BROADCAST):
                why = _NEEDS[layout].format(name) if layout in possible else _NO_BROADCAST
                message = f"{name} can't be tried as {layout}; {why}"
                raise Mistake(message, "layouts", name)
        kept = tuple(layout for layout in described if layout in stated)
        return Freedom(kept, None if whole else axes), usual

    def _described(self, name: str, axes: Collection[int] | None, offset: bool) -> list[str]:
        """A stride that is not passed is taken to be the next axis's, times that one's length."""
        rank = len(self.op.tensors[name].shape)
        axes = range(rank) if axes is None else axes
        last = {-1, rank - 1}
        can = {
            OFFSET: offset,
            PADDED: any(axis not in last for axis in axes),
            STRIDED: any(axis in last for axis in axes),
            PERMUTED: len(axes) > 1,
            BROADCAST: bool(axes) and self._may_repeat(name),
        }
        return [layout for layout, possible in can.items() if possible]

    def _may_repeat(self, name: str) -> bool:
        """Values that the contract's own code makes may have a structure which repeats break."""
        contract = self.contract
        if name not in contract.inputs or name in (*contract.inplace.values(), *self.packed):
            return False
        return self.op.inputs[name].role not in ("table", "saved")

    def _passed(self, name: str) -> set[int | None]:
        """The axes whose strides are told to each step that takes it; None for its offset."""
        told = [{one.axis for one in names if one.tensor == name} for names in self.told]
        if any(name in members for members in self.contract.buffers.values()):
            # A step may take the buffer for another tensor's sake.
            offset = set().union(*told) & {None}
            return set.intersection(*([axes for axes in told if axes] or [set()])) | offset
        return set.intersection(*([told[index] for index in self._takers(name)] or [set()]))

    def _takers(self, name: str) -> list[int]:
        names = {name, *(out for out, home in self.contract.inplace.items() if home == name)}
        steps = self.contract.steps
        if self._is_sent(name):
            return [len(steps) - 1]
        return [index for index, step in enumerate(steps) if names & step.tensors]

    def _is_sent(self, name: str) -> bool:
        """Autograd hands it to the kernel, so no step names it."""
        one = self.op.inputs.get(name)
        return bool(self.contract.code.gradients and one and one.role == "gradient")

    def _is_array(self, name: str) -> bool:
        contract, takers = self.contract, self._takers(name)
        if any(name in members for members in contract.buffers.values()):
            return False
        plain = not any(contract.steps[index].grid for index in takers)
        return contract.code.backend.passes == "arrays" and bool(takers) and plain

    def _is_pointer(self, name: str) -> bool:
        """So that it may be unaligned with no offset being passed."""
        passes = self.contract.code.backend.passes
        return passes != "bindings" and bool(self._takers(name)) and not self._is_array(name)

    def _told(self, used: Iterable[str], told: Collection[str]) -> set[LayoutName]:
        """What `requires` makes equal to a stride or an offset that is passed, is passed too."""
        plain = {name: self._plain(name) for name in sorted(used) if layout_of(name)}
        found = {one for name, one in plain.items() if name in told}
        ties = [
            set(map(self._plain, term[1:]))
            for condition in (self.requires.conditions() if self.requires else ())
            if isinstance(term := condition.term, tuple) and term[0] == "=="
            if all(isinstance(side, str) and layout_of(side) for side in term[1:])
        ]
        for _ in ties:
            found = found.union(*(tie for tie in ties if tie & found))
        return found

    def _plain(self, text: str) -> LayoutName:
        """One spelling for each, as far as the rank is known."""
        found = layout_of(text)
        assert found
        name, axis = self.contract.inplace.get(found.tensor, found.tensor), found.axis
        if name not in self.homes:
            raise ValueError(f"the kernel is never given {name}, so there is no {text}")
        if axis is not None and name in self.op.tensors and name not in self.packed:
            axis %= len(self.op.tensors[name].shape)
        return LayoutName(name, axis)

    def _stated(
        self, stated: list[str] | Mapping[str, list[str]] | None
    ) -> tuple[list[str] | None, dict[str, list[str]]]:
        with at("layouts"):
            if not isinstance(stated, Mapping):
                return stated and [known("layout", one, LAYOUTS) for one in stated], {}
        named: dict[str, list[str]] = {}
        for name, layouts in stated.items():
            with at("layouts", name):
                home = self.contract.inplace.get(known("tensor", name, self.op.tensors), name)
                named.setdefault(home, []).extend(known("layout", one, LAYOUTS) for one in layouts)
                returned = name in self.contract.code.returns and not self._takers(home)
                if returned and set(layouts) - {DENSE}:
                    raise ValueError(f"{name} is returned, so the kernel lays it out; drop it")
        return None, named

    def _check_buffers(self, from_start: Collection[str]) -> None:
        named = set().union(*(step.tensors for step in self.contract.steps))
        for name, members in self.contract.buffers.items():
            with at("buffers", name):
                if name not in named and not named.issuperset(members):
                    raise ValueError(f"the kernel is never given {name}; name it in `args`")
                for member in (one for one in members[1:] if one not in from_start):
                    raise ValueError(f"the kernel can't find {member}; pass offset({member})")

    def _left_out(
        self, tensors: Mapping[str, Freedom], usual: Mapping[str, list[str]]
    ) -> Iterator[str]:
        lost: dict[str, list[str]] = {}
        for name, one in tensors.items():
            if layouts := ", ".join(k for k in usual[name] if k not in one.layouts):
                lost.setdefault(layouts, []).append(name)
        for layouts, names in lost.items():
            yield f"views of {', '.join(names)} that `layouts` leaves out: {layouts}"
