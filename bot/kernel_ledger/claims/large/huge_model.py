"""Two blocks that stand for a huge case: a filler, which is repeated, and the last block.

No op has to say along which sizes that works. The reference is asked, on small cases.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.claims.large.huge_shapes import Repeated, grown_axis
from kernel_ledger.core import floats, intervals
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.running import CaseRunner

FILLER, LAST = 0, 1

_PROBE_ELEMENTS, _PROBE_WORK = 2**19, 2**24


@dataclass(frozen=True)
class Model:
    repeated: Repeated
    given: Tensors  # the two blocks, as the kernel gets them
    seen: Tensors  # and as the reference does
    axes: Mapping[str, int]  # of the tensors that grow, as the kernel gets them
    indices: Sequence[str]  # inputs that point into the last block
    judged: Sequence[str]  # the outputs that more fillers leave as they are


def model_of(runner: CaseRunner, repeated: Repeated) -> Model | None:
    """None unless the slices along its size are independent, or are a table's rows."""
    try:
        probe = _Probe(runner, repeated)
    except CheckError:  # the contract's own code need not take a shape that we made up
        return None
    op, best = runner.contract.op, None
    if runner.reference.unanswered and repeated.size not in op.independent:
        return None
    for model in probe.models():
        if len(model.judged) == len(op.outputs):
            return model
        best = model if not best or len(model.judged) > len(best.judged) else best
    # `valid` may ask for any output.
    return None if any(one.valid for one in op.outputs.values()) else best


def arranged(pair: Array, axis: int | None, order: Sequence[int]) -> Array:
    """The two halves of an array, in some order and as often as it says."""
    if axis is None:
        return pair
    halves = np.split(pair, 2, axis)
    return np.concatenate([halves[which] for which in order], axis)


def moved(indices: Array, by: int) -> Array:
    """A negative index is a mark, such as padding, and points nowhere. Raises OverflowError."""
    if int(indices.max()) + by > np.iinfo(indices.dtype).max:
        raise OverflowError
    return np.where(indices < 0, indices, indices + by)


class _Probe:
    def __init__(self, runner: CaseRunner, repeated: Repeated) -> None:
        self.reference, self.contract = runner.reference, runner.contract
        self.repeated, self.axes = repeated, repeated.axes
        self.last = runner.maker.make(repeated.block)
        self.alone = self._run(self.last, 1)[2]

        # As long as is cheap, since a reference may heed a position only far along.
        grown = sum(count for name, count in repeated.elements(1).items() if name in self.axes)
        most = min(_PROBE_ELEMENTS // grown, _PROBE_WORK // repeated.block.work, repeated.times)
        # A filler at the end shows up a scatter, in which only the order of writes would decide.
        self.order = [*[FILLER] * max(most // 2 * 2 - 2, 2), LAST, FILLER]

    def models(self) -> Iterator[Model]:
        whole = [k for k, array in self.last.items() if array.dtype.kind in "iu"]
        indices = [
            name
            for name in whole
            if name not in self.axes
            and not self.contract.inputs[name].encode
            and 0 <= self.last[name].max() < self.repeated.period
        ]
        # A total over the repeated size is the last block's alone, if the fillers add nothing.
        terms = [
            name
            for name, one in reversed([*self.contract.inputs.items()])
            if name in self.axes and name not in whole and intervals.in_range(0, one.domain)
        ]
        groups = dict.fromkeys([*((name,) for name in indices), tuple(indices), ()])
        for group, zero in [*((g, None) for g in groups), *(((), name) for name in terms)]:
            try:
                model = self._model(group, zero)
            except (CheckError, OverflowError):
                continue
            # Integers may have to be sorted or unique, which matters only where slices meet.
            apart = self.axes.keys().isdisjoint(whole) or self.axes.keys() & self.alone.keys()
            if model and apart:
                yield model

    def _model(self, indices: Sequence[str], zero: str | None) -> Model | None:
        period, pair = self.repeated.period, dict(self.last)
        for name in pair.keys() & self.axes.keys():
            filler = self._filler(name)
            filler = np.zeros_like(filler) if name == zero else filler
            pair[name] = np.concatenate([filler, pair[name]], self.axes[name])
        given, seen, short = self._run(pair | {k: moved(pair[k], period) for k in indices}, 2)
        judged = [k for k in short if _close(self._half(short, k, LAST), self.alone[k])]
        grown = short.keys() & self.axes.keys()
        if not judged or not grown <= {*judged}:
            return None
        # Other inputs may follow from this one, unless the results are linear in it.
        if zero and any(self._half(short, name, FILLER).any() for name in grown):
            return None

        far = period * self.order.index(LAST)
        many = {k: arranged(v, self.axes.get(k), self.order) for k, v in pair.items()}
        packed, _, long = self._run(
            many | {k: moved(pair[k], far) for k in indices}, len(self.order)
        )
        judged = [
            k for k in judged if _close(long[k], arranged(short[k], self.axes.get(k), self.order))
        ]
        axes = self._packed_axes(given, packed)
        if not judged or not grown <= {*judged} or axes is None:
            return None
        return Model(self.repeated, given, seen, axes, indices, judged)

    def _filler(self, name: str) -> Array:
        """The last block's slices in reverse: other values, which still suit the other inputs."""
        block, axis, period = self.last[name], self.axes[name], self.repeated.period
        parts = math.gcd(period // (period & -period), block.shape[axis])
        return np.concatenate(np.split(block, parts, axis)[::-1], axis)

    def _packed_axes(self, pair: Tensors, many: Tensors) -> dict[str, int] | None:
        """None if an encoding does not repeat as its values do, as with one header for all."""
        axes = dict(self.axes)
        for name in pair.keys() & axes.keys():
            axis = grown_axis(pair[name].shape, many[name].shape, len(self.order) // 2)
            if axis is None or pair[name].shape[axis] % 2:
                return None
            if arranged(pair[name], axis, self.order).tobytes() != many[name].tobytes():
                return None
            axes[name] = axis
        return axes

    def _half(self, outputs: Tensors, name: str, which: int) -> Array:
        return arranged(outputs[name], self.axes.get(name), [which])

    def _run(self, inputs: Tensors, times: int) -> tuple[Tensors, Tensors, Tensors]:
        values = self.repeated.at(times).values
        given, seen = self.reference.encode(inputs, values)
        return given, seen, self.reference.expected(seen, values)


def _close(first: Array, second: Array) -> bool:
    """But for another order of summing in float64."""
    a, b = floats.widened(first), floats.widened(second)
    scale = np.abs(b[np.isfinite(b)]).max(initial=0)
    return bool(np.allclose(a, b, rtol=0, atol=1e-9 * scale, equal_nan=True))
