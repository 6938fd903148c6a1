"""Inputs of indices: the ends of their range, repeats and runs, which even draws seldom give."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.family import Family, Tensors
from kernel_ledger.cases.sampling import InputSets, Stream, ValueSet
from kernel_ledger.core.floats import Array
from kernel_ledger.ops.model import Op

# From a set of values and a count, to places in the set's order.
_Picker = Callable[[ValueSet, int, Stream], Array]

_FEW, _LONGEST_RUN = 3, 40


def families(
    op: Op, names: Sequence[str], sources: Callable[[Case], Mapping[str, InputSets]]
) -> Iterator[Family]:
    """A sum of repeats may be longer than a claim was made for, so the stress bound judges them."""
    groups = [names, *([name] for name in names if names[1:])] if names else []
    for group in groups:
        lead = "indices" if group is names else group[0]
        for kind, (story, picker) in _PICKERS.items():
            draw = partial(_draw, op, group, sources, picker)
            yield Family(f"{lead}:{kind}", f"{story}, in {', '.join(group)}", draw)


def with_ends(drawn: Array, values: ValueSet) -> Array:
    """The ends of each interval, in the middle of a tensor that has room for as many others."""
    ends = values.at(_end_places(values))
    if drawn.size >= 2 * len(ends):
        drawn.reshape(-1)[drawn.size // 2 :][: len(ends)] = ends
    return drawn


def _draw(
    op: Op,
    names: Sequence[str],
    sources: Callable[[Case], Mapping[str, InputSets]],
    picker: _Picker,
    case: Case,
) -> Tensors:
    drawn = {}
    for name in names:
        values, shape = sources(case)[name].range, op.shape(name, case.values)
        places = picker(values, math.prod(shape), Stream(*case.key(op, name)))
        drawn[name] = values.at(places.astype(np.uint64)).reshape(shape)
    return drawn


def _end_places(values: ValueSet) -> Array:
    stops = np.cumsum([0, *(span.stop - span.start for span in values.spans)], dtype=object)
    return np.array(sorted({*stops[:-1], *(stops[1:] - 1)}), np.uint64)


def _first(values: ValueSet, count: int, stream: Stream) -> Array:
    """Of the last interval, since one before it holds marks such as −100."""
    last = values.spans[-1]
    return np.full(count, values.count - (last.stop - last.start), np.uint64)


def _last(values: ValueSet, count: int, stream: Stream) -> Array:
    return np.full(count, values.count - 1, np.uint64)


def _ends(values: ValueSet, count: int, stream: Stream) -> Array:
    ends = _end_places(values)
    picked: Array = ends[stream.below(len(ends), count)]
    return picked


def _repeats(values: ValueSet, count: int, stream: Stream) -> Array:
    picked: Array = stream.below(values.count, _FEW)[stream.below(_FEW, count)]
    return picked


def _runs(values: ValueSet, count: int, stream: Stream) -> Array:
    lengths = 1 + stream.below(min(_LONGEST_RUN, count // 3 + 1), count).astype(np.intp)
    run = np.searchsorted(np.cumsum(lengths), np.arange(count), side="right")
    picked: Array = np.sort(stream.below(values.count, count)[run])
    return picked


def _rising(values: ValueSet, count: int, stream: Stream) -> Array:
    """They end at the last index."""
    length = min(values.count, count)
    return np.uint64(values.count - 1) - (np.arange(count)[::-1] % length).astype(np.uint64)


_PICKERS: dict[str, tuple[str, _Picker]] = {
    "first": ("the first index throughout", _first),
    "last": ("the last index throughout", _last),
    "ends": ("only the ends of the range", _ends),
    "repeats": ("a few indices, each many times", _repeats),
    "sorted": ("sorted runs of one index", _runs),
    "rising": ("indices that follow each other, up to the last", _rising),
}
