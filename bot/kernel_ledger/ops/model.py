"""What an op is: tensors with roles, the axes that it works along, shapes, and a reference.

The catalogue's ops and a contract's own have this one form. docs/ops.md explains each field.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from kernel_ledger.core.dtypes import DTYPES, DType, Number
from kernel_ledger.core.expressions import Expression, constant, parse
from kernel_ledger.core.fingerprint import Fingerprinted
from kernel_ledger.core.includes import Function
from kernel_ledger.core.intervals import within
from kernel_ledger.core.ranges import Range
from kernel_ledger.ops.builtin import Builtin
from kernel_ledger.ops.formulas import Formula

# Sizes and parameters, by name. A parameter is a number, a string or None.
Values = Mapping[str, Any]

# The catalogue's own function, or the repository's.
Helper = Builtin | Function

# `data` is stressed across its domain. A `weight` stays in its range, and so does an `index`, which
# holds integers. A `table` is what a function makes for the case. A `gradient` is data in which the
# gradients that come of it are linear. What is `saved` is a result of the forward pass.
StatedRole = Literal["data", "weight", "index", "table", "gradient"]
Role = StatedRole | Literal["saved"]

_T = TypeVar("_T")

UNIT = within(1)
FINITE = within(sys.float_info.max)
HALF_RANGE = within(6e4)


@dataclass(frozen=True)
class Input:
    shape: tuple[Expression, ...]
    range: Range = UNIT
    domain: Range | None = None  # None: no more than the range is known to be valid
    role: Role = "data"
    optional: bool = False
    generate: Helper | None = None  # from `rng`, sizes, parameters and other inputs
    carries: tuple[str, ...] = ()  # parameters that a kernel is told through this table
    encode: Helper | None = None
    decode: Helper | None = None
    dtype: DType | None = None  # where it does not follow the kernel's
    keepdim: Expression | None = None  # as for the output that it belongs to


@dataclass(frozen=True)
class Output:
    shape: tuple[Expression, ...]
    dtype: DType | None = None  # where it does not follow the inputs'
    keepdim: Expression | None = None  # where this is false, its reduced axes are left out
    valid: Helper | None = None  # says whether it is right, in place of the reference
    tolerance: int = 0  # of integers, unless a claim names this output
    encode: Helper | None = None  # its buffer is like what this returns
    decode: Helper | None = None
    optional: bool = False
    gradient: bool = True  # whether one flows back through it
    valid_if: Expression | None = None  # a kernel whose parameters never meet it has no `valid`
    empty: float | None = None  # is right too where the reference is NaN, but no input is


class Attends(NamedTuple):
    """Three inputs: a softmax of the first two's products weighs the third."""

    queries: str
    keys: str
    values: str


