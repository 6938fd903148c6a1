"""`memory`: it writes all of its outputs, and touches nothing else."""

from __future__ import annotations

from kernel_ledger.claims.base import Claim


class Memory(Claim):
    names = ("memory",)
    judge = f"{__name__}.judge:MemoryJudge"
    counts_faults = waivable = True
