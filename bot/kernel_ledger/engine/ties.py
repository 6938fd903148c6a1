"""Kinks and ties, where an op has many right gradients.

The reference is asked again with its inputs moved a hair up, and a hair down, each element by
another amount. A gradient that jumps marks a tie: the elements of one slice that hold that value.
They may share their gradient in any way, so long as its total is one that the reference can give.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ops.model import Values, gradient_of

_HAIR, _AT_ZERO = 2.0**-35, 2.0**-200
_FURTHER = 16  # hairs, over which a steep slope moves much more, and a jump does not
_GOLDEN = (5**0.5 - 1) / 2  # The fractions of its multiples keep far from their neighbours'.
_PERIOD = 65521  # of the amounts, so that neighbours still differ in float64
_JUMP, _NOISE = 2.0**-12, 2.0**-20  # of an element, and of the largest


class Ties:
    """Those of one case. The gradients are taken as one flat array, in the op's order."""

    def __init__(
        self, reference: Reference, seen: Tensors, values: Values, expected: Tensors
    ) -> None:
        self.reference, self.op = reference, reference.op
        self.seen, self.values, self.expected = seen, values, expected
        self.names = [gradient_of(name) for name in self.op.differentiated]

    def nearest(self, outputs: Tensors) -> Tensors:
        """The right answer that these outputs are nearest to. Some may be missing."""
        if not self.names:
            return self.expected
        with np.errstate(all="ignore"):
            got, usual = self._flat({**self.expected, **outputs}), self._flat(self.expected)
            rounding = 4 * max(self.reference.contract.dtypes[k].roundoff for k in self.names)
            if not self._differ(got, usual, max(rounding, _NOISE)).any() or not self.exist:
                return self.expected
            places, tie, sides = self._ties

            def totals(terms: Array) -> Array:
                return np.array([np.bincount(tie, side) for side in terms])

            low, high = totals(np.minimum(sides, 0)).min(0), totals(np.maximum(sides, 0)).max(0)
            shares = np.where(np.isnan(got[places]), usual[places], got[places])
            shares = np.clip(shares, low[tie], high[tie])
            total, allowed = np.bincount(tie, shares), totals(sides)
            excess = total - np.clip(total, allowed.min(0), allowed.max(0))
            usual[places] = shares - (excess / np.bincount(tie))[tie]
        return {**self.expected, **self._apart(usual)}

    def marks(self, output: str) -> Array:
        """Which of an output's elements are in a tie."""
        if output not in self.names:
            return np.zeros(self.expected[output].shape, bool)
        tied = np.zeros(sum(self.expected[name].size for name in self.names), bool)
        tied[self._ties[0]] = True
        return self._apart(tied)[output]

    @property
    def exist(self) -> bool:
        return bool(self.names and self._ties[0].size)

    @cached_property
    def _ties(self) -> tuple[Array, Array, Array]:
        """The places that are in a tie; the number of each one's tie; their right gradients."""
        with np.errstate(all="ignore"):
            usual = self._flat(self.expected)
            places, keys = self._jumps()
            moved = self._moved(self.seen, 1) if places.size else (usual, usual)
        kept = np.isfinite(usual[places])
        sides = np.array([side[places[kept]] for side in (usual, *moved)])
        tie = np.unique(keys[kept], return_inverse=True)[1]
        return places[kept], tie, np.where(np.isfinite(sides), sides, sides[0])

    def _jumps(self) -> tuple[Array, Array]:
        """The places of every tie, and their keys."""
        # Where equal gradients come in, those that trade places would not be seen to.
        unequal, start = dict(self.seen), 0
        for name, incoming in self.op.incoming(self.seen).items():
            turns = start + np.arange(incoming.size).reshape(incoming.shape)
            unequal[gradient_of(name)], start = 0.5 + turns * _GOLDEN % 1, start + incoming.size
        up, down = self._moved(unequal, 1)
        if not (jumps := np.flatnonzero(self._differ(up, down, _JUMP))).size:
            return jumps, jumps
        keys = self._keys()
        places = np.flatnonzero(np.isin(keys, keys[jumps]))
        tie = np.unique(keys[places], return_inverse=True)[1]

        def total(sizes: Array) -> Array:
            return np.bincount(tie, np.nan_to_num(np.abs(sizes[places]), posinf=0))

        near, far = total(up - down), total(np.subtract(*self._moved(unequal, _FURTHER)))
        places = places[(2 * near > far)[tie]]
        return places, keys[places]

    def _moved(self, seen: Tensors, hairs: int) -> tuple[Array, Array]:
        """The gradients with the inputs moved up, and down."""

        def by(count: int) -> Array:
            moved, start = dict(seen), 0
            for name in self.op.differentiated:
                x = seen[name]
                ramp = 1 + (start + np.arange(x.size).reshape(x.shape)) % _PERIOD / _PERIOD
                step = count * ramp * (np.abs(x) * _HAIR + _AT_ZERO)
                moved[name], start = np.where(np.isfinite(x), x + step, x), start + x.size
                start += not start % _PERIOD
            try:
                return self._flat(self.reference.expected(moved, self.values))
            except CheckError:  # It has left the reference's domain.
                return self._flat(self.reference.expected(seen, self.values))

        return by(hairs), by(-hairs)

    def _keys(self) -> Array:
        """For each element, its slice and its value, as one number that can be sorted."""
        keys = []
        for name in self.op.differentiated:
            x, lengths = self.seen[name], [n.term for n in self.op.inputs[name].shape]
            key, index = np.zeros(x.shape, complex), np.indices(x.shape, sparse=True)
            for size in (size for size in self.op.independent if size in lengths):
                key.real = key.real * self.values[size] + index[lengths.index(size)]
            key.imag = np.where(np.isnan(x), np.inf, x)
            keys.append(key.ravel())
        return np.concatenate(keys)

    def _differ(self, first: Array, second: Array, share: float) -> Array:
        sizes = np.maximum(np.abs(first), np.abs(second))
        noise = 0 if self.op.pointwise else _NOISE * sizes[np.isfinite(sizes)].max(initial=0)
        found: Array = np.abs(first - second) > share * sizes + noise
        return found

    def _apart(self, flat: Array) -> Tensors:
        ends = np.cumsum([self.expected[name].size for name in self.names])
        parts = zip(self.names, np.split(flat, ends[:-1]), strict=True)
        return {name: part.reshape(self.expected[name].shape) for name, part in parts}

    def _flat(self, tensors: Tensors) -> Array:
        return np.concatenate([floats.widened(tensors[name]).ravel() for name in self.names])
