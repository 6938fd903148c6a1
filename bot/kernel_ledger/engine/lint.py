"""All that can be found wrong with a contract without launching its kernel."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.definitions import check_functions
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.tree import Tree
from kernel_ledger.engine.job import Options, Progress
from kernel_ledger.engine.launching import check_scratch, dispatches, scratch_shapes
from kernel_ledger.engine.scheduling import measure
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import Finding
from kernel_ledger.ledger.verdict import NO_CONTRACTS, Measurement


def lint(
    root: Path,
    plan: Plan,
    kernels: Sequence[str],
    progress: Progress,
    *,
    compile: bool,
    unrelated: Sequence[Problem] = (),
) -> Measurement:
    """Its records are those of kernels that don't compile."""
    head = plan.head
    parts = {name: rehearse(head.contracts[name], head.tree) for name in kernels}
    problems = tuple(problem for problem in head.problems if problem not in unrelated)
    found = [
        Measurement(
            problems=problems if head.contracts or head.problems else (NO_CONTRACTS,),
            warnings=tuple(map(Finding.of, unrelated)),
        )
    ]
    found += parts.values()
    if compile:
        sound = [name for name, part in parts.items() if not part.problems]
        found.append(measure(root, plan, sound, Options(compile_only=True), progress))
    return Measurement.of(found)


def rehearse(contract: Contract, tree: Tree) -> Measurement:
    try:
        check_functions(contract, tree)
        InputMaker(contract)
        cases = Cases(contract)
        check_scratch(contract, cases.stated)
        for case in (*cases.stated, *cases.boundary):
            dispatches(contract, case)
            with suppress(UnlaunchableError):
                scratch_shapes(contract, case)
    except CheckError as error:
        return Measurement(problems=(error.problem,))
    ignores = f"the {contract.code.backend} back end ignores"
    unused = (Finding.at(contract, f"{ignores} `{key}`", key) for key in contract.unused)
    return Measurement(warnings=tuple(unused))
