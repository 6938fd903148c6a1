"""The claims that are judged against the reference: numeric, `bit_stable`, `memory`, `stress`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker, Tensors
from kernel_ledger.contracts.claims import BIT_STABLE, MEMORY, STRESS, Claim, Parity
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine import memory
from kernel_ledger.engine.conditioning import Conditioning
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.launching import NAN, ZERO, BoundCase, Fill, LoadedKernel
from kernel_ledger.engine.reference import Reference
from kernel_ledger.engine.tally import Observation, Tally
from kernel_ledger.ops.model import Op

STABLE_RUNS = 16
_SMALL_WORK = 2**14  # up to which a case is worth a third launch


@dataclass(frozen=True)
class _Truth:
    """A case's inputs as the reference sees them, and every right answer."""

    case: Case
    seen: Tensors
    expected: Tensors
    flushed: Sequence[Tensors]
    op: Op

    def observe(self, output: str, got: Array, expected: Array) -> Observation:
        return Observation(self.case, output, got, expected, self.seen, self.op)


class Accuracy:
    """Runs cases, and keeps a tally for each claim."""

    def __init__(
        self, kernel: LoadedKernel, reference: Reference, others: Sequence[Contract]
    ) -> None:
        self.kernel = kernel
        self.reference = reference
        self.contract = contract = kernel.contract
        self.maker = InputMaker(contract, reference.generate)
        agreeing = {claim.other for claim in contract.claims if isinstance(claim, Parity)}
        self.vouching = [other for other in others if other.name in agreeing]
        self.error_metrics = {name: ErrorMetrics.of(contract, name) for name in contract.op.outputs}
        self.tallies: dict[Claim, Tally] = {
            claim: Tally(claim) for claim in (*contract.numeric, BIT_STABLE, MEMORY, STRESS)
        }
        self.left_out: list[Case] = []  # since the device can't launch them
        self.lenient: list[Case] = []  # where an output 1% too large would pass
        # The claimed outputs for which zeros would have passed every case so far.
        self.empty = {output for claim in contract.numeric for output in claim.outputs}
        self._stress_fill = Fill(ZERO, NAN)

    def numeric(self, case: Case, *, stated: bool = False, repeat: bool = False) -> None:
        """A `stated` case must be launchable. `repeat` is for `bit_stable`."""
        given, seen = self.reference.encode(self.maker.make(case), case.values)
        try:
            with self.kernel.bind(case, given) as bound:
                fills = memory.FILLS if case.work <= _SMALL_WORK else memory.FILLS[:2]
                found = memory.check(bound, fills)
                runs = self._repeated(bound, found) if repeat else found.outputs
        except UnlaunchableError as error:
            if stated:
                message = (
                    f"{case.shape} can't be launched here: {error}; change `cases` or `requires`"
                )
                raise self.contract.error(message, "grid") from None
            self.left_out.append(case)
            return

        truth = self._truth(case, seen)
        differing = [run for run in runs[1:] if not memory.same_bytes(runs[0], run)]
        for outputs in (runs[0], *differing):
            self._judge(truth, outputs)
        self._tally_stability(truth, runs, differing)
        self._tally_memory(truth, found)
        self._check_the_claims(truth, stated)

    def confirm(self, case: Case, outputs: Tensors) -> None:
        """Judge what a sweep saw. Launching it again could let a passing fault go."""
        _, seen = self.reference.encode(self.maker.make(case), case.values)
        self._judge(self._truth(case, seen), outputs)

    def stress(self, case: Case, *, for_the_story: bool = False) -> bool:
        """Whether the case held."""
        given, seen = self.reference.encode(self.maker.make(case), case.values)
        try:
            with self.kernel.bind(case, given) as bound:
                launch = bound.launch(self._stress_fill)
        except UnlaunchableError:
            self.left_out.append(case)
            return True

        truth, tally, held = self._truth(case, seen), self.tallies[STRESS], True
        conditioning = Conditioning(self.reference, case, seen, truth.expected, self.vouching)
        for name, one in self._observations(truth, launch.outputs):
            errors = self.error_metrics[name].errors(
                "max_absolute", one.got.ravel(), one.expected.ravel()
            )
            shares = conditioning.shares(name, errors, min(tally.figure or 0, STRESS.bound))
            place = int(shares.argmax())
            held &= STRESS.holds(shares[place])
            if for_the_story:
                tally.note(case, held)
            else:
                tally.add(case, float(shares[place]), one, _plainest(one, shares, place))
        if launch.damage:
            self.tallies[MEMORY].add(case, 1, detail=launch.damage)
        return held

    def _truth(self, case: Case, seen: Tensors) -> _Truth:
        values = case.values
        return _Truth(
            case,
            seen,
            self.reference.expected(seen, values),
            self.reference.flushed(seen, values),
            self.contract.op,
        )

    def _observations(self, truth: _Truth, outputs: Tensors) -> Iterator[tuple[str, Observation]]:
        for name, got in outputs.items():
            others = [flushed[name].ravel() for flushed in truth.flushed]
            expected = self.error_metrics[name].nearest(
                got.ravel(), truth.expected[name].ravel(), others
            )
            yield name, truth.observe(name, got, expected.reshape(got.shape))

    def _judge(self, truth: _Truth, outputs: Tensors) -> None:
        for name, one in self._observations(truth, outputs):
            claims = [claim for claim in self.contract.numeric if name in claim.outputs]
            metrics = {claim.name for claim in claims}
            worst = self.error_metrics[name].worst(metrics, one.got.ravel(), one.expected.ravel())
            for claim in claims:
                figure, place = worst[claim.name]
                self.tallies[claim].add(truth.case, figure, one, place)

    def _repeated(self, bound: BoundCase, found: memory.MemoryCheck) -> list[Tensors]:
        runs = list(found.outputs)
        while len(runs) < STABLE_RUNS:
            run = bound.launch(found.fill).outputs if found.fault else bound.repeat(found.fill)
            runs.append(runs[0] if memory.same_bytes(runs[0], run) else run)
        return runs

    def _tally_stability(
        self, truth: _Truth, runs: Sequence[Tensors], differing: Sequence[Tensors]
    ) -> None:
        tally = self.tallies[BIT_STABLE]
        if not differing:
            tally.add(truth.case, 0)
            return
        first, other = runs[0], differing[0]
        changed = {name: floats.bits(first[name]) != floats.bits(other[name]) for name in first}
        name = next(name for name in changed if changed[name].any())
        one = truth.observe(name, other[name], floats.widened(first[name]))
        detail = f"{len(differing)} of {len(runs)} runs gave other bytes than the first"
        tally.add(truth.case, len(differing), one, int(changed[name].argmax()), detail)

    def _tally_memory(self, truth: _Truth, found: memory.MemoryCheck) -> None:
        one, place = None, 0
        if found.element:
            name, place, value = found.element
            expected = truth.expected[name]
            one = truth.observe(name, np.broadcast_to(value, expected.shape), expected)
        self.tallies[MEMORY].add(truth.case, bool(found.fault), one, place, found.fault)
        if found.fill == memory.CALM:
            self._stress_fill = memory.CALM  # or stress would only find the same fault again

    def _check_the_claims(self, truth: _Truth, stated: bool) -> None:
        """See whether the claims could tell a plainly wrong output from a right one."""

        def would_pass(name: str, wrong: Callable[[Array], Array]) -> bool:
            claims = [claim for claim in self.contract.numeric if name in claim.outputs]
            expected, error_metrics = truth.expected[name].ravel(), self.error_metrics[name]
            # Only finite results count, or a reference that is always NaN would prove something.
            finite = np.where(np.isfinite(expected), wrong(expected), expected)
            got = floats.rounded(finite, error_metrics.dtype)
            worst = error_metrics.worst({claim.name for claim in claims}, got, expected)
            return bool(claims) and all(claim.holds(worst[claim.name][0]) for claim in claims)

        self.empty = {name for name in self.empty if would_pass(name, np.zeros_like)}
        # A handful of elementwise values may all happen to be near zero, which proves nothing.
        if stated and (not self.contract.op.pointwise or truth.case.work >= 16):
            names = [
                k for k, v in truth.expected.items() if self.contract.dtypes[k].is_float and v.any()
            ]
            if any(would_pass(name, lambda expected: expected * 1.01) for name in names):
                self.lenient.append(truth.case)


def _plainest(observation: Observation, shares: Array, place: int) -> int:
    """Among infinitely wrong elements, the one whose inputs are nearest to 1 in size."""
    if shares[place] < math.inf or not observation.aligned:
        return place
    places = np.flatnonzero(shares == math.inf)
    sizes = [
        np.abs(array.ravel()[places]).astype(np.float64) for array in observation.aligned.values()
    ]
    with np.errstate(all="ignore"):
        return int(places[np.sum([np.maximum(size, 1 / size) for size in sizes], axis=0).argmin()])
