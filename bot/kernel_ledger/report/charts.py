"""A profile's two charts: the error against the input, and where in the tensor it lies."""

from __future__ import annotations

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from kernel_ledger.ledger.records import Profile
from kernel_ledger.report.figures import number
from kernel_ledger.report.markup import printable

# Mid-tones, which show on a light page and on a dark one.
WITHIN, OVER, WILD, BOUND = "#2f7df0", "#e8710a", "#c92fb4", "#768390"
_MOST_DECADES = 40


def curve(chart: Axes, profile: Profile) -> None:
    against = "expected value" if profile.against == "expected" else printable(profile.against)
    chart.set_title(f"{printable(profile.claim)}, against {against}")
    places = _input_axis(chart, [value for value, _ in profile.curve], against)
    errors = [error for _, error in profile.curve]
    *heights, bound = _error_axis(chart, [*errors, profile.bound])

    keys = {WITHIN: "finite"}
    if math.isfinite(profile.bound):
        keys = {WITHIN: "within the claim", OVER: "over the claim"}
        chart.axhline(bound, color=BOUND, linestyle="--", label=f"claim {number(profile.bound)}")
    for colour, label in (keys | {WILD: "NaN or infinite"}).items():
        some = [n for n, error in enumerate(errors) if _colour(profile, error) == colour]
        x, y = [places[n] for n in some], [heights[n] for n in some]
        chart.plot(x, y, "o", color=colour, label=label)
    chart.legend(loc="upper center", bbox_to_anchor=(0.45, -0.17), ncols=4)


def tiles(chart: Axes, profile: Profile) -> None:
    *leading, columns = profile.shape or (1,)
    rows = math.prod(leading)
    chart.set_title(f"Where in {printable(profile.output)}{list(profile.shape)}")
    if any(map(any, profile.tiles)):
        edges = (-0.5, columns - 0.5, rows - 0.5, -0.5)
        chart.imshow(_painted(profile), aspect="auto", interpolation="none", extent=edges)
        note, height = "A stronger tile is worse.", -0.25
    else:
        chart.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
        note, height = "Every element is exact.", 0.5
    chart.text(0.5, height, note, ha="center", transform=chart.transAxes)
    chart.set_xticks([0, columns - 1], ["0", f"{columns - 1:,}" * (columns > 1)])
    chart.set_yticks([0, rows - 1], ["row 0", f"{rows - 1:,}"] if rows > 1 else ["", ""])
    chart.set_xlabel("column" if rows > 1 else "index")


def _input_axis(chart: Axes, values: Sequence[float], name: str) -> Sequence[float]:
    """Where each of the sorted values lies: at itself, or at its rank where they would pile up."""
    span = values[-1] - values[0] if values else 0
    if 1e-100 < span < 1e100:  # matplotlib's own arithmetic overflows near float64's ends
        spots = {round(20 * (value - values[0]) / span) for value in values}
        if len(spots) >= min(len(set(values)), 20) / 2:
            chart.locator_params("x", nbins=5)
            chart.xaxis.set_major_formatter(lambda value, _: number(value, 7))
            chart.set_xlabel(name)
            return values
    ranks = sorted({(len(values) - 1) * step // 4 for step in range(5)}) if values else []
    chart.set_xticks(ranks, [number(values[rank]) for rank in ranks])
    chart.set_xlabel(f"{name}, by rank")
    return range(len(values))


def _error_axis(chart: Axes, errors: Sequence[float]) -> list[float]:
    """Each error's height. A logarithm has no place for zero or infinity, so each gets a lane."""
    powers = [math.floor(math.log10(error)) for error in errors if 0 < error < math.inf]
    high = max(powers, default=0) + 1
    low = max(min(powers, default=0), high - _MOST_DECADES)
    step = math.ceil((high - low) / 5)
    decades = range(high, low - 1, -step) if powers else ()
    zero, infinite = low - step, high + step
    chart.set_yticks([infinite, *decades, zero], ["NaN, ∞", *map(_decade, decades), "0"])
    chart.set_ylim(zero - step / 3, infinite + step / 3)
    chart.grid(axis="y")
    chart.set_frame_on(False)

    def height(error: float) -> float:
        if not math.isfinite(error):
            return infinite
        return max(math.log10(error), low) if error > 0 else zero

    return list(map(height, errors))


def _painted(profile: Profile) -> list[list[tuple[float, float, float, float]]]:
    """A tile fades over two decades below the worst of its colour."""
    finite = [error for row in profile.tiles for error in row if 0 < error < math.inf]
    worst = {_colour(profile, error): error for error in sorted(finite)}

    def paint(error: float) -> tuple[float, float, float, float]:
        colour = _colour(profile, error)
        if not 0 < error < math.inf:
            return to_rgba(colour, float(error != 0))
        strength = 1 + (math.log10(error) - math.log10(worst[colour])) / 2
        return to_rgba(colour, max(strength, 0.5 if colour == OVER else 0.12))

    return [list(map(paint, row)) for row in profile.tiles]


def _colour(profile: Profile, error: float) -> str:
    """With no bound to go by, only NaN and infinity are sure to be wrong."""
    if not math.isfinite(error):
        return WILD
    return OVER if error > profile.bound else WITHIN


def _decade(power: int) -> str:
    return f"{10**power:g}" if -2 <= power <= 3 else f"1e{power}"
