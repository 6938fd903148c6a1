"""`stress`: on hard inputs it stays within a bound that follows the problem's conditioning.

The figure is the share of that bound which is used.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement

if TYPE_CHECKING:
    from kernel_ledger.ledger.records import Record


class Stress(Claim):
    names = ("stress",)
    judge = f"{__name__}.judge:StressJudge"
    waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return [cls("stress", 1.0)]

    @classmethod
    def worded_miss(cls, record: Record) -> str:
        if record.measured == math.inf:
            return "stress: the result is wrong on hard inputs inside the domain"
        return (
            f"stress: the error is {cls.worded_figure(record)} times what the conditioning allows"
        )
