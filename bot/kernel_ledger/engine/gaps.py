"""A worker's task: which of some cases can a kernel not launch, and which tensors go unguarded?"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from kernel_ledger.backends.base import Context, UnlaunchableError
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.fills import CALM
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ledger.records import Trace
from kernel_ledger.ledger.verdict import Measurement

# Of the time limit. A case that may run late counts as launched only if it is far from doing so.
_QUICK = 1 / 32


def find_gaps(labels: Sequence[str], job: Job, context: Context, clock: Clock) -> Measurement:
    contract, reference = job.contract, Reference(job.root, job.contract, clock)
    cases, maker = Cases(contract), InputMaker(contract, reference.generate)

    def launches(label: str) -> bool:
        try:
            case = Case.parse(label, contract)
        except CheckError:  # it has a parameter that this contract lacks
            return False
        if not cases.fitter.admits(case.values):
            return False
        if any(stop.label == label for stop in job.stops):
            return False
        clock.progress(label)
        given, _ = reference.encode(maker.make(case), case.values)
        owner = job.owner(label)
        spent = job.options.seconds * (1 - _QUICK) if owner and owner.may_run_late else 0
        try:
            with clock.apart(spent), kernel.bind(case, given) as bound:
                bound.launch(CALM)
        except UnlaunchableError:
            return False
        return True

    with closing(LoadedKernel(job.root, contract, context, clock)) as kernel:
        launches(min(cases.stated, key=lambda case: case.work).label)  # to learn of its bands
        left_out = tuple(label for label in labels if not launches(label))
    trace = Trace(
        kernel=contract.name,
        device=context.device.slug,
        revision=job.revision,
        left_out=left_out,
        unguarded=tuple(sorted(kernel.unguarded)),
    )
    return Measurement(traces=(trace,))
