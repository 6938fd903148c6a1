"""Keeping the faults that guard bands and poison show, and poisoning what the reference ignores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.claims.memory import Memory
from kernel_ledger.claims.memory.ignored import IgnoredRegions, poisons, roomy_cases
from kernel_ledger.claims.nans.probing import Draw, Region
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.core.words import number
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Tally


class MemoryJudge(Judge[Memory]):
    def __init__(self, claims: Sequence[Memory], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._bound = StressBound(runner)

    def observe(self, result: CaseResult) -> None:
        found, one, place, fault = result.memory, None, 0, result.memory.fault
        if found.element:
            name, place, value = found.element
            expected = result.expected[name]
            one = result.observe(name, np.broadcast_to(value, expected.shape), expected)
            if fault and "never writes" in fault and expected.flat[place] == 0:
                fault += "; if callers clear it, say so with `zeroed`"
        # A hard case runs over one fill only, so it can show a fault but not the lack of one.
        if fault or not result.planned.stress:
            self._tally.add(result.case, bool(fault), one, place, fault)

    def finish(self) -> None:
        """The cases come smallest first, so the first fault is the one to report."""
        if self.contract.version < 2:
            return
        for case in roomy_cases(self.runner):
            draw = Draw(self.runner, case)
            if draw.expected and (names := ", ".join(sorted(self.runner.reference.unanswered))):
                why = f"no reference says what {names} depends on"
                self.runner.not_tried.append(f"poison in the elements that it ignores: {why}")
                return
            for region in IgnoredRegions(draw):
                for poison in poisons(self.contract.dtypes[region.name]):
                    if not self._tally.holds:
                        return
                    self._poison(draw, region, poison)

    def replay(self, case: Case) -> None:
        contract, (label, _, poison) = self.contract, case.variant["ignored"].rpartition(":")
        names = [name for name in self.runner.maker.sources if contract.dtypes[name].is_float]
        region, draw = Region.parse(label, contract, case, names), Draw(self.runner, case)
        if poison not in (known := poisons(contract.dtypes[region.name])):
            raise CheckError(f"--case: {unknown('poison', poison, known)}")
        if not IgnoredRegions(draw).is_ignored(region):
            raise CheckError(f"--case: the reference does not ignore {region}")
        self._poison(draw, region, poison)

    def evidence(self, tally: Tally) -> dict[str, object]:
        names, reason = sorted(self.runner.kernel.unguarded), self.contract.code.backend.unguarded
        return {"notes": (f"no guard band for {', '.join(names)}: {reason}",)} if names else {}

    def _poison(self, draw: Draw, region: Region, poison: str) -> None:
        value = poisons(self.contract.dtypes[region.name])[poison]
        if not (result := draw.launch(region, value, {"ignored": f"{region.label}:{poison}"})):
            return
        story = f"the reference ignores {region}, but with {number(value)} placed there"
        if result.memory.fault:
            self._tally.add(result.case, 1.0, detail=f"{story} {result.memory.fault}")
            return
        # The answer is that of the ordinary inputs, and so is the bound.
        for one, shares in self._bound.shares(replace(result, seen=draw.seen), 1):
            if (wrong := shares > 1).any() and (
                wrong := wrong & self._right(draw, one.output)
            ).any():
                detail = f"{story} the result is wrong; skip those elements, as 0 × NaN is NaN"
                self._tally.add(result.case, 1.0, one, int(wrong.argmax()), detail)
                return
        self._tally.add(result.case, 0.0)

    def _right(self, draw: Draw, output: str) -> Array:
        """The elements that are right with no poison. The others are no fault of memory."""
        found = self._bound.shares(draw.result, 1) if draw.result else ()
        return np.asarray(np.all([s <= 1 for one, s in found if one.output == output], axis=0))
