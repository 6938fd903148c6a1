"""One claim's figures over many cases, and the story that they tell if it fails."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.claims.base import Claim
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.pattern import pattern
from kernel_ledger.ledger.records import Element, Evidence
from kernel_ledger.ops.model import Op


@dataclass(frozen=True)
class Observation:
    """One output of one launch, beside what it should have been."""

    case: Case
    output: str
    got: Array
    expected: Array
    inputs: Tensors
    op: Op
    refusal: str | None = None  # by the output's `valid`, which then is all that is wrong with it

    @property
    def aligned(self) -> dict[str, Array]:
        return {k: self.inputs[k] for k in self.op.aligned(self.output) if k in self.inputs}

    def element(self, place: int) -> Element:
        return Element(
            case=self.case.label,
            output=self.output,
            index=tuple(map(int, np.unravel_index(place, self.got.shape))),
            inputs={name: float(array.flat[place]) for name, array in self.aligned.items()},
            got=float(floats.widened(self.got.reshape(-1)[place : place + 1])[0]),
            expected=float(self.expected.flat[place]),
        )


@dataclass
class Tally:
    claim: Claim
    figure: float | None = None
    case: Case | None = None  # the worst
    element: Element | None = None
    detail: str | None = None
    observation: Observation | None = None  # the worst that is worth a plot
    outcomes: dict[str, tuple[Case, bool]] = field(default_factory=dict)  # whether each case held

    @property
    def holds(self) -> bool:
        return self.claim.holds(self.figure)

    def add(
        self,
        case: Case,
        figure: float,
        observation: Observation | None = None,
        place: int = 0,
        detail: str | None = None,
    ) -> None:
        """Of equally bad cases, the smallest is kept, since it is the easiest to think about."""
        self.note(case, self.claim.holds(figure))
        worse = self.figure is None or figure > self.figure
        simpler = (
            self.case and figure == self.figure and not self.holds and case.work < self.case.work
        )
        if worse or simpler:
            refusal = observation.refusal if observation else None
            self.figure, self.case = figure, case
            self.detail = "; ".join(dict.fromkeys(filter(None, [refusal, detail]))) or None
            self.element = observation.element(place) if observation and not refusal else None
            if not (case.point and self.observation):
                self.observation = observation

    def note(self, case: Case, held: bool) -> None:
        """Count a case for the story, but not for the figure."""
        label = case.label
        self.outcomes[label] = (case, held and self.outcomes.get(label, (case, True))[1])

    def evidence(self) -> Evidence:
        # A point is a repeat of what a sweep or the ledger found, so it is no case of its own.
        count = sum(not case.point for case, _ in self.outcomes.values()) or None
        if self.holds or self.case is None:
            return Evidence(
                cases=count, worst=self.element if self.figure else None, detail=self.detail
            )
        failed = [case for case, held in self.outcomes.values() if not held]
        alike = [
            (case.values, held)
            for case, held in self.outcomes.values()
            if case.family == self.case.family
        ]
        # Only the uniform family meets enough shapes for a pattern in them to be more than chance.
        sizes = list(self.case.sizes) if self.case.family == UNIFORM else []
        return Evidence(
            cases=count,
            worst=self.element,
            detail=self.detail,
            smallest=min(failed, key=lambda case: case.work).shape if failed else None,
            pattern=pattern(alike, sizes, list(self.case.params)),
        )
