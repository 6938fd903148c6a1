"""The stress families for ops that work along rows. Each comes from faults that have shipped."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.ops.model import Op, Values
from kernel_ledger.ops.sampling import Source, Stream

_STEPS = (
    1e-12,
    1e-6,
    1e-3,
    0.03,
    1,
    10,
    30,
    100,
    300,
    1e3,
    1e4,
    *(10.0**e for e in range(6, 38, 3)),
)
_BLOCK_EDGES = (
    0,
    -1,
    1,
    -2,
    *(2**k - down for k in (5, 6, 7, 8, 9, 10, 11, 2, 3, 4) for down in (1, 0)),
)


@dataclass(frozen=True)
class Rows:
    """One input, seen as a matrix whose rows are what the op works along."""

    noise: Array  # uniform in ±1
    width: float  # half the width of the input's range
    values: Values
    stream: Stream

    @property
    def usual(self) -> Array:
        return self.noise * self.width

    @property
    def column(self) -> Array:
        return np.broadcast_to(np.arange(self.noise.shape[1]), self.noise.shape)

    @property
    def row(self) -> Array:
        return np.arange(len(self.noise))[:, None]

    def place(self, turn: int = 0) -> Array:
        """For each row, another column: the first, the last, or one at the edge of a block."""
        rows, cols = self.noise.shape
        edges = list(dict.fromkeys(edge % cols for edge in _BLOCK_EDGES if edge < cols))
        return np.array([[edges[(turn * rows + row) % len(edges)]] for row in range(rows)])

    def anywhere(self) -> Array:
        return self.stream.below(self.noise.shape[1], len(self.noise)).astype(np.int64)[:, None]


Maker = Callable[[Rows], Array]


@dataclass(frozen=True)
class Family:
    """`makers` are for the inputs that it stresses. The others stay uniform in their range."""

    story: str
    makers: Mapping[str, Maker]

    def draw(self, op: Op, tensor: str, source: Source, values: Values, stream: Stream) -> Array:
        shape = op.shape(tensor, values)
        along = op.along(tensor, values)
        if op.kind == "attention" and tensor == "k":
            along = (1, 2)  # a head's keys make one row, so that a maker can pick out a key
        order = [*(axis for axis in range(len(shape)) if axis not in along), *along]
        cols = math.prod(shape[axis] for axis in along)
        width = min((source.range.ends[-1][1] - source.range.ends[0][0]) / 2, source.domain.reach)
        rows = Rows(stream.signed(math.prod(shape) // cols, cols), width, values, stream)
        matrix = np.broadcast_to(self.makers[tensor](rows), rows.noise.shape).astype(np.float64)

        tiny = floats.subnormal(matrix, source.dtype) & source.dtype.is_float
        result = source.domain.nearest(
            np.where(tiny, np.copysign(source.dtype.smallest_normal, matrix), matrix)
        )
        if _has_masks(source):
            result[matrix == -math.inf] = -math.inf
        arranged = result.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
        return np.ascontiguousarray(arranged).reshape(shape)


def families(op: Op, sources: Mapping[str, Source]) -> dict[str, Family]:
    """By the name that a case gives."""
    data = [name for name in sources if op.inputs[name].role == "data"]
    if op.builtin is None:  # an op's own integers may be indices, which no family understands
        data = [name for name in data if sources[name].dtype.is_float]
    if not data:
        return {"range": Family("uniform values, since no input can be stressed", {})}
    # Attention's values stay ordinary, so that wrong weights show in the result.
    lead = [name for name in data if (op.kind, name) != ("attention", "v")]
    top = max(sources[name].domain.reach for name in lead)
    least = 16 * max(sources[name].dtype.smallest_normal for name in lead)
    steps = [step for step in _STEPS if min(least, 1) <= step < top] + [top]

    found = {name: Family(story, dict.fromkeys(lead, make)) for name, story, make in _scales(steps)}
    singles = [*_outliers(top), *_half_overflow(top)]
    if "eps" in op.params:
        singles += _near_eps()
    if _has_masks(sources[lead[0]]):
        singles += _masks(top)
    found |= {name: Family(story, {lead[0]: make}) for name, story, make in singles}
    if len(data) > 1:
        found |= _several(data, sources, steps)
    if op.kind == "attention":
        found |= _keys(top)
    return found


Named = tuple[str, str, Maker]


def _scales(steps: list[float]) -> Iterator[Named]:
    def at(step: float) -> Iterator[Named]:
        yield f"scaled:{step:g}", f"values scaled to ±{step:g}", lambda r: r.noise * step
        yield from signed(step)
        yield from signed(-step)

    def signed(c: float) -> Iterator[Named]:
        word = "positive" if c > 0 else "negative"
        yield f"constant:{c:g}", f"rows that are {c:g} throughout", lambda r: np.array(c)
        if abs(c) in (steps[0], 1, 100, 1e3, steps[-1]):
            yield (
                f"{word}:{abs(c):g}",
                f"rows that are all {word}, up to {c:g}",
                lambda r: (r.noise + 1.01) / 2.01 * c,
            )
        if abs(c) >= 10:
            yield (
                f"shifted:{c:g}",
                f"rows shifted to {c:g}",
                lambda r: c - np.sign(c) * (r.usual + r.width),
            )
        if c >= 1:
            for bits in (6, 11, 16):
                yield narrow(c, c * 2.0**-bits)

    def narrow(mean: float, spread: float) -> Named:
        story = f"a mean of {mean:g} with a spread of only {spread:.2g}"
        return f"narrow:{mean:g}:{spread:.2g}", story, lambda r: mean + (r.noise - 1) * spread

    for step in steps:
        yield from at(step)


def _outliers(top: float) -> Iterator[Named]:
    def spike(height: float, turn: int) -> Named:
        story = f"one value at {height:g}, in the first, the last or a block's edge column"
        return (
            f"spike:{height:g}:{turn}",
            story,
            lambda r: np.where(r.column == r.place(turn), height, r.usual),
        )

    def ramp(end: float) -> Named:
        story = f"rows that run steadily from {-end:g} to {end:g}"
        return (
            f"ramp:{end:g}",
            story,
            lambda r: np.linspace(-end, end, r.noise.shape[1]) + r.noise / 64,
        )

    high = min(500, top)
    yield from (
        spike(sign * height, turn) for sign in (1, -1) for height in (high, top) for turn in (0, 1)
    )
    yield from (ramp(sign * end) for sign in (1, -1) for end in (min(8, top), high))
    yield "apart", "rows that lie hundreds apart", lambda r: r.usual + high * (r.row % 3 - 1) / 2
    yield (
        "ties",
        "a few distinct values, each many times",
        lambda r: np.floor(2 * r.noise) * r.width / 2,
    )
    yield "zeros", "rows of zeros among ordinary ones", lambda r: r.usual * (r.row % 2)
    yield (
        "twins",
        "the largest value twice in a row",
        lambda r: np.where(
            (r.column == r.anywhere()) | (r.column == r.anywhere()), 2 * r.width, r.usual
        ),
    )


def _half_overflow(top: float) -> Iterator[Named]:
    """Sums that fit in half precision, though the partial sums of one order or another don't."""

    def pairs(r: Rows) -> Array:
        # Two large values a stride apart meet in one lane or one step of a tree.
        stride = 2 ** (r.row % 12)
        stride = np.where(2 * stride < r.noise.shape[1], stride, 1)
        large = (r.column == 0) | (r.column == stride)
        back = r.column[:, ::-1]
        return r.usual + min(4e4, top) * (1.0 * large - ((back == 0) | (back == stride)))

    def halves(r: Rows) -> Array:
        cols = r.noise.shape[1]
        return r.noise + np.sign((cols - 1) / 2 - r.column) * min(4e5 / cols, top)

    story = "partial sums that overflow half precision, though the whole sum fits"
    yield "overflow:pairs", story, pairs
    yield "overflow:halves", story, halves
    yield (
        "overflow:alternating",
        story,
        lambda r: halves(r)[
            :, np.argsort(r.column[0] % ((r.noise.shape[1] + 1) // 2), kind="stable")
        ],
    )


def _near_eps() -> Iterator[Named]:
    def around(mean: float, ratio: float) -> Named:
        story = f"a variance of about {ratio:g} × eps, round a mean of {mean:g}"
        return (
            f"eps:{mean:g}:{ratio:g}",
            story,
            lambda r: mean + r.noise * math.sqrt(3 * ratio * abs(r.values["eps"])),
        )

    yield from (around(mean, ratio) for mean in (0, 1) for ratio in (0.1, 1, 10))


def _masks(top: float) -> Iterator[Named]:
    def masked(name: str, shift: float, survives: Maker) -> Named:
        story = f"long runs masked with −inf, and survivors near {shift:g}"
        return (
            f"masked:{name}:{shift:g}",
            story,
            lambda r: np.where(survives(r), r.usual + shift, -math.inf),
        )

    for shift in (0, -top):
        yield masked("one", shift, lambda r: r.column == r.place())
        yield masked("front", shift, lambda r: r.column >= r.place(1))
        yield masked("back", shift, lambda r: r.column <= r.place())
        yield masked("most", shift, lambda r: (r.column == r.anywhere()) | (r.noise > 0.9))


def _several(
    data: list[str], sources: Mapping[str, Source], steps: list[float]
) -> dict[str, Family]:
    def near(c: float) -> Maker:
        return lambda r: c - np.sign(c) * np.minimum(r.width, abs(c)) * np.abs(r.noise)

    def scaled(reach: float) -> Maker:
        return lambda r: r.noise * reach

    found = {}
    for name in data:
        reach = sources[name].domain.reach
        found[f"alone:{name}"] = Family(f"{name} alone scaled to ±{reach:g}", {name: scaled(reach)})
        found[f"alone:{name}:high"] = Family(
            f"{name} alone shifted to {reach:g}", {name: near(reach)}
        )
    first, second = data[:2]
    for c in (sign * step for step in steps if step >= 1 for sign in (1, -1)):
        story = f"{first} near {c:g} and {second} near {-c:g}, at opposite ends"
        found[f"opposite:{c:g}"] = Family(story, {first: near(c), second: near(-c)})
    for name, story, make in _half_overflow(steps[-1]):
        found[f"{name}:ones"] = Family(story, {first: make, second: lambda r: np.array(1.0)})
    return found


def _keys(top: float) -> dict[str, Family]:
    def key(r: Rows) -> Array:
        return r.column // int(r.values["dim"])

    def spike(place: int) -> Maker:
        return lambda r: np.where(key(r) == place % int(r.values["kv_len"]), top, r.usual)

    def ramp(end: float) -> Maker:
        return lambda r: r.usual + end * (2 * key(r) / r.values["kv_len"] - 1)

    def facing(keys: Maker) -> dict[str, Maker]:
        return {"q": lambda r: 1 + r.noise / 2, "k": keys}

    story = "one key that scores hundreds above the rest"
    found = {f"key:{p}": Family(story, facing(spike(p))) for p in _BLOCK_EDGES[:12]}
    story = "scores that rise or fall steadily from key to key"
    return found | {f"keys:{e:g}": Family(story, facing(ramp(e))) for e in (2, -2, top, -top)}


def _has_masks(source: Source) -> bool:
    return source.dtype.has_infinity and source.domain.intervals[0][0] == -math.inf