@dataclass(frozen=True)
class Op(Fingerprinted):
    name: str  # it seeds the inputs
    inputs: Mapping[str, Input]
    outputs: Mapping[str, Output]

    # The contract's `reference` goes first. Of the `inherited` outputs, the catalogue's gives those
    # that it leaves out. Either returns an array, or a dict by output.
    builtin: Builtin | Formula | None = None
    reference: Function | None = None
    inherited: tuple[str, ...] = ()
    arrays: Literal["numpy", "torch"] = "numpy"  # that the contract's `reference` works on
    # Where it gives gradients: the reference's results, which are its outputs or saved inputs.
    forward: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # optional outputs that the kernel goes without

    reduced: tuple[str, ...] = ()  # the sizes that are summed or compared along
    reduced_if: Mapping[str, Expression] = field(default_factory=dict)  # as parameters choose
    independent: tuple[str, ...] = ()  # along these, no slice bears on another's results
    attends: Attends | None = None

    # The values to try where a launch uses a parameter. The first is the default.
    params: Mapping[str, tuple[Expression, ...]] = field(default_factory=dict)
    epsilon: str | None = None  # the parameter that is added to a variance
    let: Mapping[str, Expression] = field(default_factory=dict)  # names for shapes and launches
    requires: Expression | None = None
    edges: tuple[Mapping[str, float], ...] = ()

    shapes: tuple[Values, ...] = ()  # from real models; they may fix parameters too
    small: Values = field(default_factory=dict)  # the other axes, while one is taken to its bounds
    hard: tuple[Values, ...] = ()  # where stress is run

    # Cases follow the order of these names, which maps neither compare nor hash.
    order: tuple[str, ...] = field(init=False, repr=False)

    # Advice for `init` and `ops`, which bears on no case: the `max_absolute` and `max_relative`
    # that a sound f32 kernel meets, and the `relative_floor` for results that are far below 1.
    claim: tuple[float, float] | None = field(default=None, compare=False)
    relative_floor: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for side in ("inputs", "outputs") if self.let else ():
            written_out = {
                name: replace(one, shape=tuple(n.substitute(self.let) for n in one.shape))
                for name, one in getattr(self, side).items()
            }
            object.__setattr__(self, side, written_out)
        object.__setattr__(self, "order", (*self.inputs, *self.sizes, *self.params))

    @cached_property
    def tensors(self) -> Mapping[str, Input | Output]:
        return {**self.inputs, **self.outputs}

    @cached_property
    def sizes(self) -> tuple[str, ...]:
        lengths = [length for tensor in self.tensors.values() for length in tensor.shape]
        names = [*self.small, *(name for length in lengths for name in sorted(length.names))]
        return tuple(name for name in dict.fromkeys(names) if name not in self.params)

    @cached_property
    def pointwise(self) -> bool:
        """Whether each result follows from the inputs' elements at its place, and no others."""
        shapes = {tensor.shape for tensor in self.tensors.values()}
        flat = len(self.sizes) == 1 and shapes == {expressions(*self.sizes)}
        return (
            flat
            and self.independent == self.sizes
            and not any(one.generate for one in self.inputs.values())
        )

    @property
    def formula(self) -> Formula | None:
        """The whole reference, where it is a formula, which a GPU can work out too."""
        plain = not (self.reference or self.forward)
        return self.builtin if isinstance(self.builtin, Formula) and plain else None

    @property
    def results(self) -> tuple[str, ...]:
        """What the reference gives."""
        return self.forward or tuple(self.outputs)

    @cached_property
    def differentiated(self) -> list[str]:
        """The inputs whose gradients are among its outputs."""
        return [name for name in self.inputs if self.forward and gradient_of(name) in self.outputs]

    def is_gradient(self, output: str) -> bool:
        """A reference of the contract's own may be a backward pass too."""
        has_one = any(one.role == "gradient" for one in self.inputs.values())
        return has_one and output not in self.forward

    def incoming(self, tensors: Mapping[str, _T]) -> dict[str, _T]:
        """Those that are gradients, by the result that each is sent back through."""
        return {k: tensors[gradient_of(k)] for k in self.forward if gradient_of(k) in tensors}

    def by_name(self, results: Any, names: Collection[str] = ()) -> Mapping[str, Any]:
        """A reference's results. A lone one is the first of `names`, or else of those due."""
        if isinstance(results, Mapping):
            return results
        return {next(iter(names or self.due or self.results)): results}

    @property
    def due(self) -> list[str]:
        """The results that the contract's own reference must give."""
        compared = [k for k in self.results if not (k in self.outputs and self.outputs[k].valid)]
        return [name for name in compared if name not in self.inherited] or compared[:1]

    @property
    def description(self) -> str:
        if not self.forward:
            return self._description
        whole = set(self.forward) & self.outputs.keys()
        return (
            f"{self._description} and its gradients" if whole else f"{self._description}, backward"
        )

    @property
    def _description(self) -> str:
        if self.reference or not self.builtin:
            shapes = (f"{name}[{', '.join(map(str, t.shape))}]" for name, t in self.tensors.items())
            return f"{self.reference or self.name} on {', '.join(shapes)}"
        return f"`{self.builtin}`" if self.name == "formula" else self.name

    def differences(self, other: Op) -> list[str]:
        """The fields in which two ops differ, since one description may fit both."""
        names = (one.name for one in fields(self) if one.compare)
        return [name for name in names if getattr(self, name) != getattr(other, name)]

    def shape(self, tensor: str, values: Values) -> tuple[int, ...]:
        """Raises ValueError unless every length is a positive whole number."""
        one = self.tensors[tensor]
        lengths = [length(values) for length in one.shape]
        if not all(isinstance(n, Number) and n >= 1 and n % 1 == 0 for n in lengths):
            raise ValueError(f"{tensor} would have the shape {lengths}")
        if one.keepdim and not one.keepdim(values):
            gone = self.reduced_axes(tensor, values)
            lengths = [length for axis, length in enumerate(lengths) if axis not in gone]
        return tuple(map(int, lengths))

    def lengths(self, tensor: str) -> list[str]:
        """A shape for people to read: just its element count, where `let` has a name for that."""
        lengths = list(map(str, self.tensors[tensor].shape))
        count = parse(" * ".join(f"({length})" for length in lengths) or 1)
        return [name for name, value in self.let.items() if value == count][:1] or lengths

    def aligned(self, output: str) -> list[str]:
        """The inputs that have an element for each of an output's."""
        return [k for k, one in self.inputs.items() if one.shape == self.outputs[output].shape]

    def reduced_sizes(self, values: Values) -> list[str]:
        return [*self.reduced, *(size for size, test in self.reduced_if.items() if test(values))]

    @cached_property
    def gradient_sums(self) -> set[str]:
        """The sizes that a gradient lacks, and so is summed along, as a weight's is over rows."""
        shapes = (self.outputs[gradient_of(name)].shape for name in self.differentiated)
        kept = ({size for length in shape for size in length.names} for shape in shapes)
        return {size for some in kept for size in self.sizes if size not in some}

    def reduced_axes(self, tensor: str, values: Values) -> tuple[int, ...]:
        shape, sizes = self.tensors[tensor].shape, self.reduced_sizes(values)
        return tuple(axis for axis, n in enumerate(shape) if not n.names.isdisjoint(sizes))

    def along(self, tensor: str, values: Values) -> tuple[int, ...]:
        """The axes of an input that make up one of its rows."""
        reduced = self.reduced_axes(tensor, values)
        if self.reduced_if:
            return () if self.inputs[tensor].keepdim else reduced
        return tuple(reduced or range(len(self.inputs[tensor].shape)))[-1:]

    def carried(self, tensors: Collection[str]) -> set[str]:
        """The parameters that a kernel is told by being given these tensors."""
        return {name for k, one in self.inputs.items() if k in tensors for name in one.carries}


def gradient_of(name: str) -> str:
    return f"d_{name}"


def expressions(*sources: str | Number) -> tuple[Expression, ...]:
    return tuple(map(parse, sources))


def constants(*values: Number | str | None) -> tuple[Expression, ...]:
    """A parameter's values, where some are strings or None."""
    return tuple(map(constant, values))


def table(names: str, *rows: tuple[Number | str | None, ...]) -> tuple[Values, ...]:
    return tuple(dict(zip(names.split(), row, strict=True)) for row in rows)


INDEX = DTYPES["i32"]
ROWS = expressions("rows", "cols")
FLAG = expressions(False, True)
HARD_ROWS = table("rows cols", (12, 7), (12, 256), (12, 2101))
