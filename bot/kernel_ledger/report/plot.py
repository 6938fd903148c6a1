"""A profile as a PNG, where matplotlib is installed."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

from kernel_ledger.core.problems import writing
from kernel_ledger.ledger.records import Profile
from kernel_ledger.report import axes
from kernel_ledger.report.figures import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WITHIN, _OVER, _WILD = (0.12, 0.44, 0.92), (0.91, 0.44, 0.04), (0.69, 0.09, 0.61)


def save_plot(profile: Profile, file: Path) -> bool:
    """False where matplotlib, which is an extra, is missing."""
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError:
        return False

    # Between dollar signs, someone's text would be read as TeX.
    with rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(11, 4.2), layout="constrained")
        figure.suptitle(f"{profile.kernel} on {profile.device}\n{profile.case}", fontsize=10)
        _curve(figure.add_subplot(1, 2, 1), profile)
        _tiles(figure.add_subplot(1, 2, 2), profile)
        with writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(file, format="png", dpi=120)
    return True


def _curve(chart: Axes, profile: Profile) -> None:
    errors, inputs = axes.ErrorAxis.of(profile), axes.InputAxis.of(profile)
    points = list(zip(inputs.places, (error for _, error in profile.curve), strict=True))
    finite = "within the claim" if math.isfinite(profile.bound) else "finite"
    for colour, label in (_WITHIN, finite), (_OVER, "over the claim"), (_WILD, "NaN or infinite"):
        some = [(x, errors.place(error)) for x, error in points if _hue(profile, error) == colour]
        chart.scatter([x for x, _ in some], [y for _, y in some], 14, color=colour, label=label)
    if math.isfinite(profile.bound):
        label = f"claim {number(profile.bound)}"
        chart.axhline(errors.place(profile.bound), color="black", linestyle="--", label=label)
    chart.set_xticks([place for place, _ in inputs.ticks], [text for _, text in inputs.ticks])
    chart.set_yticks([place for place, _ in errors.ticks], [text for _, text in errors.ticks])
    chart.set(xlim=(-0.02, 1.02), ylim=(0, 1), xlabel=inputs.title)
    chart.set_ylabel(f"worst {axes.error_title(profile)}")
    chart.grid(axis="y", alpha=0.3)
    chart.figure.legend(loc="outside lower center", ncols=4, frameon=False)


def _tiles(chart: Axes, profile: Profile) -> None:
    rows, columns = axes.extent(profile)
    image = [
        [(*_hue(profile, error), strength) for error, strength in zip(*pair, strict=True)]
        for pair in zip(profile.tiles, axes.strengths(profile), strict=True)
    ]
    if image:
        edges = (-0.5, columns - 0.5, rows - 0.5, -0.5)
        chart.imshow(image, aspect="auto", interpolation="nearest", extent=edges)
    chart.locator_params(integer=True, min_n_ticks=1)
    chart.set(xlabel=f"column of {profile.output}{list(profile.shape)}", ylabel="row")


def _hue(profile: Profile, error: float) -> tuple[float, float, float]:
    if not math.isfinite(error):
        return _WILD
    return _OVER if axes.misses(profile, error) else _WITHIN
