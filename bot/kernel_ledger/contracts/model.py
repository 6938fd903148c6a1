"""A kernel's contract, with every default filled in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernel_ledger.backends.model import Code
from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.launch import Scratch, Step
from kernel_ledger.contracts.layouts import Layouts
from kernel_ledger.core.devices import Device, is_on
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.fingerprint import Fingerprinted
from kernel_ledger.core.includes import Function
from kernel_ledger.core.intervals import Intervals
from kernel_ledger.core.problems import CheckError, Fault
from kernel_ledger.core.ranges import Range, Sized
from kernel_ledger.ops.model import Helper, Op, Values


@dataclass(frozen=True)
class Place:
    """Where a contract stands. `lines` has its keys, and its claims by name."""

    file: str
    line: int
    lines: Mapping[str, int] = field(default_factory=dict)

    def of(self, key: str | None) -> int:
        return self.lines.get(key or "", self.line)


@dataclass(frozen=True)
class Inputs:
    """The values that one input tensor takes.

    Where they follow sizes or parameters, `range` and `domain` span those of the stated cases.
    """

    range: Intervals
    domain: Intervals
    encode: Helper | None = None
    decode: Helper | None = None
    sized_range: Sized | None = None
    sized_domain: Sized | None = None
    indexes: str | None = None  # the size that ends its range, if it holds integers

    @property
    def written(self) -> dict[str, Range]:
        return {"range": self.sized_range or self.range, "domain": self.sized_domain or self.domain}

    @property
    def is_sized(self) -> bool:
        return bool(self.sized_range or self.sized_domain)

    @property
    def follows(self) -> set[str]:
        """The sizes and parameters that its range and domain use."""
        spans = filter(None, [self.sized_range, self.sized_domain])
        return {name for span in spans for ends in span.ends for end in ends for name in end.names}

    def at(self, values: Values) -> tuple[Intervals, Intervals]:
        """One case's range and domain."""
        return (
            self.sized_range.at(values) if self.sized_range else self.range,
            self.sized_domain.at(values) if self.sized_domain else self.domain,
        )


@dataclass(frozen=True, kw_only=True)
class Contract(Fingerprinted):
    name: str = field(compare=False)
    place: Place = field(compare=False)
    unused: tuple[str, ...] = field(default=(), compare=False)  # keys for another back end

    version: int = 1
    op: Op
    dtypes: Mapping[str, DType]  # of the op's tensors that this kernel has
    inputs: Mapping[str, Inputs]
    edges: tuple[Mapping[str, float], ...] = ()  # values that inputs take together
    params: Mapping[str, tuple[Expression, ...]] = field(default_factory=dict)  # the values tried
    cases: tuple[Values, ...]  # the author's, or else the op's model shapes
    requires: Expression | None = None
    devices: Expression | None = None
    flush_subnormals: bool = False
    claims: tuple[Claim, ...]
    waive: Mapping[str, str] = field(default_factory=dict)

    code: Code
    steps: tuple[Step, ...]
    scratch: Mapping[str, Scratch] = field(default_factory=dict)
    buffers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # tensors that share one
    layouts: Layouts = field(default_factory=Layouts)
    inplace: Mapping[str, str] = field(default_factory=dict)
    zeroed: tuple[str, ...] = ()
    depends: tuple[str, ...] = ()

    @property
    def others(self) -> list[str]:
        """The kernels that this one is compared with."""
        return sorted({other for claim in self.claims for other in claim.others})

    @property
    def judging_code(self) -> tuple[Function, ...]:
        """The repository's functions that make its inputs and say what is right."""
        packing = (f for one in self.inputs.values() for f in (one.encode, one.decode))
        return (*self.op.fingerprint.functions, *(f for f in packing if isinstance(f, Function)))

    @property
    def packed(self) -> set[str]:
        """The tensors that the kernel has in another form than the op's."""
        inputs = {name for name, one in self.inputs.items() if one.encode}
        return inputs | {name for name, one in self.op.outputs.items() if one.encode}

    @property
    def demands(self) -> list[Expression]:
        """What a case must meet: `requires`, and that no input's range is empty."""
        filled = (
            one.sized_range.holds_any(whole=not self.dtypes[name].is_float)
            for name, one in self.inputs.items()
            if one.sized_range
        )
        return [*filter(None, [self.requires]), *filled]

    def fits(self, device: Device) -> bool:
        if not is_on(device.slug, self.code.platform):
            return False
        try:
            return self.devices is None or bool(self.devices(device.traits))
        except ValueError:  # such as ceil(cc), on a device that has no cc
            return False

    def error(self, message: str, key: str | None = None, fault: Fault = "contract") -> CheckError:
        """An error at this contract, or at one of its keys."""
        file, line = self.place.file, self.place.of(key)
        return CheckError(message, file=file, line=line, kernel=self.name, fault=fault)
