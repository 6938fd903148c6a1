"""`stress`: on hard inputs it stays within a bound that follows the problem's conditioning.

The figure is the share of that bound which is used.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.claims.numeric import Numeric, numeric_claims

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract
    from kernel_ledger.ledger.records import Record


class Stress(Claim):
    names = ("stress",)
    judge = f"{__name__}.judge:StressJudge"
    waivable = True

    @classmethod
    def read(cls, statement: Statement) -> list[Claim]:
        return [cls("stress", 1.0)]

    def weakened(self, change: Change) -> str | None:
        """An output's own claims take the place of those that vouched for it."""
        for output in (k for k in change.old.op.outputs if k in change.new.op.outputs):
            own = numeric_claims(change.new, output)
            if has_own_claims(change.new, output) and not has_own_claims(change.old, output):
                for was in vouching(change.old, change.trees.before.kernels, output):
                    if not any(c.name == was.name and c.bound <= was.bound for c in own):
                        return (
                            f"the stress bound of {output} followed another kernel's "
                            f"{was.name} of {was.bound:g}, and now follows looser claims"
                        )
        return None

    def carried(self, change: Change) -> Claim:
        return self

    @classmethod
    def worded_miss(cls, record: Record) -> str:
        if record.measured == math.inf:
            return "stress: the result is wrong on hard inputs inside the domain"
        return (
            f"stress: the error is {cls.worded_figure(record)} times what the conditioning allows"
        )


def shares_of_the_whole(contract: Contract, output: str) -> list[float]:
    found = (claim.share_of_the_whole(output, contract.dtypes[output]) for claim in contract.claims)
    return [share for share in found if share is not None]


def has_own_claims(contract: Contract, output: str) -> bool:
    return bool(numeric_claims(contract, output) or shares_of_the_whole(contract, output))


def vouching(contract: Contract, kernels: Mapping[str, Contract], output: str) -> list[Numeric]:
    """Other kernels' claims that bound an output of this one, since it must agree with them."""
    others = (name for claim in contract.claims if claim.bounded(kernels) for name in claim.others)
    return [claim for name in others for claim in numeric_claims(kernels[name], output)]
