"""Running the baseline on each ordinary case, and holding the kernel's error against its own."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.sampling import Stream
from kernel_ledger.claims.baseline import NAME, Baseline
from kernel_ledger.claims.normwise.sizes import GROSS, Sizes
from kernel_ledger.claims.numeric import ABSOLUTE
from kernel_ledger.claims.stress.bound import largest
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.words import number
from kernel_ledger.engine import torch_code
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.helpers import wrong_result
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally
from kernel_ledger.ops.model import gradient_of

# The function may be lucky where few results are hard to get right. So before a miss counts, it is
# run on neighbouring inputs, which are as hard, but round in other ways.
_MOST_NEIGHBOURS, _LEAST_NEIGHBOURS, _NEIGHBOURS_WORK = 64, 4, 2**20
_USELESS = 0.5  # of the largest result: an error that says nothing


class BaselineJudge(Judge[Baseline]):
    def __init__(self, claims: Sequence[Baseline], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        self._by_output = {claim.output: self.tallies[claim] for claim in claims}
        self._function, self._sizes = claims[0].of, Sizes(runner)
        self._empty = set(self._by_output)  # for which it has allowed any error so far

    def observe(self, result: CaseResult) -> None:
        if result.planned.stress:
            return
        theirs, neighbours = self._errors(result), self._on_neighbours(result)
        for one in (one for one in result.observations() if one.output in self._by_output):
            tally, errors = self._by_output[one.output], self._absolute(one)
            place, name = int(errors.argmax()), one.output
            figure = self._figure(tally, one, errors[place], theirs[name])
            while max(tally.claim.bound, tally.figure or 0) < figure < math.inf:
                if not (found := next(neighbours, None)):
                    break
                theirs = {k: max(worst, found[k]) for k, worst in theirs.items()}
                figure = self._figure(tally, one, errors[place], theirs[name])
            ours = f"its worst error is {number(errors[place])}"
            detail = f"{ours}, and that of {self._function} is {number(theirs[name])}"
            tally.add(one.case, figure, one, place, None if tally.claim.holds(figure) else detail)

            allowed, size = tally.claim.bound * theirs[name], largest(np.abs(one.expected))
            if result.planned.origin == "stated" and allowed < _USELESS * size:
                self._empty.discard(name)

    def evidence(self, tally: Tally) -> dict[str, object]:
        return {"reference": self.runner.reference.description, "coverage": "sampled"}

    def check_the_claims(self) -> None:
        if names := ", ".join(sorted(self._empty)):
            message = f"this claim is empty: {self._function} is far off, so any {names} would do"
            raise self.contract.error(f"{message}; see that it computes this op", NAME)

    def _figure(self, tally: Tally, one: Observation, error: float, theirs: float) -> float:
        dtype = self.contract.dtypes[one.output]

        def beyond(size: float, floor: float = 0.0) -> float:
            rounding = max(float(floats.ulp(np.array([size]), dtype)[0]), floor)
            excess = max(error - rounding, 0.0)
            # A function that is exact, or nearly, counts as one that rounds once.
            return float(excess) / max(theirs, rounding / 2)

        size = float(largest(np.abs(one.expected)))
        if not min(tally.figure or 0, tally.claim.bound) < (figure := beyond(size)) < math.inf:
            return figure
        found = self._sizes.of(one)
        return beyond(max(size, found.rms, found.terms), GROSS * found.rms * found.vanishes)

    def _errors(self, result: CaseResult) -> dict[str, float]:
        """The function's worst finite ones, by output."""
        reference, op, dtypes = self.runner.reference, self.contract.op, self.contract.dtypes
        names, incoming = reference.names(result.seen, result.case.values), op.incoming(result.seen)
        found, gradients = torch_code.run(
            reference.helpers, self._function, op, names, incoming, dtypes
        )
        found |= {gradient_of(name): one for name, one in gradients.items()}
        for name in (name for name in self._by_output if name not in found):
            raise wrong_result(self._function, f"no {name}")
        run = {
            **result.runs[0],
            **{k: floats.rounded(found[k], dtypes[k]) for k in self._by_output},
        }
        theirs = replace(result, runs=[run])
        vars(theirs).update(expected=result.expected, ties=result.ties)
        observed = (one for one in theirs.observations() if one.output in self._by_output)
        return {one.output: float(largest(self._absolute(one))) for one in observed}

    def _on_neighbours(self, result: CaseResult) -> Iterator[dict[str, float]]:
        count = min(max(_NEIGHBOURS_WORK // result.case.work, _LEAST_NEIGHBOURS), _MOST_NEIGHBOURS)
        for turn in range(count):
            yield self._errors(replace(result, seen=self._moved(result.seen, turn)))

    def _moved(self, seen: Tensors, turn: int) -> Tensors:
        """Each float by up to two steps of its dtype."""
        moved = dict(seen)
        for name, tensor in seen.items():
            dtype = self.contract.dtypes[name]
            if dtype.is_float and tensor.dtype.kind == "f":
                steps = Stream("neighbour", name, turn).below(5, tensor.size).astype(np.int64) - 2
                step = steps.reshape(tensor.shape) * floats.ulp(np.asarray(tensor), dtype)
                near = floats.widened(floats.rounded(tensor + step * (tensor != 0), dtype))
                moved[name] = np.asarray(np.where(np.isfinite(near), near, tensor))
        return moved

    def _absolute(self, one: Observation) -> Array:
        metrics = ErrorMetrics.of(self.contract, one.output)
        return metrics.errors(ABSOLUTE, one.got.ravel(), one.expected.ravel())
