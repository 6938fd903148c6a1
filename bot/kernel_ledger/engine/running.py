"""Running one case: its inputs, its launches and its reference, all shown to every judge."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kernel_ledger.backends.base import Context, UnlaunchableError
from kernel_ledger.backends.loop_cap import LoopCapError
from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.inputs import InputMaker, Tensors
from kernel_ledger.cases.shapes import Cases, Planned
from kernel_ledger.claims.base import Claim
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine import fills, outputs
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.judge import Judge, judge_of
from kernel_ledger.engine.launching import NAN, ZERO, BoundCase, Fill, LoadedKernel
from kernel_ledger.engine.long_loops import LongLoops
from kernel_ledger.engine.reference import Reference
from kernel_ledger.engine.tally import Observation
from kernel_ledger.engine.ties import Ties
from kernel_ledger.ledger.verdict import Stop

_SMALL_WORK = 2**14  # up to which a case is worth a third launch


@dataclass(frozen=True)
class CaseResult:
    """What a kernel gave for one case, and every right answer."""

    planned: Planned
    reference: Reference
    seen: Tensors  # the inputs, as the reference sees them
    runs: Sequence[Tensors]  # the outputs of each launch
    memory: fills.MemoryCheck

    @property
    def case(self) -> Case:
        return self.planned.case

    @cached_property
    def expected(self) -> Tensors:
        return self.reference.expected(self.seen, self.case.values)

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.reference, self.seen, self.case.values, self.expected)

    @cached_property
    def differing(self) -> list[Tensors]:
        """The runs that gave other bytes than the first."""
        return [run for run in self.runs[1:] if not fills.same_bytes(self.runs[0], run)]

    def observations(self) -> Iterator[Observation]:
        """Each output of each distinct run, beside the right answer that it is nearest to."""
        contract = self.reference.contract
        answers = self.reference.others(self.seen, self.case.values, self.expected)
        for run in (self.runs[0], *self.differing):
            right = self.ties.nearest(run)
            for name, got in run.items():
                if contract.op.outputs[name].valid:
                    words = outputs.refusal(self.reference, name, self.seen, run, self.case.values)
                    yield replace(self.observe(name, got, floats.widened(got)), refusal=words)
                    continue
                others = [one[name].ravel() for one in answers]
                metrics = ErrorMetrics.of(contract, name)
                expected = metrics.nearest(got.ravel(), right[name].ravel(), others)
                yield self.observe(name, got, expected.reshape(got.shape))

    def observe(self, output: str, got: Array, expected: Array) -> Observation:
        return Observation(self.case, output, got, expected, self.seen, self.reference.op)


class KnownStop(Exception):
    """An earlier worker was lost on this case, so it is not launched again."""

    def __init__(self, case: Case, stop: Stop) -> None:
        self.case, self.stop = case, stop


class CaseRunner:
    def __init__(
        self, job: Job, kernel: LoadedKernel, connect: Callable[[Contract], Context]
    ) -> None:
        """`connect` gives a device for a kernel that this one is compared with."""
        self.job = job
        self.kernel = kernel
        self.connect = connect
        self.contract, self.clock = kernel.contract, kernel.clock
        self.reference = kernel.reference
        self.maker = InputMaker(self.contract, self.reference.generate)
        self.cases = Cases(self.contract, job.options.seed)

        self.left_out: list[Case] = []  # since the device can't launch them
        self.cut_short: list[Case] = []  # those of them that met its loop cap
        self.not_tried = [*self.contract.layouts.untried]  # all else left out, each with its reason
        self.steady = True  # whether every case gave the same bytes each time
        self.others: list[LoadedKernel] = []  # that a judge has loaded
        self._stress_fill = Fill(ZERO, NAN)

        kinds: dict[type[Claim], list[Claim]] = {}
        for claim in (claim for claim in self.contract.claims if claim.needs_device):
            kinds.setdefault(type(claim), []).append(claim)
        self.judges: list[Judge[Claim]] = [judge_of(k)(some, self) for k, some in kinds.items()]

    def run(self, planned: Planned) -> None:
        """Show a case to every judge."""
        wanted = max(judge.runs_wanted(planned) for judge in self.judges)
        if result := self.attempt(planned, runs=wanted):
            if result.memory.fill == fills.CALM:
                self._stress_fill = fills.CALM  # or stress would only find the same fault again
            self.steady &= not result.differing
            for judge in self.judges:
                judge.observe(result)

    def attempt(
        self,
        planned: Planned,
        inputs: Tensors | None = None,
        runs: int = 1,
        seen: Tensors | None = None,
    ) -> CaseResult | None:
        """Launch a case, on its own inputs or on those given. A hard case is launched once.

        A stated case must be launchable. Any other is left out if it isn't.
        A caller that has worked out what is `seen` may spare a second copy.
        """
        case = planned.case
        self.announce(case)
        special = inputs is not None or case.family != UNIFORM or bool(case.point)
        inputs = self.maker.make(case) if inputs is None else inputs
        given: Tensors
        if seen is None:
            given, seen = self.reference.encode(inputs, case.values)
        else:
            given = self.reference.given(inputs, case.values)
        try:
            with self.kernel.bind(case, given) as bound:
                found = fills.check(bound, self._fills(planned))
                launches = _repeated(bound, found, runs)
        except UnlaunchableError as error:
            if isinstance(error, LoopCapError):
                loops = LongLoops(self.cases, self._ends, error.lowered)
                if planned.origin == "stated":
                    raise loops.stated(case) from None
                loops.check(case, special)
                self.cut_short.append(case)
            if planned.origin == "stated":
                message = f"{case.shape} can't be launched here: {error}"
                raise self.contract.error(
                    f"{message}; change `cases` or `requires`", "grid"
                ) from None
            self.left_out.append(case)
            return None
        return CaseResult(planned, self.reference, seen, launches, found)

    def announce(self, case: Case) -> None:
        """Call it before a case is launched, so that a crash or a hang is laid at that case."""
        for stop in self.job.stops:
            if stop.label == case.label:
                raise KnownStop(case, stop)
        self.clock.progress(case.label)

    def _ends(self, case: Case) -> bool:
        """Whether its loops stay under the device's cap. It is not judged."""
        given, _ = self.reference.encode(self.maker.make(case), case.values)
        try:
            with self.kernel.bind(case, given) as bound:
                bound.launch(fills.CALM)
        except UnlaunchableError as error:
            return not isinstance(error, LoopCapError)
        return True

    def _fills(self, planned: Planned) -> Sequence[Fill]:
        if planned.stress:
            return [self._stress_fill]
        return fills.FILLS if planned.case.work <= _SMALL_WORK else fills.FILLS[:2]


def _repeated(bound: BoundCase, found: fills.MemoryCheck, wanted: int) -> list[Tensors]:
    runs = list(found.outputs)
    while len(runs) < wanted:
        run = bound.launch(found.fill).outputs if found.fault else bound.repeat(found.fill)
        runs.append(runs[0] if fills.same_bytes(runs[0], run) else run)
    return runs
