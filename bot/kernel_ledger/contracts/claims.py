"""The kinds of claim. Each is a bound on one figure, so any record can be judged again."""

from __future__ import annotations

from dataclasses import dataclass

from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.includes import Function

METRICS = ("max_absolute", "max_relative", "max_ulp")


@dataclass(frozen=True)
class Claim:
    name: str
    bound: float
    subject: str | None = None

    @property
    def label(self) -> str:
        return f"{self.name}[{self.subject}]" if self.subject else self.name

    def holds(self, measured: float | None) -> bool:
        """Nothing holds where nothing was measured, and NaN is within no bound."""
        return measured is not None and 0 <= measured <= self.bound


@dataclass(frozen=True, kw_only=True)
class Numeric(Claim):
    """The worst error of some outputs, by the metric that `name` names."""

    outputs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Parity(Claim):
    other: str
    absolute: bool = False  # a strict bound on the difference, not a count of bit patterns
    auto: bool = False  # the bound follows from what the sources call

    def holds(self, measured: float | None) -> bool:
        return super().holds(measured) and not (self.absolute and measured == self.bound)


@dataclass(frozen=True, kw_only=True)
class Speedup(Claim):
    other: str
    sizes: Expression | None = None

    def holds(self, measured: float | None) -> bool:
        return measured is not None and self.bound <= measured < float("inf")


@dataclass(frozen=True, kw_only=True)
class Guard(Claim):
    """Its figure counts the compute capabilities at which the project's gate is wrong."""

    check: Function
    enabled: Expression
    warmup: Function | None = None


BIT_STABLE = Claim("bit_stable", 0.0)  # runs that differ from the first
RUNS = Claim("runs", 0.0)  # faults
MEMORY = Claim("memory", 0.0)  # cases with a fault
STRESS = Claim("stress", 1.0)  # the worst error, as a share of the conditioning bound
