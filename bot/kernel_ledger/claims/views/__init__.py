"""`views`: it is as right on slices, transposes and broadcasts as on dense tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change


class Views(Claim):
    names = ("views",)
    variants = ("view",)
    judge = f"{__name__}.judge:ViewsJudge"
    counts_faults = waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return [cls("views", 0.0)] if statement.contract.layouts.tensors else []

    def weakened(self, change: Change) -> str | None:
        """It goes only with the layouts, whose own rule says which were lost."""
        return None

    def carried(self, change: Change) -> Claim | None:
        return self if self in change.new.claims else None
