"""The stress bound for any of one kernel's cases. Other claims are judged by it too."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, reduce

import numpy as np

from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.claims.numeric import ABSOLUTE, numeric_claims
from kernel_ledger.claims.stress import has_own_claims, shares_of_the_whole, vouching
from kernel_ledger.claims.stress.bound import Allowance, Conditioning, largest
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation
from kernel_ledger.ops.model import gradient_of

_DEAR = 2**16  # work, to draw and work out a second time


class StressBound:
    def __init__(self, runner: CaseRunner) -> None:
        self.runner = runner
        self.contract = runner.contract
        self._usual: dict[str, dict[str, float]] = {}  # outputs' sizes, by an ordinary case's label

    def shares(self, result: CaseResult, beyond: float) -> Iterator[tuple[Observation, Array]]:
        """Each output, with its flat errors over the bound. Up to `beyond`, those may be high."""
        case = result.case
        allowed = {name: self._allowance(name, result) for name in self.contract.op.outputs}
        bound = Conditioning(
            result.reference, case, result.seen, result.expected, allowed, self._whole, result.ties
        )
        for one in result.observations():
            if self.contract.op.outputs[one.output].valid:
                yield one, np.full(one.got.size, math.inf if one.refusal else 0.0)
                continue
            metrics = ErrorMetrics.of(self.contract, one.output)
            errors = metrics.errors(ABSOLUTE, one.got.ravel(), one.expected.ravel())
            yield one, bound.shares(one.output, errors, beyond)

    def _allowance(self, output: str, result: CaseResult) -> Allowance:
        contract, dtype = self.contract, self.contract.dtypes[output]
        usual = cache(lambda: self._usual_size(output, result))
        if has_own_claims(contract, output):
            shares = shares_of_the_whole(contract, output)
            allowed = Allowance.of(numeric_claims(contract, output), dtype, usual, shares)
        else:
            # That another kernel is exact says no more of this one than their parity does.
            claims = vouching(contract, {k.name: k for k in self.runner.job.others}, output)
            allowed = replace(Allowance.of(claims, dtype, usual), exact=False)
        if not contract.op.is_gradient(output):
            return allowed
        # A gradient is often a difference of terms that cancel, each with its rounding.
        rounding = 4 * max(one.roundoff for one in contract.dtypes.values())
        absolute = (
            allowed.absolute if contract.op.pointwise else max(allowed.absolute, rounding * usual())
        )
        return replace(allowed, absolute=absolute, scale=self._growth(output, result))

    def _growth(self, output: str, result: CaseResult) -> Array | float:
        """A gradient's terms follow what comes in, and grow no faster than each other input."""
        op, sources = self.contract.op, self.runner.maker.sources
        floats = [dtype for dtype in self.contract.dtypes.values() if dtype.is_float]
        faintest = max(dtype.smallest_normal / dtype.roundoff for dtype in floats)

        def times_its_range(name: str) -> Array:
            sizes = np.abs(result.seen[name]).ravel() / (sources[name].range.reach or 1)
            return np.nan_to_num(sizes, posinf=0) if op.pointwise else largest(sizes)

        roles = {name: op.inputs[name].role for name in result.seen if gradient_of(name) != output}
        incoming = (times_its_range(name) for name, role in roles.items() if role == "gradient")
        growth = reduce(np.maximum, incoming, np.array(faintest))
        for name in (name for name, role in roles.items() if role == "data" and op.forward):
            growth = growth * np.maximum(times_its_range(name), 1)
        return growth

    def _usual_size(self, output: str, result: CaseResult) -> float:
        """A long softmax's results are small, but its claims must hold for a short one's too."""
        case = result.case
        if case.family == UNIFORM and case.work > _DEAR:  # It is ordinary itself.
            size = float(largest(np.abs(result.expected[output])))
        else:
            size = self._usual_sizes(case)[output]
        if size >= 1:
            return size
        # A norm's gradient vanishes on the shortest rows.
        vanishes = self.contract.op.is_gradient(output) or shares_of_the_whole(
            self.contract, output
        )
        small = [self._smallest, *([self.runner.cases.small] if vanishes else [])]
        return max(size, *(self._usual_sizes(one)[output] for one in small))

    @cached_property
    def _whole(self) -> set[str]:
        """Encoded inputs that stand for integers, such as labels, however `decode` types them."""
        if not (packed := [name for name, one in self.contract.inputs.items() if one.decode]):
            return set()
        case = min(self.runner.cases.stated, key=lambda one: one.work)
        _, seen = self.runner.reference.encode(self.runner.maker.make(case), case.values)
        return {name for name in packed if (seen[name] % 1 == 0).all()}

    @cached_property
    def _smallest(self) -> Case:
        cases = self.runner.cases
        return min((*cases.stated, *cases.boundary), key=lambda one: one.work)

    def _usual_sizes(self, case: Case) -> dict[str, float]:
        runner, sizes = self.runner, case.sizes
        if self.contract.op.pointwise:  # one value is no sample, and any length will do
            sizes = max(runner.cases.stated, key=lambda one: one.work).sizes
        usual = Case(sizes, case.params)
        if usual.label not in self._usual:
            _, seen = runner.reference.encode(runner.maker.make(usual), usual.values)
            expected = runner.reference.expected(seen, usual.values)
            self._usual[usual.label] = {k: float(largest(np.abs(v))) for k, v in expected.items()}
        return self._usual[usual.label]
