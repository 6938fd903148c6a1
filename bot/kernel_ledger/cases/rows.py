"""Hard rows. Each maker gives one input as a matrix, whose rows are what the op works along."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernel_ledger.cases.sampling import Stream
from kernel_ledger.core.floats import Array

# The first and last places, then both sides of each likely block size.
BLOCK_EDGES = (0, -1, 1, -2, *(2**k - d for k in (5, 6, 7, 8, 9, 10, 11, 2, 3, 4) for d in (1, 0)))


@dataclass(frozen=True)
class Rows:
    """What a maker works from."""

    noise: Array  # uniform in ±1
    width: float  # half the width of the input's range
    inner: int  # the length of the last axis, where several make up a row
    epsilon: float  # what the op adds to a variance
    stream: Stream

    @property
    def cols(self) -> int:
        return int(self.noise.shape[1])

    @property
    def usual(self) -> Array:
        return self.noise * self.width

    @property
    def column(self) -> Array:
        return np.arange(self.cols)[None, :]

    @property
    def row(self) -> Array:
        return np.arange(len(self.noise))[:, None]

    @property
    def key(self) -> Array:
        """Which key a column belongs to, where all that one query attends to make a row."""
        return self.column // self.inner

    @property
    def keys(self) -> int:
        return self.cols // self.inner

    def edge(self, turn: float = 0) -> Array:
        """For each row, another column: the first, the last, or one at the edge of a block."""
        edges = list(dict.fromkeys(edge % self.cols for edge in BLOCK_EDGES if edge < self.cols))
        return np.take(edges, int(turn) * len(self.noise) + self.row, mode="wrap")

    def anywhere(self) -> Array:
        return self.stream.below(self.cols, len(self.noise)).astype(np.int64)[:, None]


@dataclass(frozen=True)
class Maker:
    name: str
    story: str
    make: Callable[[Rows], Array]


def _tells(story: str) -> Callable[[Callable[..., Array]], Callable[..., Maker]]:
    """Turn `f(rows, *numbers)` into `f(*numbers)`, a maker that is named after them."""

    def decorate(function: Callable[..., Array]) -> Callable[..., Maker]:
        def maker(*numbers: float) -> Maker:
            name = ":".join([function.__name__, *(f"{number:g}" for number in numbers)])
            return Maker(name, story.format(*numbers), lambda rows: function(rows, *numbers))

        return maker

    return decorate


@_tells("values scaled to ±{:g}")
def scaled(r: Rows, size: float) -> Array:
    return r.noise * size


@_tells("rows that are {:g} throughout")
def constant(r: Rows, value: float) -> Array:
    return np.array(value)


@_tells("rows of one sign, out to {:g}")
def one_sign(r: Rows, end: float) -> Array:
    return (r.noise + 1.01) / 2.01 * end


@_tells("rows shifted to {:g}")
def shifted(r: Rows, end: float) -> Array:
    return end - math.copysign(min(r.width, abs(end) / 4), end) * (r.noise + 1)


@_tells("a mean of {0:g}, with a spread 2^{1:g} times smaller")
def narrow(r: Rows, mean: float, bits: float) -> Array:
    return mean * (1 + (r.noise - 1) * math.ldexp(1, -int(bits)))


@_tells("a variance of about {1:g} × eps, round a mean of {0:g}")
def near_eps(r: Rows, mean: float, ratio: float) -> Array:
    return mean + r.noise * math.sqrt(3 * ratio * abs(r.epsilon))


@_tells("one value at {0:g}, in the first, the last or a block's edge column")
def spike(r: Rows, height: float, turn: float) -> Array:
    return np.where(r.column == r.edge(turn), height, r.usual)


@_tells("rows that run steadily through zero to {:g}")
def ramp(r: Rows, end: float) -> Array:
    return np.linspace(-end, end, r.cols) + r.noise / 64


@_tells("rows that lie {:g} apart")
def apart(r: Rows, distance: float) -> Array:
    return r.usual + distance * (r.row % 3 - 1)


@_tells("a few distinct values, each many times")
def ties(r: Rows) -> Array:
    return np.floor(2 * r.noise) * (r.width / 2)


@_tells("the largest value twice in each row")
def twins(r: Rows) -> Array:
    return np.where((r.column == r.anywhere()) | (r.column == r.anywhere()), 2 * r.width, r.usual)


@_tells("rows of zeros among ordinary ones")
def zeros(r: Rows) -> Array:
    return np.where(r.row % 2, r.usual, 0)


_OVERFLOW = "partial sums that overflow half precision, though the whole sum fits"


@_tells(_OVERFLOW)
def overflow_pairs(r: Rows) -> Array:
    # Two large values a stride apart meet in one lane, or in one step of a tree.
    stride = np.where(2 ** (r.row % 12) < r.cols / 2, 2 ** (r.row % 12), 1)
    large = np.where((r.column == 0) | (r.column == stride), 4e4, 0)
    return r.usual + large - large[:, ::-1]


@_tells(_OVERFLOW)
def overflow_halves(r: Rows) -> Array:
    return r.noise + np.where(2 * r.column < r.cols, 4e5, -4e5) / r.cols


@_tells(_OVERFLOW)
def overflow_alternating(r: Rows) -> Array:
    return r.noise + np.where(r.column % 2, 4e5, -4e5) / r.cols


@_tells("all masked with −inf but one value, near {:g}")
def masked_all(r: Rows, shift: float) -> Array:
    return np.where(r.column == r.edge(), r.usual + shift, -math.inf)


@_tells("a run masked with −inf, then values near {:g}")
def masked_front(r: Rows, shift: float) -> Array:
    return np.where(r.column >= r.edge(1), r.usual + shift, -math.inf)


@_tells("values near {:g}, then a run masked with −inf")
def masked_back(r: Rows, shift: float) -> Array:
    return np.where(r.column <= r.edge(), r.usual + shift, -math.inf)


@_tells("a scattered few values near {:g}, and the rest masked with −inf")
def masked_most(r: Rows, shift: float) -> Array:
    return np.where((r.column == r.anywhere()) | (r.noise > 0.9), r.usual + shift, -math.inf)


@_tells("key {1:g} scores hundreds above the rest")
def key_spike(r: Rows, height: float, place: float) -> Array:
    return np.where(r.key == place % r.keys, height, r.usual)


@_tells("keys that run steadily through zero to {:g}")
def key_ramp(r: Rows, end: float) -> Array:
    return r.usual + end * (2 * r.key / r.keys - 1)
