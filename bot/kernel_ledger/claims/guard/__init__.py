"""`guard`: the project's own gate admits the right compute capabilities.

The figure counts those at which it is wrong.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pydantic import Field

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.core.expressions import Expression
from kernel_ledger.core.fields import Formula
from kernel_ledger.core.includes import Function
from kernel_ledger.core.scope import Scope, function
from kernel_ledger.core.validation import Keys, at

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change


class GuardKeys(Keys):
    check: str = Field(description="The project's own check(cc), as f.py:fn.")
    enabled: Formula = Field(description="Where it must be true, such as 89 <= cc < 100.")
    warmup: str | None = Field(None, description="warmup(cc, launch), as f.py:fn.")


@dataclass(frozen=True, kw_only=True)
class Guard(Claim):
    check: Function
    enabled: Expression
    warmup: Function | None = None

    names = ("guard",)
    keys = {"guard": (GuardKeys | None, "The project's own gate on compute capabilities.")}
    judge = f"{__name__}.judge:GuardJudge"
    counts_faults = True
    needs_device = False

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        if not (keys := statement.claims["guard"]):
            return []
        with at("guard"):
            with at("enabled"):
                enabled = Scope(["cc"]).read(keys.enabled)
            warmup = function(keys.warmup) if keys.warmup else None
            return [cls("guard", 0.0, check=function(keys.check), enabled=enabled, warmup=warmup)]

    def weakened(self, change: Change) -> str | None:
        later = next((claim for claim in change.new.claims if isinstance(claim, Guard)), None)
        if later is None:
            return self.removed
        same = later == replace(self, warmup=self.warmup or later.warmup)
        return None if same else "the guard's check, warm-up or `enabled` changed"

    def carried(self, change: Change) -> None:
        """It has no cases."""
