"""`views`."""

from __future__ import annotations

from kernel_ledger.claims.base import Claim, Statement


class Views(Claim):
    names = ("views",)
    judge = f"{__name__}.judge:ViewsJudge"
    waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return []
