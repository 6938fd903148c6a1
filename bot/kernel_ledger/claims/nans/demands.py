"""What is asked of each output element, with a NaN in one input element.

| the reference gives | it depends on that element | the kernel must give |
|---|---|---|
| a number | no | that number |
| a number | yes | that number, but see `_excused` |
| NaN | no, as in 0 × NaN under a mask | anything |
| NaN | yes | NaN, under `propagate` |
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernel_ledger.claims.nans import CONTAIN, NONE, PROPAGATE
from kernel_ledger.claims.nans.probing import Draw, Region
from kernel_ledger.claims.stress.bound import largest
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.tally import Observation
from kernel_ledger.engine.ties import Ties
from kernel_ledger.ops.catalogue import is_catalogued

# Times the largest input: past any rival in a maximum, but not past a mask that adds −10,000.
_PROBES = (0, 2, -2, 32, -32)
_ROUNDING = 2.0**-30  # of float64, after a long sum


@dataclass(frozen=True)
class Miss:
    detail: str
    holds_at: str  # the strongest level that it leaves standing
    observation: Observation | None = None
    place: int = 0


def misses(
    level: str, draw: Draw, element: Region, one: Observation, past_bound: Array
) -> Iterator[Miss]:
    """`one` is an output of the launch with the NaN, and `past_bound` marks its flat elements."""
    is_float = draw.runner.contract.dtypes[one.output].is_float
    is_nan, expected = np.isnan(floats.widened(one.got)).ravel(), one.expected.ravel()
    wrong = past_bound & np.isfinite(expected)
    # The forward pass shows its own NaN, and how that is differentiated is anyone's choice.
    owed = not one.op.is_gradient(one.output) or one.op.inputs[element.name].role == "gradient"
    dropped = np.isnan(expected) & ~is_nan & (is_float and owed and level == PROPAGATE)
    if not (wrong.any() or dropped.any()):
        return
    depends = _dependents(draw, element, one)
    # At a kink, a right gradient may not depend on it at all.
    ties = Ties(draw.runner.reference, draw.seen, draw.case.values, draw.expected)
    untied = ~ties.marks(one.output).ravel()
    dropped &= untied
    if one.op.is_gradient(one.output):
        role = one.op.inputs[element.name].role
        # A slope of 0 may be multiplied by the NaN; and padding by a weight, as in a convolution.
        wrong &= ~(is_nan & ((expected == 0) | (role == "weight")))
        wrong &= untied | (role != "gradient")  # Any of a tie may be sent it.
    differs = wrong & depends & owed & ~_excused(level, one, is_float, is_nan)
    for faulty, fault, holds_at in (
        (wrong & ~depends, "is wrong, though it does not depend on that element", NONE),
        (differs, "is not the number that the reference gives", NONE if is_float else CONTAIN),
        (dropped & depends, "is not NaN, though it depends on that element", CONTAIN),
    ):
        if faulty.any():
            place = int(faulty.argmax())
            index = ", ".join(map(str, np.unravel_index(place, one.got.shape)))
            yield Miss(f"{one.output}[{index}] {fault}", holds_at, one, place)


def _excused(level: str, one: Observation, is_float: bool, is_nan: Array) -> Array:
    """Where a number that the reference makes of a NaN is not the only right answer."""
    if is_float:
        # Libraries differ: the sign of NaN is 0 in PyTorch, and NaN in NumPy.
        return is_nan & is_catalogued(one.op)
    # An index passes a NaN on by pointing to it. But a contract's code may have cast one, to junk.
    return np.full_like(is_nan, level != PROPAGATE or bool(one.op.reference))


def _dependents(draw: Draw, element: Region, one: Observation) -> Array:
    """The flat elements of an output that move when one input element takes other values."""
    dtypes, usual = draw.runner.contract.dtypes, draw.expected[one.output]
    sizes = (largest(np.abs(tensor)) for k, tensor in draw.seen.items() if dtypes[k].is_float)
    size, dtype = max(1.0, *map(float, sizes)), dtypes[element.name]
    values = (float(np.clip(probe * size, dtype.lowest, dtype.largest)) for probe in _PROBES)
    answers = [found[1][one.output] for value in values if (found := draw.ask(element, value))]
    tried = np.array([result.ravel() for result in (usual, one.expected, *answers)], float)
    with np.errstate(all="ignore"):
        moved: Array = np.fmax.reduce(tried) - np.fmin.reduce(tried)
        return moved > _ROUNDING * largest(np.abs(usual))
