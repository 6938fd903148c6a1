"""The stress families for ops that work along rows: which hard rows go to which inputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import numpy as np

from kernel_ledger.cases import rows
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.family import Family, Tensors
from kernel_ledger.cases.rows import Maker, Rows
from kernel_ledger.cases.sampling import InputSets, Stream
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.ops.model import Op

_STEPS = (1e-12, 1e-6, 1e-3, 0.03, 1, 10, 30, 100, 300, 1e3, 1e4, *(10**e for e in range(6, 38, 3)))
_SPIKE = 500
_OVERFLOWS = (rows.overflow_pairs(), rows.overflow_halves(), rows.overflow_alternating())
_MASKS = (rows.masked_all, rows.masked_front, rows.masked_back, rows.masked_most)


# A family's name and story, and a maker for each input that it stresses.
_Recipe = tuple[str, str, Mapping[str, Maker]]


def families(op: Op, sources: Mapping[str, InputSets]) -> Iterator[Family]:
    data = {name: source for name, source in sources.items() if op.inputs[name].role == "data"}
    recipes: Iterable[_Recipe] = _recipes(op, data) if data else [("plain", "uniform values", {})]
    for name, story, makers in (*recipes, *_gradients(op, sources)):
        yield Family(name, story, partial(_draw, op, sources, makers))


def _recipes(op: Op, data: Mapping[str, InputSets]) -> Iterator[_Recipe]:
    attends = op.attends if op.attends and data.keys() >= set(op.attends) else None
    # What is attended to stays ordinary, so that wrong weights show in the result.
    lead = [name for name in data if not (attends and name == attends.values)]
    top = max(data[name].domain.reach for name in lead)
    least = min(1, 16 * max(data[name].dtype.smallest_normal for name in lead))
    steps = [*(float(step) for step in _STEPS if least <= step < top), top]

    for maker in _scales(steps):
        yield maker.name, maker.story, dict.fromkeys(lead, maker)
    for maker in _features(op, data[lead[0]], top):
        yield maker.name, maker.story, {lead[0]: maker}
    if len(data) > 1:
        yield from _several(data, steps)
    if attends:
        spikes = [rows.key_spike(top, place) for place in rows.BLOCK_EDGES[:12]]
        for maker in (*spikes, *map(rows.key_ramp, (2, -2, top, -top))):
            yield maker.name, maker.story, {attends.queries: rows.shifted(1.5), attends.keys: maker}
    # An input in the first one's shape, such as a residual, has the same rows to get wrong.
    for name in (name for name in lead[1:] if op.inputs[name].shape == op.inputs[lead[0]].shape):
        for maker in _features(op, data[name], data[name].domain.reach):
            yield _alone(name, maker)


def _gradients(op: Op, sources: Mapping[str, InputSets]) -> Iterator[_Recipe]:
    """Gradients are linear in what comes in, so that is stressed alone, and in few ways."""
    for name, source in sources.items():
        if op.inputs[name].role == "gradient":
            top, faint = source.domain.reach, max(1e-12, 16 * source.dtype.smallest_normal)
            scaled = (rows.scaled(faint), rows.scaled(top), rows.one_sign(-top), rows.spike(top, 0))
            for maker in (*scaled, rows.constant(1), rows.constant(0), rows.zeros()):
                yield _alone(name, maker)


def _scales(steps: list[float]) -> Iterator[Maker]:
    for step in steps:
        yield rows.scaled(step)
        for end in (step, -step):
            yield rows.constant(end)
            if step in (steps[0], 1, 100, 1e3, steps[-1]):
                yield rows.one_sign(end)
            if step >= 10:
                yield rows.shifted(end)
        if step >= 1:
            yield from (rows.narrow(step, bits) for bits in (6, 11, 16))


def _features(op: Op, source: InputSets, top: float) -> Iterator[Maker]:
    high = min(_SPIKE, top)
    for sign in (1, -1):
        yield from (rows.spike(sign * height, turn) for height in (high, top) for turn in (0, 1))
        yield from (rows.ramp(sign * end) for end in (min(8, top), high))
    yield from (rows.apart(high / 2), rows.ties(), rows.twins(), rows.zeros(), *_OVERFLOWS)
    if op.epsilon:
        yield from (rows.near_eps(mean, ratio) for mean in (0, 1) for ratio in (0.1, 1, 10))
    if _admits_masks(source):
        yield from (mask(shift) for mask in _MASKS for shift in (0, -top))


def _several(data: Mapping[str, InputSets], steps: list[float]) -> Iterator[_Recipe]:
    for name, source in data.items():
        for maker in (rows.scaled(source.domain.reach), rows.shifted(source.domain.reach)):
            yield _alone(name, maker)
    first, second = list(data)[:2]
    for end in (sign * step for step in steps if step >= 1 for sign in (1, -1)):
        story = f"{first} near {end:g} and {second} near {-end:g}, at opposite ends"
        yield f"opposite:{end:g}", story, {first: rows.shifted(end), second: rows.shifted(-end)}
    for maker in _OVERFLOWS:
        yield f"{maker.name}:ones", maker.story, {first: maker, second: rows.constant(1)}


def _alone(name: str, maker: Maker) -> _Recipe:
    return f"{name}:{maker.name}", f"{maker.story}, in {name} alone", {name: maker}


def _draw(
    op: Op, sources: Mapping[str, InputSets], makers: Mapping[str, Maker], case: Case
) -> Tensors:
    return {name: _tensor(op, name, sources[name], maker, case) for name, maker in makers.items()}


def _tensor(op: Op, name: str, source: InputSets, maker: Maker, case: Case) -> Array:
    values, stream = case.values, Stream(*case.key(op, name))
    shape, along = op.shape(name, values), op.along(name, values)
    if op.attends and name == op.attends.keys:
        along = op.reduced_axes(name, values)
    cols = math.prod(shape[axis] for axis in along)
    noise = stream.signed(math.prod(shape) // cols, cols)
    width = min(source.range.ends[-1][1] / 2 - source.range.ends[0][0] / 2, source.domain.reach)
    inner, epsilon = shape[along[-1]] if along else 1, values.get(op.epsilon or "") or 0
    made = maker.make(Rows(noise, width, inner, epsilon, stream))
    matrix = _confined(np.broadcast_to(made, noise.shape).astype(np.float64), source)

    order = [*(axis for axis in range(len(shape)) if axis not in along), *along]
    arranged = matrix.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
    return arranged.copy()


def _confined(matrix: Array, source: InputSets) -> Array:
    """In the dtype and the domain, with no subnormals."""
    dtype = source.dtype
    tiny = floats.subnormal(matrix, dtype) & dtype.is_float
    result = source.domain.nearest(
        np.where(tiny, np.copysign(dtype.smallest_normal, matrix), matrix)
    )
    if _admits_masks(source):
        result[matrix == -math.inf] = -math.inf
    return result


def _admits_masks(source: InputSets) -> bool:
    return source.dtype.has_infinity and source.domain.intervals[0][0] == -math.inf
