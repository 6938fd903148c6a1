"""Climbing to each large case, and finding where a kernel first goes wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.large import Goal, LargeShapes
from kernel_ledger.claims.large import MARK, Large
from kernel_ledger.claims.large.budget import OverBudgetError
from kernel_ledger.claims.large.huge import past_the_index_limit, replay_huge
from kernel_ledger.claims.large.huge_shapes import VARIANT
from kernel_ledger.claims.large.trying import PATIENCE, Outcome, try_case
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseRunner, KnownStop
from kernel_ledger.engine.tally import Tally

# A goal's first axis is tried at these fractions first. They tell how the time grows.
_RUNGS = (512, 64, 8)
_TELLING = 1 / 64  # of what a case may take. A shorter time is mostly noise.
_SHARE_OF_THE_WORK = 0.3


class LargeJudge(Judge[Large]):
    def __init__(self, claims: Sequence[Large], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._advice: str | None = None

    def start(self) -> float:
        return _SHARE_OF_THE_WORK

    def finish(self) -> None:
        self._tally.figure = 0.0  # It holds, where `requires` admits nothing large.
        if self._is_wrong_already():
            self.runner.not_tried.append("large sizes, since it is refused at ordinary ones")
            return
        shapes = LargeShapes(self.runner.cases)
        for goal in shapes.goals():
            if goal.shortfall:
                self.runner.not_tried.append(f"{goal.shortfall}, which is past the budget of work")
            if shapes.is_affordable(goal.case):
                self._climb(shapes, goal)
            if not self._tally.holds:
                return
        past_the_index_limit(self.runner, self._tally)

    def replay(self, case: Case) -> None:
        if VARIANT in case.variant:
            replay_huge(self.runner, self._tally, case)
            return
        try:
            outcome = try_case(self.runner, case)
        except OverBudgetError as error:
            raise self.contract.error(f"--case: at {case.shape}, {error}") from None
        if outcome is None:
            raise self.contract.error(f"--case: {case.shape} can't be launched here", "grid")
        outcome.add_to(self._tally)

    def evidence(self, tally: Tally) -> dict[str, object]:
        detail = "; ".join(filter(None, [tally.detail, self._advice])) or None
        return {"reference": self.runner.reference.description, "detail": detail, "pattern": None}

    def _is_wrong_already(self) -> bool:
        """Then a miss here would be the same fault again, with advice that does not fit."""
        tallies = (tally for judge in self.runner.judges for tally in judge.tallies.values())
        return any(
            one.case and one.case.family == UNIFORM and not one.case.variant
            for one in tallies
            if not one.holds and one.claim.name not in self.contract.waive
        )

    def _climb(self, shapes: LargeShapes, goal: Goal) -> None:
        length = goal.case.sizes[goal.axes[0]]
        rungs = (shapes.shortened(goal, length // part | 1) for part in _RUNGS if length > part)
        held: list[Outcome] = []
        for case in {one.label: one for one in (*filter(None, rungs), goal.case)}.values():
            if self._would_be_late(goal, held, case):
                self.runner.left_out.append(_marked(goal.case))
                return
            if (outcome := self._try(case)) is None:
                return
            if not self._tally.claim.holds(outcome.figure):
                self._narrow(shapes, goal, held[-1].case if held else None, outcome)
                return
            held.append(replace(outcome, observation=None))  # which may be a gigabyte
            outcome.add_to(self._tally)
            self._tally.observation = outcome = None

    def _would_be_late(self, goal: Goal, held: Sequence[Outcome], case: Case) -> bool:
        """By how the time has grown so far: at most quadratically to `case`, and linearly on."""
        most = self.runner.job.options.seconds * PATIENCE

        def is_late(last: Outcome) -> bool:
            here, there, end = map(goal.extent, (last.case, case, goal.case))
            power = 1.0
            if held[1:] and here > goal.extent(held[-2].case):
                growth = math.log(
                    last.seconds / held[-2].seconds, here / goal.extent(held[-2].case)
                )
                power = min(growth, 2)
            foreseen: float = (
                last.seconds * (there / here) ** power * (end / there) ** min(power, 1)
            )
            return last.seconds > most * _TELLING and foreseen > most

        if not held or not is_late(held[-1]):
            return False
        again = self._try(held[-1].case)  # The first launch may have had to compile.
        return again is None or is_late(again)

    def _try(self, case: Case) -> Outcome | None:
        """None if it can't be tried, and then it is listed."""
        runner, case = self.runner, _marked(case)
        try:
            return try_case(runner, case)
        except OverBudgetError as error:
            runner.not_tried.append(f"the large case {case.shape}, since {error}")
        except KnownStop as known:
            if not known.stop.late:
                return Outcome(case, math.inf, detail=known.stop.detail)
            runner.left_out.append(case)
        return None

    def _narrow(self, shapes: LargeShapes, goal: Goal, held: Case | None, miss: Outcome) -> None:
        """Go down by powers of two, where limits lie. Each crash costs a worker, so one is all."""
        size, tally = goal.axes[0], self._tally
        crashed = miss.case.label in (stop.label for stop in self.runner.job.stops)
        across = goal.extent(miss.case) // miss.case.sizes[size]
        power = 2 ** (goal.extent(miss.case) - 1).bit_length()
        while not crashed and (power := power // 2) >= across:
            case = shapes.shortened(goal, power // across)
            if not case or case.work >= miss.case.work:
                continue
            if (held and case.work <= held.work) or not (outcome := self._try(case)):
                break
            if tally.claim.holds(outcome.figure):
                held = case
                break
            tally.note(miss.case, held=False)
            miss, crashed = (
                outcome,
                any(s.label == outcome.case.label for s in self.runner.job.stops),
            )
        miss.add_to(tally)
        if held:
            self._advice = self._narrower(goal, held)

    def _narrower(self, goal: Goal, held: Case) -> str | None:
        """Nothing where the line would shut out a stated case, since size is then not the cause."""
        most, cases = goal.extent(held), self.runner.cases
        if any(goal.extent(case) > most for case in cases.stated):
            return None
        sizes = [size for size in self.contract.op.sizes if size in goal.axes]
        line = f"{' * '.join(sizes)} <= {most}"
        if old := self.contract.requires:
            loose = " or " in str(old) or " if " in str(old)
            line = f"({old}) and {line}" if loose else f"{old} and {line}"
        return f"if callers never pass such sizes, say so with `requires: {line}`"


def _marked(case: Case) -> Case:
    return replace(case, variant={MARK: "true"})
