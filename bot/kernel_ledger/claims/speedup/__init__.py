"""`speedup`: it is so many times as fast as another kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.claims.comparing import Comparing
from kernel_ledger.core.conditions import implies
from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.fields import Formula, Positive
from kernel_ledger.core.validation import Keys, one_or_more
from kernel_ledger.core.words import number

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.ledger.records import Record


class SpeedupKeys(Keys):
    over: str = Field(description="The baseline kernel.")
    at_least: Positive
    sizes: Formula | None = Field(None, description="The cases on which it holds.")


@dataclass(frozen=True, kw_only=True)
class Speedup(Comparing):
    sizes: Expression | None = None

    names = ("speedup",)
    keys = {"speedup": (Annotated[list[SpeedupKeys], one_or_more(SpeedupKeys)], "Kernels to beat.")}
    judge = f"{__name__}.judge:SpeedupJudge"
    timed = True
    jitter = 2.0

    @classmethod
    def read(cls, statement: Statement) -> Iterator[Claim]:
        stated = statement.claims["speedup"] or []
        for index, keys in enumerate(stated):
            sizes = statement.scope.optional(keys.sizes, "speedup", index, "sizes")
            # Numbered rather than named by its sizes, which have many spellings.
            again = sum(earlier.over == keys.over for earlier in stated[:index])
            subject = f"{keys.over}, {again + 1}" if again else keys.over
            yield cls("speedup", keys.at_least, subject, other=keys.over, sizes=sizes)

    def holds(self, measured: float | None) -> bool:
        return measured is not None and self.bound <= measured < math.inf

    @classmethod
    def badness(cls, figure: float) -> float:
        return 1 / figure if figure > 0 else math.inf

    def weakened(self, change: Change) -> str | None:
        other = change.renamed(self.other)
        later = [c for c in change.new.claims if isinstance(c, Speedup) and c.other == other]
        if not later:
            return self.removed
        bounds = [claim.bound for claim in later if implies(self.sizes, claim.sizes)]
        if not bounds:
            return f"{self.label} now holds on other sizes"
        if max(bounds) < self.bound:
            return f"{self.label} was lowered from {self.bound:g} to {max(bounds):g}"
        return f"the speedup baseline {other} was edited" if change.edits(self.other) else None

    def carried(self, change: Change) -> None:
        """It holds on the stated cases only, and none of those can go unnoticed."""

    @classmethod
    def worded_figure(cls, record: Record) -> str:
        return f"{super().worded_figure(record)}×"

    @classmethod
    def worded_bound(cls, record: Record) -> str:
        return f"≥ {number(record.bound, 6)}×"
