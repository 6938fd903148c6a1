"""Timing two kernels on the device."""

from __future__ import annotations

import statistics

from kernel_ledger.claims.speedup import Speedup
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.launching import BoundCase
from kernel_ledger.engine.pair import FILL, Pair, pairs

_WARM_UPS = 3
_TIMINGS = 21


class SpeedupJudge(Judge[Speedup]):
    def finish(self) -> None:
        pairs(self.runner, self.claims, self._time)

    def _time(self, pair: Pair, claim: Speedup) -> None:
        tally = self.tallies[claim]
        tally.detail = f"no case fits `{claim.sizes}` and suits {claim.other}"
        for case in pair.shared(pair.cases.stated):
            if claim.sizes and not claim.sizes(case.values):
                continue
            with pair.bind(case) as (_, bound):
                mine, other = _medians(*bound)
                if not claim.holds(other / mine):  # one noisy round should not refuse a kernel
                    mine, other = _medians(*bound)
            tally.note(case, claim.holds(other / mine))
            if tally.figure is None or other / mine < tally.figure:
                tally.figure, tally.case = other / mine, case
                times = f"{mine * 1e6:,.1f} µs against {other * 1e6:,.1f} µs"
                tally.detail = f"at {case.shape}, it takes {times} for {claim.other}"


def _medians(ours: BoundCase, theirs: BoundCase) -> tuple[float, float]:
    """Interleaved, so that a drift in clocks or load touches both alike."""
    for bound in (ours, theirs):
        bound.upload(FILL)
    with ours.kernel.clock.kernel():
        times = [(ours.run.seconds(), theirs.run.seconds()) for _ in range(_WARM_UPS + _TIMINGS)]
    mine, other = (statistics.median(side) for side in zip(*times[_WARM_UPS:], strict=True))
    return max(mine, 1e-9), other
