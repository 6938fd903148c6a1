"""Two kernels side by side, for the claims that hold one against another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

from kernel_ledger.backends.base import KernelError, UnlaunchableError
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker, Tensors
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.claims.comparing import Comparing
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.launching import NAN, ZERO, BoundCase, Fill, LoadedKernel
from kernel_ledger.engine.running import CaseRunner

FILL = Fill(ZERO, NAN)

_Claim = TypeVar("_Claim", bound=Comparing)


def pairs(
    runner: CaseRunner, claims: Sequence[_Claim], compare: Callable[[Pair, _Claim], None]
) -> None:
    """Load each kernel that some claims name, and `compare` for each of them."""
    job = runner.job
    for other in job.others:
        if not (own := [claim for claim in claims if claim.other == other.name]):
            continue
        try:
            with closing(
                LoadedKernel(job.root, other, runner.connect(other), runner.clock)
            ) as kernel:
                runner.others.append(kernel)
                pair = Pair((runner.kernel, kernel), job.options.seed)
                for claim in own:
                    compare(pair, claim)
        except (KernelError, UnlaunchableError, CheckError, ValueError) as error:
            # This kernel has run all its own cases by now, so the fault is hardly its own.
            fault = error.problem.fault if isinstance(error, CheckError) else "contract"
            message = f"it can't be compared with {other.name}: {error}"
            raise runner.contract.error(message, own[0].name, fault) from None


class Pair:
    """Two kernels, given the same inputs: the first one's, in values that both dtypes hold."""

    def __init__(self, kernels: tuple[LoadedKernel, LoadedKernel], seed: int) -> None:
        self.kernels = kernels
        self.references = [kernel.reference for kernel in kernels]
        self.contract, self.other = (kernel.contract for kernel in kernels)
        self.makers = [InputMaker(one.contract, one.generate) for one in self.references]
        self.cases = Cases(self.contract, seed, [self.other])

    @contextmanager
    def bind(self, case: Case) -> Iterator[tuple[Tensors, tuple[BoundCase, BoundCase]]]:
        """The inputs as a reference sees them, and the case on each kernel's device."""
        seen, given = self._inputs(case)
        first, second = self.kernels
        with (
            first.bind(case, given[0]) as ours,
            second.bind(self._theirs(case), given[1]) as theirs,
        ):
            yield seen, (ours, theirs)

    def shared(self, cases: Iterable[Case]) -> Iterable[Case]:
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


def _can_take(contract: Contract, name: str, case: Case) -> bool:
    told = name in contract.op.carried(contract.inputs) and len(contract.params[name]) > 1
    told |= any(name in step.names for step in contract.steps)
    tried = [value(case.sizes) for value in contract.params.get(name, ())]
    return told or not tried or case.params[name] == tried[0]
