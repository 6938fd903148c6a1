"""All that can be found wrong with a contract without launching its kernel."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.job import Options, Progress
from kernel_ledger.engine.launching import dispatches, scratch_shapes
from kernel_ledger.engine.scheduling import measure
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import Finding
from kernel_ledger.ledger.verdict import NO_CONTRACTS, Measurement


def lint(
    root: Path, plan: Plan, kernels: Sequence[str], progress: Progress, *, compile: bool
) -> Measurement:
    """Its records are those of kernels that don't compile."""
    head = plan.head
    parts = {name: rehearse(head.contracts[name]) for name in kernels}
    found = [
        Measurement(problems=head.problems if head.contracts or head.problems else (NO_CONTRACTS,))
    ]
    found += parts.values()
    if compile:
        sound = [name for name, part in parts.items() if not part.problems]
        found.append(measure(root, plan, sound, Options(compile_only=True), progress))
    return Measurement.of(found)


def rehearse(contract: Contract) -> Measurement:
    try:
        InputMaker(contract)
        cases = Cases(contract)
        for case in (*cases.stated, *cases.boundary):
            dispatches(contract, case)
            scratch_shapes(contract, case)
    except CheckError as error:
        return Measurement(problems=(error.problem,))
    ignores = f"the {contract.code.backend} back end ignores"
    unused = (Finding.at(contract, f"{ignores} `{key}`", key) for key in contract.unused)
    return Measurement(warnings=tuple(unused))
