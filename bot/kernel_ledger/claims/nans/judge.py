"""Putting one NaN in each float input, at one place after another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.base import Claim
from kernel_ledger.claims.memory import Memory
from kernel_ledger.claims.memory.ignored import IgnoredRegions
from kernel_ledger.claims.nans import CONTAIN, NONE, Nans, carriers
from kernel_ledger.claims.nans.demands import Miss, misses
from kernel_ledger.claims.nans.probing import Draw, Region, corners, small_cases
from kernel_ledger.claims.stress.advice import is_accurate
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.launching import NAN
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Tally

_PAST_TILES, _WHOLE_TILES = (67, 35, 33), (128, 16, 8)  # for the last axes, from the last on
_LONG_ROW, _LONGEST_ROW = 2101, 2**16
_LAUNCHES = 40  # shared out among cases and inputs, but each pair gets one


class NansJudge(Judge[Nans]):
    def __init__(self, claims: Sequence[Nans], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._level = claims[0].level
        self._bound = StressBound(runner)
        self._levels: set[str] = set()  # that the misses leave standing
        # Such code was not written for NaN, and a packed block may have no way to hold just one.
        self._unjudged = [
            name for name, one in self.contract.op.outputs.items() if one.valid or one.decode
        ]

    def finish(self) -> None:
        self._tally.figure = 0.0
        cases, names = small_cases(self.runner.cases, self._shapes()), carriers(self.contract)
        each = math.ceil(_LAUNCHES / len(cases) / len(names))
        objections: dict[str, list[str | None]] = {name: [] for name in names}
        for turn, case in enumerate(cases):
            draw = Draw(self.runner, case)
            for name in names:
                places = list(_places(draw.inputs[name].shape))
                # Where a case can't afford them all, the next goes on from there.
                turns = itertools.islice(itertools.cycle(places), turn * each, None)
                for place in itertools.islice(turns, min(each, len(places))):
                    objections[name].append(self._try(draw, Region.at(name, place)))
        for name, reasons in objections.items():
            if all(reasons):
                self.runner.not_tried.append(f"NaN in {name}: {reasons[0]}")
        for name in self._unjudged:
            self.runner.not_tried.append(f"NaN's effect on {name}: it has `valid` or `decode`")

    def replay(self, case: Case) -> None:
        element = Region.parse(case.variant["nan"], self.contract, case, carriers(self.contract))
        if reason := self._try(Draw(self.runner, case), element):
            raise self.contract.error(f"--case: NaN in {element} can't be tried: {reason}", "nans")

    def evidence(self, tally: Tally) -> dict[str, object]:
        if tally.holds:
            return {}
        level = CONTAIN if self._levels == {CONTAIN} and tally.figure == 1 else NONE
        remedy = f"if its callers expect no more, say `nans: {level}`"
        return {
            "reference": self.runner.reference.description,
            "detail": f"{tally.detail}; {remedy}",
        }

    def _shapes(self) -> Iterator[dict[str, int]]:
        """A kernel may have a path of its own for short, aligned and long rows."""
        op, stated = self.contract.op, self.contract.cases
        small = {size: int(op.small[size]) for size in op.sizes}
        yield small
        for tiles in (_PAST_TILES, _WHOLE_TILES):
            yield small | dict(zip(reversed(op.sizes), tiles, strict=False))
        for row in (op.reduced or op.sizes[-1:])[:1]:
            yield dict.fromkeys(small, 1) | {row: 2}
            longest = min(max(int(case[row]) for case in stated), _LONGEST_ROW)
            for length in {_LONG_ROW, max(_LONG_ROW, longest)}:
                yield {size: min(other, 2) for size, other in small.items()} | {row: length}

    def _try(self, draw: Draw, element: Region) -> str | None:
        """The reason, if it can't be tried."""
        if not (answer := draw.ask(element, math.nan)):
            return "the contract's own code raises or warns on it"
        if not np.isnan(answer[0][element.slices]).all():
            return "its encoding can't hold one"
        if not (result := self._launch(draw, element)):
            return "the device can't launch those shapes"
        found = list(self._misses(draw, element, result))
        if found and not self._is_another_fault(draw, element):
            miss = min(found, key=lambda miss: miss.holds_at != NONE)
            self._levels.add(miss.holds_at)
            detail = f"with NaN in {element}, {miss.detail}"
            self._tally.add(result.case, 1.0, miss.observation, miss.place, detail)
        else:
            self._tally.add(result.case, 0.0)
        return None

    def _launch(self, draw: Draw, element: Region) -> CaseResult | None:
        """Outputs are filled with a NaN first, which must not pass for one that was written."""
        variant = {"nan": element.label}
        result = draw.launch(element, math.nan, variant)
        if result and any(_holds_the_fill(output) for output in result.runs[0].values()):
            return draw.launch(element, math.nan, variant, every_fill=True)
        return result

    def _misses(self, draw: Draw, element: Region, result: CaseResult) -> Iterator[Miss]:
        if result.memory.fault and self._holds(Memory):
            yield Miss(result.memory.fault, NONE)
        for one, shares in self._bound.shares(result, 1):
            if one.output not in self._unjudged:
                yield from misses(self._level, draw, element, one, shares > 1)

    def _is_another_fault(self, draw: Draw, element: Region) -> bool:
        """One fault fails one claim: reading what is ignored, or being wrong with no NaN at all."""
        if not self._holds(Memory) and IgnoredRegions(draw).is_ignored(element):
            return True
        if not draw.result or all(s.max() <= 1 for _, s in self._bound.shares(draw.result, 1)):
            return False
        if is_accurate(self.runner):
            self.runner.run(Planned(draw.case, "boundary"))
        return not is_accurate(self.runner)

    def _holds(self, kind: type[Claim]) -> bool:
        """So far. A replay has measured no other claim."""
        tallies = (tally for judge in self.runner.judges for tally in judge.tallies.values())
        return all(t.holds or not t.case for t in tallies if isinstance(t.claim, kind))


def _holds_the_fill(output: Array) -> bool:
    fill = int.from_bytes(bytes([NAN]) * output.itemsize)
    return output.dtype.kind not in "iub" and bool((floats.bits(output) == fill).any())


def _places(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The corners, a second lane, and both sides of the edges of small and large tiles."""
    edges = (
        tuple(max((length - 1) // tile * tile - before, 0) or length // 2 for length in shape)
        for tile, before in ((32, 1), (32, 0), (4, 1), (1024, 0), (256, 1))
    )
    second = tuple(min(1, length - 1) for length in shape)
    yield from dict.fromkeys([*corners(shape), second, *edges])
