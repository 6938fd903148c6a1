"""`large`."""

from __future__ import annotations

from kernel_ledger.claims.base import Claim, Statement


class Large(Claim):
    names = ("large",)
    judge = f"{__name__}.judge:LargeJudge"
    waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return []
