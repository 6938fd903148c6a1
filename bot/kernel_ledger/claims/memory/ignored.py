"""Finding what the reference ignores in an input: spare slots, masked keys, unused rows."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.sampling import Stream
from kernel_ledger.claims.nans import carriers
from kernel_ledger.claims.nans.probing import Draw, Region, corners, is_same, small_cases
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.engine.running import CaseRunner

_SEVERAL_TILES = 301
_REDRAWS = 6


def poisons(dtype: DType) -> dict[str, float]:
    """NaN spoils a sum, but a maximum may skip it, and WGSL may do as it likes with one."""
    return {"nan": math.nan, "large": dtype.largest / 2, "negative": dtype.lowest / 2}


def roomy_cases(runner: CaseRunner) -> list[Case]:
    """Each axis in turn long and ragged, and as long as the author has it, to outgrow a window."""
    op, stated = runner.contract.op, runner.contract.cases
    small = {size: int(op.small[size]) for size in op.sizes}
    shapes = [small]
    for size in (size for size in op.sizes if size not in op.independent):
        longest = max(int(case[size]) for case in stated)
        lengths = [_SEVERAL_TILES, *([longest + 3] if longest > _SEVERAL_TILES else [])]
        shapes += [small | {size: length} for length in lengths]
    # The author's own may fix parameters, or have sizes that only make room together.
    least = min(stated, key=lambda case: math.prod(case[size] for size in op.sizes))
    return small_cases(runner.cases, [*shapes, least])


class IgnoredRegions:
    """Those of one draw. One ignored element is found first, and its region is grown from it."""

    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.contract = draw.runner.contract

    def __iter__(self) -> Iterator[Region]:
        for name in (name for name in self.draw.inputs if self.contract.dtypes[name].is_float):
            if self.contract.op.inputs[name].role == "gradient":
                continue  # It has no spare slots: the layer above works out every element.
            found: list[Region] = []
            for turn, seed in enumerate(self._seeds(name)):
                if any(one.covers(seed) for one in found):
                    continue
                if _is_blind(self.draw, seed, math.nan):
                    found += islice(filter(self.is_ignored, (self._grown(seed, turn), seed)), 1)
            # A reference may work out for itself what a kernel is given in a table.
            whole = Region(name, tuple(map(range, self.draw.inputs[name].shape)))
            if name in carriers(self.contract) or whole not in found:
                yield from found

    def is_ignored(self, region: Region) -> bool:
        """Whatever it holds, and whatever the other floats are: not by the luck of this draw."""
        values = poisons(self.contract.dtypes[region.name]).values()
        if not all(_is_blind(self.draw, region, value) for value in values):
            return False
        # An ordinary value too, since a test such as |x| < 1 fails alike for all the poisons.
        ordinary = self.draw.inputs[region.name][region.slices]
        return all(
            _is_blind(other, region, value)
            for other in self._other_draws
            for value in (math.nan, floats.widened(ordinary))
        )

    def _seeds(self, name: str) -> Iterator[Region]:
        """The corners; then each axis's ends, at random places along the others."""
        shape = self.draw.inputs[name].shape
        yield from (Region.at(name, index) for index in corners(shape))
        stream = Stream("ignored", *self.draw.case.key(self.contract.op, name))
        for axis, length in enumerate(shape):
            for end in (length - 1, 0):
                anywhere = Region.at(name, (int(stream.below(n, 1)[0]) for n in shape))
                yield anywhere.along(axis, range(end, end + 1))

    def _grown(self, region: Region, turn: int) -> Region:
        """First over whole axes, to make a slice of it, and then as far as it goes along others."""
        axes = list(enumerate(self.draw.inputs[region.name].shape))
        partial = []
        for axis, length in axes[:: -1 if turn % 2 else 1]:
            if _is_blind(self.draw, wider := region.along(axis, range(length)), math.nan):
                region = wider
            else:
                partial.append((axis, length))
        for axis, length in partial:
            region = self._stretched(region, axis, length)
        return region

    def _stretched(self, region: Region, axis: int, length: int) -> Region:
        def matters(start: int, stop: int) -> bool:
            return not _is_blind(self.draw, region.along(axis, range(start, stop)), math.nan)

        at = region.box[axis].start
        start = bisect.bisect(range(at), False, key=lambda start: not matters(start, at + 1))
        more = bisect.bisect(range(at + 2, length + 1), False, key=lambda stop: matters(at, stop))
        return region.along(axis, range(start, at + 1 + more))

    @cached_property
    def _other_draws(self) -> list[Draw]:
        """With the same indices, masks and tables, since those say what is ignored."""
        draw, names = self.draw, carriers(self.contract)
        return [
            Draw(draw.runner, draw.case, {**draw.inputs, **{k: other[k] for k in names}})
            for other in self._other_inputs(names)
        ]

    def _other_inputs(self, names: list[str]) -> Iterator[Tensors]:
        """Each input at each end of its range, where a rare gate opens; then fresh ones."""
        draw, maker = self.draw, self.draw.runner.maker
        for name in names:
            ends, tensor = maker.sources_at(draw.case)[name].range.ends, draw.inputs[name]
            for end in (ends[0][0], ends[-1][1]):
                yield {**draw.inputs, name: np.full_like(tensor, end)}
        for turn in range(1, _REDRAWS + 1):
            yield maker.make(replace(draw.case, seed=draw.case.seed + turn))


def _is_blind(draw: Draw, region: Region, value: float | floats.Array) -> bool:
    answer = draw.ask(region, value)
    return answer is not None and is_same(answer[1], draw.expected)
