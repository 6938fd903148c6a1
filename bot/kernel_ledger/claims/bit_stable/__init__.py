"""`bit_stable`: every run gives the same bytes. The figure counts the runs that don't."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement

if TYPE_CHECKING:
    from kernel_ledger.contracts.model import Contract

RUNS = 16


class BitStable(Claim):
    names = ("bit_stable",)
    keys = {"bit_stable": (bool, f"{RUNS} runs give the same bytes.")}
    judge = f"{__name__}.judge:BitStableJudge"
    counts_faults = reproducible = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return [cls("bit_stable", 0.0)] if statement.claims["bit_stable"] else []

    @classmethod
    def makes_preferred(cls, contract: Contract) -> bool:
        return any(isinstance(claim, cls) for claim in contract.claims)
