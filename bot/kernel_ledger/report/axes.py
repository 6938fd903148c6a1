"""Where a profile's figures lie on a chart, from 0 to 1. The page and the plot both draw by it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from kernel_ledger.ledger.records import Profile
from kernel_ledger.report.figures import number

Tick = tuple[float, str]

# A logarithmic axis has no place for zero or infinity, so each gets a lane at one end.
ZERO_LANE, INFINITE_LANE = 0.04, 0.95
_LOWEST, _HIGHEST = 0.16, 0.83
_MOST_DECADES = 40


@dataclass(frozen=True)
class ErrorAxis:
    low: int  # powers of ten; the two are equal where no error is finite and positive
    high: int

    @classmethod
    def of(cls, profile: Profile) -> ErrorAxis:
        errors = [e for _, e in profile.curve] + [e for row in profile.tiles for e in row]
        powers = [math.log10(e) for e in (*errors, profile.bound) if 0 < e < math.inf]
        if not powers:
            return cls(0, 0)
        high = math.floor(max(powers)) + 1
        return cls(max(math.floor(min(powers)), high - _MOST_DECADES), high)

    def place(self, error: float) -> float:
        if not math.isfinite(error):
            return INFINITE_LANE
        return self._power(max(math.log10(error), self.low)) if error > 0 else ZERO_LANE

    @property
    def ticks(self) -> list[Tick]:
        step = math.ceil((self.high - self.low) / 5)
        powers = range(self.high, self.low - 1, -step) if step else ()
        decades = [(self._power(power), _decade(power)) for power in powers]
        return [(INFINITE_LANE, "NaN, ∞"), *decades, (ZERO_LANE, "0")]

    def _power(self, power: float) -> float:
        return _LOWEST + (_HIGHEST - _LOWEST) * (power - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class InputAxis:
    places: tuple[float, ...]  # of each point of the curve
    ticks: tuple[Tick, ...]
    title: str

    @classmethod
    def of(cls, profile: Profile) -> InputAxis:
        values = [value for value, _ in profile.curve]
        title = "expected value" if profile.against == "expected" else profile.against
        # Halved, since the distance between two floats may overflow.
        low, high = min(values, default=0) / 2, max(values, default=0) / 2
        if not 0 < high - low < math.inf:
            return cls((0.5,) * len(values), tuple((0.5, number(v)) for v in values[:1]), title)
        places = [(value / 2 - low) / (high - low) for value in values]
        if len({round(20 * place) for place in places}) >= min(len(set(values)), 20) / 2:
            ticks = tuple(((v / 2 - low) / (high - low), number(v, 7)) for v in _round(low, high))
            return cls(tuple(places), ticks, title)
        # Values of many binades would pile up in one spot.
        last = len(values) - 1
        ranks = sorted({round(last * step / 4) for step in range(5)})
        return cls(
            tuple(rank / last for rank in range(last + 1)),
            tuple((rank / last, number(values[rank])) for rank in ranks),
            f"{title}, by rank",
        )


def misses(profile: Profile, error: float) -> bool:
    """With no bound to go by, only NaN and infinity are sure to be wrong."""
    return not math.isfinite(error) or error > profile.bound


def strengths(profile: Profile) -> list[list[float]]:
    """How strongly each tile is painted. It fades over two decades below the worst of its kind."""
    finite = [error for row in profile.tiles for error in row if 0 < error < math.inf]
    worst = {misses(profile, error): error for error in sorted(finite)}

    def strength(error: float) -> float:
        if not 0 < error < math.inf:
            return float(error != 0)
        over = misses(profile, error)
        return max(1 + (math.log10(error) - math.log10(worst[over])) / 2, 0.5 if over else 0.1)

    return [list(map(strength, row)) for row in profile.tiles]


def error_title(profile: Profile) -> str:
    return {"max_ulp": "error in ulp", "max_relative": "relative error"}.get(
        profile.claim, "absolute error"
    )


def extent(profile: Profile) -> tuple[int, int]:
    """The output as the tiles see it: rows, and columns."""
    return math.prod(profile.shape[:-1]), profile.shape[-1] if profile.shape else 1


def _decade(power: int) -> str:
    return f"{10**power:g}" if -2 <= power <= 3 else f"1e{power}"


def _round(half_low: float, half_high: float) -> list[float]:
    """A few round numbers between the ends."""
    rough = max((half_high - half_low) / 3, 1e-300)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first, last = math.ceil(half_low / step * 2), math.floor(half_high / step * 2)
    return [index * step for index in range(first, last + 1)]
