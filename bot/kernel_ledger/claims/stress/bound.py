"""The `stress` bound, which follows how much the reference itself moves when its inputs do.

    bound = 4·S + max(2⁻⁵, 4u, 2r)·M + a + the smallest normal number
    δ     = 4u + n·2⁻²⁴ + max(r, 1e-5)

u is the coarsest dtype's unit roundoff, n the longest reduced axis, M the size of the result, and
S its largest change when one input at a time is moved by δ of itself. Each numeric claim allows
some relative error and some absolute one. r and a are the least of those, so that an added claim
can only narrow the bound.

An element is not judged if a right result might overflow. That takes its own M and S: a bound that
the largest elements make wide is no reason for a small one to be NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.sampling import Stream
from kernel_ledger.claims.numeric import ABSOLUTE, RELATIVE, Numeric, tolerances
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array
from kernel_ledger.engine import cancelling
from kernel_ledger.engine.reference import Reference
from kernel_ledger.engine.ties import Ties

_LEAST_RELATIVE = 1e-5
_FACTORS = 4  # times a slope: what one of its factors may be, as aᵇ⁻¹ is in b·aᵇ⁻¹
_MOST_IMPLIED = 2.0**-8  # by an absolute claim on small results: a rounding to bf16


@dataclass(frozen=True)
class Allowance:
    """The error that an output's claims permit."""

    relative: float = 0.0
    absolute: float = 0.0
    exact: bool = False
    scale: Array | float = 1.0  # of the absolute error, where the inputs of a gradient raise it

    @classmethod
    def of(
        cls,
        claims: Iterable[Numeric],
        dtype: DType,
        usual_size: Callable[[], float],
        shares: Collection[float] = (),
    ) -> Allowance:
        """`usual_size` gives the output's largest value on ordinary inputs, if that matters.

        `shares` are what other claims allow, as a part of the whole output.
        """
        claims = sorted(claims, key=lambda claim: claim.name == ABSOLUTE)
        if not (claims or shares):
            return cls()
        relative = absolute = min(shares, default=math.inf)
        if shares:
            absolute = max(absolute, _LEAST_RELATIVE) * (usual_size() or 1)
        for claim in claims:
            if claim.name == RELATIVE:
                errors = claim.bound, claim.bound * claim.floor
            elif claim.name != ABSOLUTE:
                errors = claim.bound * 2 * dtype.roundoff, 0.0
            elif claim.bound and relative > _LEAST_RELATIVE:
                size = usual_size() or 1
                implied = min(claim.bound / size, _MOST_IMPLIED)
                errors = max(claim.bound / max(size, 1), implied), claim.bound
            else:
                errors = 0.0, claim.bound
            relative, absolute = min(relative, errors[0]), min(absolute, errors[1])
        exact = 0 in (*shares, *(claim.bound for claim in claims))
        return cls(max(relative, _LEAST_RELATIVE), absolute, exact)


