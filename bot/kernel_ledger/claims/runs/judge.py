"""A kernel that does not run never gets this far, so what is left is to say where it could not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kernel_ledger.claims.runs import Runs
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.records import Finding


class RunsJudge(Judge[Runs]):
    def __init__(self, claims: Sequence[Runs], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        self.tallies = {claim: Tally(claim, 0.0) for claim in claims}

    def evidence(self, tally: Tally) -> dict[str, object]:
        shapes = "; ".join(dict.fromkeys(case.shape for case in self.runner.left_out))
        return (
            {"notes": (f"left out, since the device can't launch them: {shapes}",)}
            if shapes
            else {}
        )

    def warnings(self) -> Iterator[Finding]:
        """A device's limits explain a large shape that is left out, but not a small one."""
        for case in (one for one in self.runner.left_out if one not in self.runner.cut_short):
            if any(all(n <= big[k] for k, n in case.sizes.items()) for big in self.contract.cases):
                reason = (
                    f"{case.shape} can't be launched, though larger shapes can, so it is untested"
                )
                remedy = "mend the launch, or add `requires`"
                yield Finding.at(self.contract, f"{reason}; {remedy}", "grid")
                return
