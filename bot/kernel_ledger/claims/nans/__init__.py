"""`nans`: what one NaN in an input does to the outputs.

Under `contain` it spoils none that it has no bearing on. Under `propagate` it also shows in all
that it has.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from kernel_ledger.claims.base import Claim, Statement

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract

Level = Literal["none", "contain", "propagate"]
LEVELS = NONE, CONTAIN, PROPAGATE = get_args(Level)  # the weakest first


@dataclass(frozen=True, kw_only=True)
class Nans(Claim):
    level: Level

    names = ("nans",)
    kernel_keys = {"nans": (Level | None, "What one NaN in an input may do to the outputs.")}
    variants = ("nan",)
    judge = f"{__name__}.judge:NansJudge"
    counts_faults = waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        contract = statement.contract
        by_default = contract.version >= 2 and contract.code.backend.keeps_nans
        level = dict(statement.kernel)["nans"] or (PROPAGATE if by_default else NONE)
        return [cls("nans", 0.0, level=level)] if level != NONE and carriers(contract) else []

    def weakened(self, change: Change) -> str | None:
        later = next((claim.level for claim in change.new.claims if isinstance(claim, Nans)), NONE)
        if LEVELS.index(later) >= LEVELS.index(self.level):
            return None
        return f"`nans` was weakened from {self.level} to {later}"


def carriers(contract: Contract) -> list[str]:
    """The inputs in which a caller might pass a NaN. What follows from the case has none."""
    floats = (name for name in contract.inputs if contract.dtypes[name].is_float)
    return [name for name in floats if contract.op.inputs[name].role not in ("table", "saved")]
