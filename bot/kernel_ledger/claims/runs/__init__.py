"""`runs`: it compiles, ends in time, and leaves the device sound."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim

if TYPE_CHECKING:
    from kernel_ledger.ledger.records import Record


class Runs(Claim):
    names = ("runs",)
    judge = f"{__name__}.judge:RunsJudge"
    counts_faults = vital = True

    @classmethod
    def worded_miss(cls, record: Record) -> str:
        return "it does not compile or run"
