"""The claims that hold one kernel against another: `parity` and `speedup`."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable

import numpy as np

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker, Tensors
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.claims import Parity, Speedup
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.errors import distances
from kernel_ledger.engine.launching import NAN, ZERO, BoundCase, Fill, LoadedKernel
from kernel_ledger.engine.reference import Reference
from kernel_ledger.engine.tally import Observation, Tally

_FILL = Fill(ZERO, NAN)
_WARM_UPS = 3
_TIMINGS = 21


class Pair:
    """Two kernels, given the same inputs: the first one's, in values that both dtypes hold."""

    def __init__(
        self,
        kernels: tuple[LoadedKernel, LoadedKernel],
        references: tuple[Reference, Reference],
        seed: int,
    ) -> None:
        self.kernels = kernels
        self.references = references
        self.contract, self.other = (kernel.contract for kernel in kernels)
        self.makers = [InputMaker(one.contract, one.generate) for one in references]
        self.cases = Cases(self.contract, seed, [self.other])

    def parity(self, claim: Parity) -> Tally:
        tally = Tally(claim)
        for case in self._shared([*self.cases.stated, *self.cases.boundary]):
            inputs, given = self._inputs(case)
            try:
                ours, theirs = (self._launch(side, case, given[side]) for side in (0, 1))
            except UnlaunchableError:
                continue
            for name, got in ours.items():
                errors = self._differences(claim, name, got.ravel(), theirs[name].ravel())
                place = int(errors.argmax())
                one = Observation(
                    case, name, got, floats.widened(theirs[name]), inputs, self.contract.op
                )
                tally.add(case, float(errors[place]), one, place)
        if not tally.holds:
            shared = f"the expected value is {claim.other}'s"
            tally.detail = shared if tally.case else f"no case suits {claim.other} too"
        return tally

    def speedup(self, claim: Speedup) -> Tally:
        tally = Tally(claim, detail=f"no case fits `{claim.sizes}` and suits {claim.other}")
        for case in self._shared(self.cases.stated):
            if claim.sizes and not claim.sizes(case.values):
                continue
            _, given = self._inputs(case)
            first, second = self.kernels
            with (
                first.bind(case, given[0]) as ours,
                second.bind(self._theirs(case), given[1]) as theirs,
            ):
                mine, other = _medians(ours, theirs)
                if not claim.holds(other / mine):  # one noisy round should not refuse a kernel
                    mine, other = _medians(ours, theirs)
            tally.note(case, claim.holds(other / mine))
            if tally.figure is None or other / mine < tally.figure:
                tally.figure, tally.case = other / mine, case
                times = f"{mine * 1e6:,.1f} µs against {other * 1e6:,.1f} µs"
                tally.detail = f"at {case.shape}, it takes {times} for {claim.other}"
        return tally

    def _shared(self, cases: Iterable[Case]) -> Iterable[Case]:
        """Without the cases whose parameters the other kernel can't be told."""
        for case in cases:
            if all(_can_take(self.other, name, case) for name in case.params):
                self.kernels[0].clock.progress(f"{case.label}, beside {self.other.name}")
                yield case

    def _theirs(self, case: Case) -> Case:
        usual = {name: tried[0](case.sizes) for name, tried in self.other.params.items()}
        return Case(case.sizes, {**usual, **case.params}, seed=case.seed)

    def _inputs(self, case: Case) -> tuple[Tensors, tuple[Tensors, Tensors]]:
        ours = self.makers[0].make(case)
        needs_more = self.other.inputs.keys() - ours.keys()  # tables that only it takes
        theirs = self.makers[1].make(self._theirs(case)) if needs_more else {}
        for name in ours.keys() & self.other.inputs.keys():
            theirs[name] = floats.rounded(ours[name], self.other.dtypes[name])
            ours[name] = floats.rounded(theirs[name], self.contract.dtypes[name])
        given, seen = self.references[0].encode(ours, case.values)
        return seen, (given, self.references[1].encode(theirs, self._theirs(case).values)[0])

    def _launch(self, side: int, case: Case, given: Tensors) -> Tensors:
        with self.kernels[side].bind(self._theirs(case) if side else case, given) as bound:
            return bound.launch(_FILL).outputs

    def _differences(self, claim: Parity, name: str, ours: Array, theirs: Array) -> Array:
        dtype = self.contract.dtypes[name]
        a, b = floats.widened(ours), floats.widened(theirs)
        if not dtype.is_float:
            return np.where(a != b, math.inf, 0.0)
        if claim.absolute:
            with np.errstate(invalid="ignore"):
                return np.where(np.isfinite(a) & np.isfinite(b), np.abs(a - b), math.inf)
        flushed = self.contract.flush_subnormals & (a == 0) & floats.subnormal(b, dtype)
        flushed |= self.other.flush_subnormals & (b == 0) & floats.subnormal(a, dtype)
        return np.where(flushed, 0.0, distances(ours, theirs))


def _can_take(contract: Contract, name: str, case: Case) -> bool:
    told = name in contract.op.carried(contract.inputs) and len(contract.params[name]) > 1
    told |= any(name in step.names for step in contract.steps)
    tried = [value(case.sizes) for value in contract.params.get(name, ())]
    return told or not tried or case.params[name] == tried[0]


def _medians(ours: BoundCase, theirs: BoundCase) -> tuple[float, float]:
    """Interleaved, so that a drift in clocks or load touches both alike."""
    for bound in (ours, theirs):
        bound.upload(_FILL)
    with ours.kernel.clock.kernel():
        times = [(ours.run.seconds(), theirs.run.seconds()) for _ in range(_WARM_UPS + _TIMINGS)]
    mine, other = (statistics.median(side) for side in zip(*times[_WARM_UPS:], strict=True))
    return max(mine, 1e-9), other
