"""What every claim has. A subclass is a kind of claim, and an instance is one kernel's claim.

Each is a bound on one figure, so any record can be judged again with no device.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.scope import Scope
from kernel_ledger.core.words import number

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract
    from kernel_ledger.contracts.revision import Hasher
    from kernel_ledger.contracts.schema import KernelKeys
    from kernel_ledger.ledger.records import Record


@dataclass(frozen=True)
class Statement:
    """What one kernel's claims are read from."""

    claims: Mapping[str, Any]  # checked against each kind's `keys`; an absent key is None
    kernel: KernelKeys  # with each kind's `kernel_keys`
    contract: Contract  # whole, but for its claims
    scope: Scope

    @property
    def outputs(self) -> Mapping[str, DType]:
        return {name: self.contract.dtypes[name] for name in self.contract.op.outputs}

    @property
    def compared_floats(self) -> tuple[str, ...]:
        """The outputs of floats that have no `valid`."""
        outputs = self.contract.op.outputs
        return tuple(k for k, one in self.outputs.items() if one.is_float and not outputs[k].valid)


@dataclass(frozen=True)
class Claim:
    name: str
    bound: float
    subject: str | None = None

    names: ClassVar[tuple[str, ...]] = ()  # that its records may bear
    # Its keys under `claims`, each with a type and a description. With none, every kernel makes it.
    keys: ClassVar[Mapping[str, tuple[Any, str]]] = {}
    kernel_keys: ClassVar[Mapping[str, tuple[Any, str]]] = {}  # likewise, but beside `claims`
    variants: ClassVar[tuple[str, ...]] = ()  # the keys in `Case.variant` that mark its own cases
    judge: ClassVar[str]  # `module:class` of its `engine.judge.Judge`, which only a worker imports

    waivable: ClassVar[bool] = False
    counts_faults: ClassVar[bool] = False  # so it holds or it doesn't, by no margin
    vital: ClassVar[bool] = False  # a miss leaves every other claim unmeasured
    needs_device: ClassVar[bool] = True
    may_run_late: ClassVar[bool] = False  # its own cases are not tried, if time runs out on one
    timed: ClassVar[bool] = False  # it needs the device to itself
    jitter: ClassVar[float | None] = None  # a factor, if its figure moves even for a steady kernel
    reproducible: ClassVar[bool] = False  # a pass shows that the kernel's figures are steady

    # Reading a contract

    @classmethod
    def read(cls, statement: Statement) -> Iterable[Claim]:
        """Raises ValueError at a mistake, whose path starts at one of its own keys."""
        return [cls(cls.names[0], 0.0)]

    @property
    def label(self) -> str:
        return f"{self.name}[{self.subject}]" if self.subject else self.name

    @property
    def others(self) -> tuple[str, ...]:
        """The kernels that it compares this one with."""
        return ()

    def linked(self, contract: Contract, kernels: Mapping[str, Contract], hasher: Hasher) -> Claim:
        """Itself, once it is checked against the other kernels and the sources."""
        return self

    def bounded(self, kernels: Mapping[str, Contract]) -> Iterable[str]:
        """The outputs whose error it limits. Every output needs such a claim."""
        return ()

    def share_of_the_whole(self, output: str, dtype: DType) -> float | None:
        """If it bounds an output's error against that output's own size: how much it allows."""
        return None

    @property
    def metric(self) -> str | None:
        """The measure of error that it bounds directly, and by which a plot can show it."""
        return None

    @classmethod
    def makes_preferred(cls, contract: Contract) -> bool:
        """Whether a dispatcher could swap this kernel in without anyone noticing."""
        return False

    # Comparing two contracts

    def weakened(self, change: Change) -> str | None:
        """Why the later contract is not provably as strict as this claim of the earlier one."""
        later = [c.bound for c in change.new.claims if c.label == self.label]
        return self.raised(min(later)) if later else self.removed

    def added(self, change: Change) -> str | None:
        """Why this claim of the later contract lets more pass than the earlier contract did."""
        return None

    def carried(self, change: Change) -> Claim | None:
        """What the later kernel is held to on the earlier contract's cases, if anything."""
        if not self.weakened(change):
            return self
        return next((c for c in change.new.claims if c.label == self.label), None)

    @property
    def removed(self) -> str:
        return f"the claim {self.label} was removed"

    def raised(self, bound: float) -> str | None:
        if bound <= self.bound:
            return None
        digits = 6 if f"{bound:g}" != f"{self.bound:g}" else 17
        return f"{self.label} was raised from {self.bound:.{digits}g} to {bound:.{digits}g}"

    # Judging a figure

    def holds(self, measured: float | None) -> bool:
        """Nothing holds where nothing was measured, and NaN is within no bound."""
        return measured is not None and 0 <= measured <= self.bound

    @classmethod
    def badness(cls, figure: float) -> float:
        """On a scale where less is better, and twice as much is twice as bad."""
        return math.inf if math.isnan(figure) else figure

    # Wording a record

    @classmethod
    def worded_figure(cls, record: Record) -> str:
        if cls.counts_faults:
            return "broken" if record.measured else "holds"
        # Three digits may make a miss look like its bound.
        close = record.result != "pass" and number(record.measured) == number(record.bound)
        return number(record.measured, 9 if close else 3)

    @classmethod
    def worded_bound(cls, record: Record) -> str:
        return "" if cls.counts_faults else f"≤ {number(record.bound, 6)}"

    @classmethod
    def worded_miss(cls, record: Record) -> str:
        if cls.counts_faults:
            return f"{record.label} does not hold"
        figure, bound = cls.worded_figure(record), cls.worded_bound(record)
        return f"{record.label} is {figure}, and the claim is {bound}"