class Conditioning:
    """The bound for one case."""

    def __init__(
        self,
        reference: Reference,
        case: Case,
        seen: Tensors,
        expected: Tensors,
        allowed: Mapping[str, Allowance],
        whole: Collection[str] = (),
        ties: Ties | None = None,
    ) -> None:
        """`whole` are inputs of integers that come as floats. No rounding moves an integer."""
        self.whole, self.ties = whole, ties
        self.reference = reference
        self.contract = reference.contract
        self.case = case
        self.seen = seen
        self.expected = expected
        self.allowed = allowed
        self.roundoff = max(dtype.roundoff for dtype in self.contract.dtypes.values())
        self.pointwise = self.contract.op.pointwise
        self._tried = 0  # moves: one output goes on where the last left off

    def shares(self, output: str, errors: Array, beyond: float) -> Array:
        """Each flat error over its bound. Shares up to `beyond` may be overstated, to save work."""
        dtype, expected = self.contract.dtypes[output], self.expected[output].ravel()
        sizes, allowed = np.abs(expected), self.allowed[output]
        with np.errstate(all="ignore"):
            if not dtype.is_float:
                return self._of_integers(output, errors, beyond)
            if allowed.exact:
                return np.where((errors > 0) & (sizes <= dtype.largest), math.inf, 0.0)

            slack = max(2.0**-5, 4 * self.roundoff, 2 * allowed.relative)
            least = allowed.absolute * allowed.scale + dtype.smallest_normal
            bound = least + slack * (
                np.maximum(sizes, allowed.scale) if self.pointwise else largest(sizes)
            )
            reach = least + (1 + slack) * sizes
            plain, finite = bound, np.isfinite(sizes)
            if (finite & (errors / bound > beyond)).any():
                for changes in self._sensitivity(output):
                    moves = 4 * (changes + self._terms.get(output, 0))
                    bound = plain + (moves if self.pointwise else moves.max())
                    if not (finite & (errors / bound > beyond)).any():
                        break
                reach = reach + moves
            shares = np.where(errors < math.inf, errors / bound, math.inf)
            if self.pointwise and self.contract.op.is_gradient(output) and (shares > beyond).any():
                reach = np.fmax(reach, _FACTORS * self._slopes[output])
            return np.where(reach < dtype.largest, shares, 0.0)

    @cached_property
    def _terms(self) -> dict[str, Array]:
        """One rounding of those that cancel in a gradient."""
        op = self.contract.op
        if op.pointwise or not any(map(op.is_gradient, op.outputs)):
            return {}
        found = cancelling.terms(self.reference, self.case, self.seen)
        return {name: 2 * self.roundoff * largest(np.abs(array)) for name, array in found.items()}

    @cached_property
    def _slopes(self) -> dict[str, Array]:
        """Their sizes. One may overflow, though its product with what comes in would not."""
        inputs = self.contract.op.inputs
        ones = {k: np.ones_like(v) for k, v in self.seen.items() if inputs[k].role == "gradient"}
        found = self.reference.expected({**self.seen, **ones}, self.case.values)
        return {name: np.abs(array).ravel() for name, array in found.items()}

    def _of_integers(self, output: str, errors: Array, beyond: float) -> Array:
        """Those with a tolerance are rounded real numbers, and follow the conditioning too."""
        bound: Any = min((claim.bound for claim in tolerances(self.contract, output)), default=0.0)
        if bound and errors.max() > beyond * bound:
            *_, changes = self._sensitivity(output)
            bound += 4 * (changes if self.pointwise else changes.max())
        return np.where(errors > 0, errors / bound, 0.0)

    def _sensitivity(self, output: str) -> Iterator[Array]:
        """The largest change of each element so far, until every move has been tried."""
        yield self._changes[output]
        for inputs in islice(self._moves(), self._tried, None):
            moved = self.reference.expected(inputs, self.case.values)
            self._tried += 1
            for name, worst in self._changes.items():
                change = np.abs(moved[name] - self.expected[name].astype(np.float64)).ravel()
                np.maximum(worst, change, out=worst, where=np.isfinite(change))
            yield self._changes[output]

    @cached_property
    def _changes(self) -> dict[str, Array]:
        return {name: np.zeros(array.size) for name, array in self.expected.items()}

    def _moves(self) -> Iterator[Tensors]:
        op, values = self.contract.op, self.case.values
        rows = [
            math.prod(self.seen[k].shape[axis] for axis in op.along(k, values)) for k in self.seen
        ]
        terms = (
            1
            if self.pointwise
            else max([*rows, *(self.case.sizes[s] for s in {*op.reduced, *op.gradient_sums})])
        )
        relative = max(_LEAST_RELATIVE, *(one.relative for one in self.allowed.values()))
        delta = 4 * self.roundoff + terms * 2.0**-24 + relative

        for name, tensor in self.seen.items():
            real = self.contract.dtypes[name].is_float or self.contract.inputs[name].decode
            if not real or name in self.whole or tensor.dtype.kind in "iub":
                continue
            for direction in self._directions(name, tensor):
                for signed in (delta, -delta):
                    yield {**self.seen, name: tensor * (1 + signed * direction)}

    def _directions(self, name: str, tensor: Array) -> list[Array]:
        if self.pointwise:
            return [np.ones(())]
        if self.ties and name in self.contract.op.differentiated and self.ties.exist:
            return [np.sign(tensor)]  # No rounding tells equal values apart.
        # Alternating along every axis, whichever one is reduced.
        checkered = 1 - 2 * (np.indices(tensor.shape).sum(axis=0) % 2)
        random = np.where(Stream("direction", name).unit(*tensor.shape) < 0.5, -1, 1)
        return [np.sign(tensor), checkered, random]


def largest(sizes: Array) -> Array:
    return np.array(sizes[np.isfinite(sizes)].max(initial=0))
