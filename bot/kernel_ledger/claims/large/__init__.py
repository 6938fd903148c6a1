"""`large`: it is right at sizes past the model's and the author's, as far as `requires` admits.

The numeric claims were not made for those, so the figure is a share of the stress bound.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.ledger.records import Record

MARK = "large"


class Large(Claim):
    names = ("large",)
    variants = (MARK, "repeat")
    judge = f"{__name__}.judge:LargeJudge"
    waivable = True
    may_run_late = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return [cls("large", 1.0)] if statement.contract.version > 1 else []

    def weakened(self, change: Change) -> str | None:
        """Only `version` and `requires` can take it away, and they have rules of their own."""
        return None

    def carried(self, change: Change) -> Claim | None:
        return self if self in change.new.claims else None

    @classmethod
    def worded_miss(cls, record: Record) -> str:
        if record.measured == math.inf:
            return "large: it goes wrong at sizes that the contract admits"
        return f"large: the error is {cls.worded_figure(record)} times the stress bound"
