"""Launching one large case, and judging it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernel_ledger.backends.base import RaisedError
from kernel_ledger.cases import costs
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.large.blocks import Blocks
from kernel_ledger.claims.large.budget import (
    PAST_A_LAUNCH_LIMIT,
    OverBudgetError,
    is_out_of_memory,
    within_budget,
)
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally

PATIENCE = 1 / 8  # of the time limit: what one large case may take, for its reference or its launch

# With so many terms, the stress bound's δ nears 1, and would let anything finite pass. No order of
# summing is off by half, which is 16 times the bound's plain part.
_TOO_MANY_TERMS, _GROSS = 2**22, 16

_LAUNCH_LIMIT = re.compile(f"{PAST_A_LAUNCH_LIMIT}|OutOfResources")


@dataclass(frozen=True)
class Outcome:
    case: Case
    figure: float
    observation: Observation | None = None
    place: int = 0
    detail: str | None = None
    shift: tuple[int, int] | None = None  # of a block: along which axis it starts where
    seconds: float = 0.0  # that the launch took

    def add_to(self, tally: Tally) -> None:
        tally.add(self.case, self.figure, self.observation, self.place, self.detail)
        if tally.case is self.case and tally.element and self.shift:
            (axis, start), index = self.shift, list(tally.element.index)
            index[axis] += start
            tally.element = tally.element.model_copy(update={"index": tuple(index)})


def try_case(runner: CaseRunner, case: Case) -> Outcome | None:
    """None if the device can't launch it. Raises `OverBudgetError` for the reference."""
    runner.announce(case)
    reference, seconds = runner.reference, runner.job.options.seconds * PATIENCE
    # The reference goes first: where it is quadratic, a plain kernel may be too, and has no limit.
    with within_budget(seconds):
        blocks = Blocks.of(runner, case)
        judged = blocks.block if blocks else case
        inputs = runner.maker.make(judged)
        _, seen = reference.encode(inputs, judged.values)
        expected = reference.expected(seen, judged.values)
    if blocks:
        inputs = blocks.repeated(inputs)

    try:
        with runner.clock.apart():
            launched = runner.attempt(Planned(case, "family", stress=True), inputs, seen=seen)
            took = runner.clock.kernel_spent
    except RaisedError as error:
        if is_out_of_memory(str(error)) or _LAUNCH_LIMIT.search(str(error)):
            runner.left_out.append(case)
            return None
        return Outcome(case, math.inf, detail=f"it raises {error}")
    except CheckError as error:  # such as a size that its argument's type can't hold
        if error.problem.fault != "contract":
            raise
        return Outcome(case, math.inf, detail=str(error))
    if launched is None:
        return None
    if launched.memory.fault:
        return Outcome(case, math.inf, detail=launched.memory.fault)

    del inputs
    (outputs,) = launched.runs
    planned = replace(launched.planned, case=judged)
    result = replace(launched, planned=planned)
    del launched

    def outcomes() -> Iterator[Outcome]:
        bound = StressBound(runner)
        for start, part in blocks.distinct(outputs) if blocks else [(0, outputs)]:
            one = replace(result, runs=[part])
            vars(one)["expected"] = expected
            for observation, figure, place in _shares(bound, one, seconds):
                shift = (blocks.axes[observation.output], start) if blocks else None
                yield Outcome(
                    case, figure, replace(observation, case=case), place, None, shift, took
                )
                if figure > 1:
                    return

    return max(outcomes(), key=lambda outcome: outcome.figure)


def _shares(
    bound: StressBound, result: CaseResult, seconds: float
) -> list[tuple[Observation, float, int]]:
    """Each output's largest share of the bound, and its place. The conditioning comes last."""

    def worst(beyond: float) -> list[tuple[Observation, float, int]]:
        found = ((one, shares, np.argmax(shares)) for one, shares in bound.shares(result, beyond))
        return [(one, float(shares[place]), int(place)) for one, shares, place in found]

    with within_budget(4 * seconds):
        plain = worst(math.inf)
    if not 1 < max(figure for _, figure, _ in plain) < math.inf:
        return plain
    if costs.terms(bound.contract.op, result.case) < _TOO_MANY_TERMS:
        try:
            with within_budget(seconds):
                return worst(1)
        except OverBudgetError:
            pass
    floats = {name for name, dtype in bound.contract.dtypes.items() if dtype.is_float}
    return [(one, x / _GROSS if one.output in floats else x, place) for one, x, place in plain]
