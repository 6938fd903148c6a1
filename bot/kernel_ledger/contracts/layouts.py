"""Which layouts a kernel's tensors are tried in: those that its launch can describe."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce

from kernel_ledger.core.conditions import implies
from kernel_ledger.core.expressions import Expression, Term, layout_of
from kernel_ledger.ops.model import Op

LAYOUTS = DENSE, OFFSET, PADDED, STRIDED, PERMUTED, BROADCAST = (
    "dense", "offset", "padded", "strided", "permuted", "broadcast",
)  # fmt: skip


@dataclass(frozen=True)
class Freedom:
    """How one tensor may lie in memory."""

    layouts: tuple[str, ...]  # besides dense, which every tensor is tried in
    axes: tuple[int, ...] | None  # whose strides are passed; None for an array that holds its own


@dataclass(frozen=True)
class Layouts:
    """An output that is written in place goes by its input's name."""

    tensors: Mapping[str, Freedom] = field(default_factory=dict)
    from_start: tuple[str, ...] = ()  # the kernel gets their buffer's start, and adds the offset
    requires: Expression | None = None  # the contract's whole condition, if it speaks of layouts
    untried: tuple[str, ...] = field(default=(), compare=False)  # for the report

    @property
    def conditions(self) -> list[Expression]:
        return self.requires.conditions() if self.requires else []

    def narrowings(self, later: Layouts, op: Op) -> Iterator[str]:
        for name, was in self.tensors.items():
            now = later.tensors.get(name, Freedom((), ()))
            every = range(len(op.tensors[name].shape))
            before, after = (set(every if one.axes is None else one.axes) for one in (was, now))
            if lost := [layout for layout in was.layouts if layout not in now.layouts]:
                yield f"{name} is no longer tried in the layouts {', '.join(lost)}"
            elif set(was.layouts) != {OFFSET}:
                yield from (f"stride({name}, {i}) is no longer passed" for i in before - after)
        for condition in later.conditions:
            if any(map(self._varies, condition.names)) and not implies(self.requires, condition):
                yield f"a new `requires` leaves views out: {condition}"

    def _varies(self, name: str) -> bool:
        found = layout_of(name)
        if not found or found.tensor not in self.tensors:
            return False
        layouts = self.tensors[found.tensor].layouts
        return OFFSET in layouts if found.axis is None else layouts != (OFFSET,)


def when_dense(expression: Expression, op: Op) -> Expression:
    """With the strides and offsets that the op's tensors have when each is dense, and alone."""
    terms: dict[str, Term] = {}
    for name in expression.names:
        if (found := layout_of(name)) and found.tensor in op.tensors:
            if found.axis is None:
                terms[name] = 0
            else:
                later = [length.term for length in op.tensors[found.tensor].shape[found.axis :][1:]]
                terms[name] = reduce(lambda a, b: ("*", a, b), later or [1])
    return expression.substitute({name: Expression(term, name) for name, term in terms.items()})
