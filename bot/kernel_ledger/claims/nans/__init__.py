"""`nans`."""

from __future__ import annotations

from kernel_ledger.claims.base import Claim, Statement


class Nans(Claim):
    names = ("nans",)
    judge = f"{__name__}.judge:NansJudge"
    waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return []
