"""Launching a case over different fills of its bands and outputs, to see whether they matter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.launching import LARGE, LARGE_NEGATIVE, NAN, ZERO, BoundCase, Fill

# NaN spoils a sum but not a maximum, and a large number spoils a maximum but not a minimum.
FILLS = (Fill(NAN, NAN), Fill(LARGE, LARGE), Fill(LARGE_NEGATIVE, LARGE_NEGATIVE))
CALM = Fill(ZERO, ZERO)
_REPEATS = 12  # Atomic sums in 16 bits differ by about as much as a leak must, and may repeat.
_WORDS = {NAN: "NaN", LARGE: "a large number", LARGE_NEGATIVE: "a large negative number"}


@dataclass(frozen=True)
class MemoryCheck:
    outputs: Sequence[Tensors]  # of the launches that the numeric claims should judge
    fault: str | None = None
    element: tuple[str, int, float] | None = None  # where the fault shows, and as what
    fill: Fill = FILLS[0]  # one under which the kernel gives `outputs` again


def check(bound: BoundCase, fills: Sequence[Fill]) -> MemoryCheck:
    launches = [bound.launch(fill) for fill in fills]
    outputs = [launch.outputs for launch in launches]
    damage = next(filter(None, (launch.damage for launch in launches)), None)
    if all(same_bytes(outputs[0], other) for other in outputs[1:]):
        return MemoryCheck(outputs, damage)

    calm = bound.launch(CALM).outputs
    for name, first in outputs[0].items():
        # Adding to NaN or to a large number leaves it as it was, but adding to zero does not.
        poisons = [*(fill.poison for fill in fills), ZERO]
        held = [_holds_only(o[name], p) for o, p in zip([*outputs, calm], poisons, strict=True)]
        unwritten = np.flatnonzero(np.all(held, axis=0))
        if unwritten.size:
            # So far the bands held the same bytes, which a read outside could have brought here.
            apart = bound.launch(Fill(ZERO, LARGE)).outputs[name]
            unwritten = unwritten[_holds_only(apart, LARGE)[unwritten]]
        if unwritten.size and np.array_equal(np.all(held, axis=0), np.all(held[:-1], axis=0)):
            fault = f"it never writes {unwritten.size:,} of the {first.size:,} elements of {name}"
            return MemoryCheck([calm], fault, _element(outputs[0], name, int(unwritten[0])), CALM)

    for fill, stirred in zip(fills, outputs, strict=True):
        # A race gives other results too, but not the same ones again on demand.
        if (place := _gross(calm, stirred)) and all(
            not _gross(earlier, bound.launch(again).outputs)
            for earlier, again in [(calm, CALM), (stirred, fill)] * _REPEATS
        ):
            return MemoryCheck([calm], _leak(bound, fill, calm), _element(stirred, *place), CALM)
    return MemoryCheck(outputs, damage)


def same_bytes(first: Tensors, second: Tensors) -> bool:
    return all(np.array_equal(floats.bits(first[k]), floats.bits(second[k])) for k in first)


def _leak(bound: BoundCase, fill: Fill, calm: Tensors) -> str:
    what = _WORDS[fill.band]
    if _gross(calm, bound.launch(Fill(ZERO, fill.poison)).outputs):
        return (
            f"the result depends on what an output or scratch buffer held before ({what}); "
            "if callers clear it, say so with `zeroed`"
        )
    names = [*bound.contract.inputs, *bound.contract.scratch]
    culprits = (n for n in names if _gross(calm, bound.launch(Fill(fill.band, ZERO, n)).outputs))
    return (
        f"it reads outside {next(culprits, 'its tensors')}: {what} placed there reaches the result"
    )


def _gross(first: Tensors, second: Tensors) -> tuple[str, int] | None:
    """The first element that differs by more than another order of summing could explain."""
    for name in first:
        a, b = floats.widened(first[name]).ravel(), floats.widened(second[name]).ravel()
        scale = (
            np.abs(a[np.isfinite(a)]).max(initial=0) if first[name].dtype.kind not in "iub" else 0
        )
        with np.errstate(all="ignore"):
            apart = ~np.isclose(a, b, rtol=0, atol=scale / 64, equal_nan=True)
        if apart.any():
            return name, int(apart.argmax())
    return None


def _holds_only(array: Array, byte: int) -> Array:
    pattern = int.from_bytes(bytes([byte]) * array.itemsize)
    found: Array = floats.bits(array).ravel() == pattern
    return found


def _element(outputs: Mapping[str, Array], name: str, place: int) -> tuple[str, int, float]:
    return name, place, float(outputs[name].flat[place])
