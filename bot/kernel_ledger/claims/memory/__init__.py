"""`memory`: it writes all of its outputs, and touches nothing else.

From version 2 on, what the reference ignores in an input must not reach the result either.
"""

from __future__ import annotations

from kernel_ledger.claims.base import Claim


class Memory(Claim):
    names = ("memory",)
    variants = ("ignored",)
    judge = f"{__name__}.judge:MemoryJudge"
    counts_faults = waivable = True
