"""Keeping the faults that guard bands and poison show."""

from __future__ import annotations

import numpy as np

from kernel_ledger.claims.memory import Memory
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult
from kernel_ledger.engine.tally import Tally


class MemoryJudge(Judge[Memory]):
    def observe(self, result: CaseResult) -> None:
        (tally,), found = self.tallies.values(), result.memory
        one, place = None, 0
        if found.element:
            name, place, value = found.element
            expected = result.expected[name]
            one = result.observe(name, np.broadcast_to(value, expected.shape), expected)
        # A hard case runs over one fill only, so it can show a fault but not the lack of one.
        if found.fault or not result.planned.stress:
            tally.add(result.case, bool(found.fault), one, place, found.fault)

    def evidence(self, tally: Tally) -> dict[str, object]:
        names, reason = sorted(self.runner.kernel.unguarded), self.contract.code.backend.unguarded
        return {"notes": (f"no guard band for {', '.join(names)}: {reason}",)} if names else {}
