"""A case's errors, reduced to what a plot needs; and its tensors, for a closer look."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from kernel_ledger.claims.base import Claim
from kernel_ledger.claims.numeric import ABSOLUTE
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import writing
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.tally import Observation
from kernel_ledger.ledger.records import Profile

_POINTS = 96
_TILES = (16, 64)
_ELEMENTS = 8


def profile(contract: Contract, device: str, claim: Claim, one: Observation) -> Profile:
    """A claim that bounds no error of its own is shown by the absolute error, with no bound."""
    metric, bound = (claim.metric, claim.bound) if claim.metric else (ABSOLUTE, np.nan)
    error_metrics = ErrorMetrics.of(contract, one.output)
    errors = error_metrics.errors(metric, one.got.ravel(), floats.widened(one.expected).ravel())
    against, values = next(iter(one.aligned.items()), ("expected", one.expected))
    values = floats.widened(values).ravel()

    # Groups of equal count, so that inputs which span many binades are still told apart.
    order = np.argsort(values)
    groups = np.array_split(order[np.isfinite(values[order])], _POINTS)
    peaks = [group[errors[group].argmax()] for group in groups if group.size]
    worst = np.argsort(-errors, kind="stable")[:_ELEMENTS]
    return Profile(
        kernel=contract.name,
        device=device,
        case=one.case.label,
        claim=metric,
        bound=bound,
        output=one.output,
        shape=one.got.shape,
        against=against,
        curve=tuple((float(values[place]), _brief(errors[place])) for place in peaks),
        tiles=tuple(tuple(map(_brief, row)) for row in _tiles(errors, one.got.shape)),
        elements=tuple(one.element(int(place)) for place in worst),
    )


def save_tensors(file: Path, one: Observation) -> None:
    arrays: dict[str, Any] = {
        **one.inputs,
        "got": floats.widened(one.got),
        "expected": one.expected,
    }
    named = {f"{k}_" if k in ("file", "case", "output") else k: v for k, v in arrays.items()}
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, case=one.case.label, output=one.output, **named)


def _tiles(errors: Array, shape: tuple[int, ...]) -> Array:
    tiles = errors.reshape(-1, shape[-1] if shape else 1)
    for axis, most in enumerate(_TILES):
        length = tiles.shape[axis]
        tiles = np.maximum.reduceat(tiles, np.unique(np.arange(most) * length // most), axis=axis)
    return tiles


def _brief(value: float) -> float:
    return float(f"{value:.3g}")
