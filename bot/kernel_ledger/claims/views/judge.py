"""Launching views, and blaming a miss on the layout only if dense tensors don't share it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernel_ledger.backends.base import RaisedError
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.layouts import View, packed_arrays, place
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.base import Claim
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.claims.views import Views
from kernel_ledger.claims.views.choosing import Chooser
from kernel_ledger.contracts.layouts import BROADCAST, DENSE, LAYOUTS
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.words import number
from kernel_ledger.engine.judge import Judge, judge_of
from kernel_ledger.engine.outputs import blanks
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally

_SHARE = 0.2  # of the ordinary cases' work
_MOST_WORDS = 160  # characters of what a kernel raised


@dataclass(frozen=True)
class _Miss:
    kind: str  # what a dense launch must miss too, for the layout to be blameless
    words: str
    observation: Observation | None = None
    place: int = 0


class ViewsJudge(Judge[Views]):
    def __init__(self, claims: Sequence[Views], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._chooser = Chooser(runner.cases, self._packed)
        self._bound = StressBound(runner)
        self._arrays: dict[str, Tensors] = {}  # the packed ones, by a dense case's label
        self._declined: dict[str, str] = {}  # what was raised, by a case's label
        self._views: dict[str, View] = {}  # of all cases that were tried, by label
        self._whole = False  # whether every view was tried

        # A claim that rests on another kernel can't be held here, so the stress bound stands in.
        self._bounding: dict[type[Claim], list[Claim]] = {}
        self._unclaimed = set(self.contract.op.outputs)
        for claim in self.contract.claims:
            if not claim.others and (outputs := set(claim.bounded({}))):
                self._bounding.setdefault(type(claim), []).append(claim)
                self._unclaimed -= outputs

    def start(self) -> float:
        return _SHARE

    def finish(self) -> None:
        runner, tally = self.runner, self._tally
        ordinary = [*runner.cases.stated, *runner.cases.boundary]
        for case in self._chooser.chosen([c for c in ordinary if c not in runner.left_out]):
            self._try(case)
        self._whole, tally.figure = True, tally.figure or 0.0
        runner.not_tried += self._left_out()
        if first := next((case for case, held in tally.outcomes.values() if not held), None):
            any(not self._try(case) for case in self._chooser.shrunk(first))

    def replay(self, case: Case) -> None:
        View.of(case, self.contract)
        if not self._chooser.exists(case):
            message = f"--case: this view of {case.shape} is not one that it takes"
            raise self.contract.error(message, "requires")
        self._try(case)
        self.runner.not_tried += self._declines()

    def evidence(self, tally: Tally) -> dict[str, object]:
        notes: dict[str, object] = {"notes": tuple(self._declines()) or None}
        if tally.holds or not tally.case:
            return notes
        view = View.of(tally.case, self.contract)
        placements = place(self.contract, tally.case, self._packed(tally.case))
        where = (f"{k} is {' and '.join(v)} ({placements[k]})" for k, v in view.layouts.items())
        failed = self._failed() if self._whole else {}
        return notes | {
            "detail": f"where {', '.join(where)}: {tally.detail}\n{self._advice(failed)}",
            "pattern": f"with {_listed(failed)}" if failed else None,
        }

    def _try(self, case: Case) -> bool:
        """False if the view is missed."""
        view = self._views[case.label] = View.of(case, self.contract)
        repeats = any(BROADCAST in layouts for layouts in view.layouts.values())
        inputs = self._inputs(case)
        result = self._launch(case, inputs)
        if result is None or (repeats and not _has_an_answer(result)):
            return True
        misses, dense = list(self._misses(result, repeats)), replace(case, variant={})
        if misses and self.runner.cases.fitter.admits(dense.values):
            twin = self.runner.attempt(Planned(dense, "boundary"), inputs)
            shared = {miss.kind for miss in self._misses(twin, repeats)} if twin else set()
            misses = [miss for miss in misses if miss.kind not in shared]
        shown = next((miss for miss in misses if miss.observation), None)
        one = shown.observation if shown else next(result.observations(), None)
        words = misses[0].words if misses else None
        self._tally.add(case, bool(misses), one, shown.place if shown else 0, words)
        if misses and not shown and self._tally.case is case:
            self._tally.element = None  # no element is wrong
        return not misses

    def _launch(self, case: Case, inputs: Tensors) -> CaseResult | None:
        runner = self.runner
        try:
            return runner.attempt(Planned(case, "boundary"), inputs)
        except RaisedError as error:
            # Only a function can decline. And torch raises too where a kernel has hit bad memory.
            if all(step.grid for step in self.contract.steps) or not self._still_runs():
                runner.announce(case)
                raise
            self._declined[case.label] = str(error).partition("\n")[0][:_MOST_WORDS]
            return None

    def _still_runs(self) -> bool:
        try:
            if not self.runner.kernel.on_a_cpu:
                cases = (*self.runner.cases.stated, *self.runner.cases.boundary)
                self.runner.attempt(Planned(min(cases, key=lambda case: case.work), "boundary"))
        except RaisedError:
            return False
        return True

    def _inputs(self, case: Case) -> Tensors:
        inputs = dict(self.runner.maker.make(case))
        for name, one in place(self.contract, case, self._packed(case)).items():
            if name in inputs and 0 in one.strides:
                first = tuple(slice(None if stride else 1) for stride in one.strides)
                inputs[name] = np.broadcast_to(inputs[name][first], one.shape).copy()
        return inputs

    def _packed(self, case: Case) -> Tensors:
        dense = replace(case, variant={})
        if dense.label not in self._arrays:
            reference = self.runner.reference
            given, _ = reference.encode(self.runner.maker.make(dense), dense.values)
            given |= blanks(reference, dense.values)
            self._arrays[dense.label] = packed_arrays(self.contract, given)
        return self._arrays[dense.label]

    def _misses(self, result: CaseResult, repeats: bool) -> Iterator[_Miss]:
        if fault := result.memory.fault:
            one, index = None, 0
            if result.memory.element:
                name, index, value = result.memory.element
                expected = result.expected[name]
                one = result.observe(name, np.broadcast_to(value, expected.shape), expected)
            yield _Miss("memory", fault, one, index)
        claimed = list(self._claims_missed(result))
        if not (self._unclaimed or (claimed and repeats)):
            yield from claimed
            return
        beyond = {}
        for one, shares in self._bound.shares(result, 1.0):
            if shares.max() > 1:
                words = f"its error is {number(float(shares.max()))} times the stress bound"
                words = one.refusal or words
                beyond[one.output] = _Miss(one.output, words, one, int(shares.argmax()))
        yield from (miss for name, miss in beyond.items() if name in self._unclaimed)
        # A row of one value is a hard input, for which the numeric claims were not made.
        for miss in claimed:
            compared = miss.observation and miss.observation.output
            if not (repeats and compared) or compared in beyond:
                yield miss

    def _claims_missed(self, result: CaseResult) -> Iterator[_Miss]:
        """By judges of their own, so that a view moves no other claim's figure."""
        for kind, claims in self._bounding.items():
            judge = judge_of(kind)(claims, self.runner)
            judge.observe(result)
            for claim, tally in judge.tallies.items():
                if tally.case and not tally.holds:
                    bound = f"{number(tally.figure)}, and the claim is ≤ {number(claim.bound, 6)}"
                    one, index = tally.observation, 0
                    if one and tally.element and one.got.ndim:
                        index = int(np.ravel_multi_index(tally.element.index, one.got.shape))
                    yield _Miss(
                        claim.label, tally.detail or f"{claim.label} is {bound}", one, index
                    )

    def _failed(self) -> dict[str, list[str]]:
        outcomes = self._tally.outcomes.items()
        return _blamed([self._views[label] for label, (_, held) in outcomes if not held])

    def _advice(self, failed: dict[str, list[str]]) -> str:
        advice = "If callers pass no such views, say so with `layouts: [dense]`"
        lost = {layout for layouts in failed.values() for layout in layouts}
        free = self.contract.layouts.tensors.values()
        kept = [k for k in LAYOUTS if k not in lost and any(k in one.layouts for one in free)]
        if failed and kept:
            advice += f", or keep what holds with `layouts: [{', '.join([DENSE, *kept])}]`"
        return f"{advice}; `requires` can ask for aligned or equal strides and offsets"

    def _declines(self) -> list[str]:
        if not self._declined:
            return []
        views = _listed(_blamed([self._views[label] for label in self._declined]))
        return [f"views that it declined, {views}: {next(iter(self._declined.values()))}"]

    def _left_out(self) -> list[str]:
        tried = {
            (name, layout)
            for view in self._views.values()
            for name, layouts in view.layouts.items()
            for layout in layouts
        }
        missing = {
            name: layouts
            for name, one in self.contract.layouts.tensors.items()
            if (layouts := [layout for layout in one.layouts if (name, layout) not in tried])
        }
        why = "`requires` admits" if self.contract.layouts.requires else "packing allows"
        return [
            *self._declines(),
            *([f"views of which {why} none: {_listed(missing)}"] if missing else []),
        ]


def _has_an_answer(result: CaseResult) -> bool:
    """Repeated rows make a matrix singular, for one, and the reference may then raise."""
    try:
        return bool(result.expected)
    except CheckError:
        return False


def _blamed(views: Sequence[View]) -> dict[str, list[str]]:
    """Each tensor's layouts in these views, but for views that hold a simpler one among them."""
    found: list[set[tuple[str, str]]] = []
    for view in sorted(views, key=lambda one: sum(map(len, one.layouts.values()))):
        pairs = {(name, layout) for name, some in view.layouts.items() for layout in some}
        if not any(simpler <= pairs for simpler in found):
            found.append(pairs)
    every = set().union(*found)
    names = dict.fromkeys(name for view in views for name in view.layouts)
    blamed = {name: [k for k in LAYOUTS if (name, k) in every] for name in names}
    return {name: layouts for name, layouts in blamed.items() if layouts}


def _listed(layouts: dict[str, list[str]]) -> str:
    return "; ".join(f"{name} {' or '.join(some)}" for name, some in layouts.items())
