"""A profile as inline SVG: the error against the input, and where in the tensor it lies."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from kernel_ledger.ledger.records import Profile
from kernel_ledger.report import axes
from kernel_ledger.report.figures import number
from kernel_ledger.report.markup import Markup, tag

_LEFT, _TOP, _WIDTH, _HEIGHT = 58, 8, 400, 190
_SHADES = 5


def curve(profile: Profile) -> Markup:
    errors, inputs = axes.ErrorAxis.of(profile), axes.InputAxis.of(profile)
    parts = [_label(_x(place), _TOP + _HEIGHT + 16, text) for place, text in inputs.ticks]
    for place, text in errors.ticks:
        parts += [_rule(_y(place), "grid"), _label(_LEFT - 6, _y(place) + 4, text, "end")]
    if math.isfinite(profile.bound):
        y = _y(errors.place(profile.bound))
        claim = _label(_LEFT + _WIDTH, y - 5, f"claim {number(profile.bound)}", "end claim")
        parts += [_rule(y, "bound"), claim]
    for place, (value, error) in zip(inputs.places, profile.curve, strict=True):
        tip = tag("title", f"{profile.against} = {number(value, 9)}: {number(error)}")
        kind, y = _kind(profile, error), _y(errors.place(error))
        parts.append(tag("circle", tip, class_=kind, cx=_x(place), cy=y, r=3))
    title = f"Worst {axes.error_title(profile)}, against {inputs.title}"
    return _figure(title, parts, inputs.title)


def tiles(profile: Profile) -> Markup:
    rows, columns = axes.extent(profile)
    parts = list(_tiles(profile))
    parts.append(tag("rect", class_="frame", x=_LEFT, y=_TOP, width=_WIDTH, height=_HEIGHT))
    below = _TOP + _HEIGHT + 16
    parts.append(_label(_LEFT, below, "0", "start"))
    if rows > 1:
        parts.append(_label(_LEFT - 6, _TOP + 10, "row 0", "end"))
        parts.append(_label(_LEFT - 6, _TOP + _HEIGHT, f"{rows - 1:,}", "end"))
    if columns > 1:
        parts.append(_label(_LEFT + _WIDTH, below, f"{columns - 1:,}", "end"))
    return _figure(
        f"Where in {profile.output}{list(profile.shape)}", parts, "column" if rows > 1 else "index"
    )


def legend(profile: Profile) -> Markup:
    bounded = math.isfinite(profile.bound)
    keys = [
        ("within", "within the claim" if bounded else "finite"),
        *[("over", "over the claim")] * bounded,
        ("wild", "NaN or infinite"),
    ]
    swatches = [tag("span", tag("i", class_=kind), text) for kind, text in keys]
    return tag("p", swatches, tag("span", "A stronger tile is worse."), class_="legend")


def _tiles(profile: Profile) -> Iterator[Markup]:
    def paint(error: float, strength: float) -> str | None:
        return f"{_kind(profile, error)} s{math.ceil(strength * _SHADES)}" if strength else None

    # One path for each colour keeps a page of a hundred kernels small.
    paths: dict[str, list[str]] = {}
    for y, (row, strengths) in enumerate(zip(profile.tiles, axes.strengths(profile), strict=True)):
        for colour, run in groupby(enumerate(map(paint, row, strengths)), key=itemgetter(1)):
            columns = [x for x, _ in run]
            if colour:
                width = len(columns)
                paths.setdefault(colour, []).append(f"M{columns[0]} {y}h{width}v1h-{width}z")
    if paths:
        across, down = max(map(len, profile.tiles)), len(profile.tiles)
        fit = f"translate({_LEFT} {_TOP}) scale({_WIDTH / across:g} {_HEIGHT / down:g})"
        drawn = [tag("path", class_=colour, d="".join(runs)) for colour, runs in paths.items()]
        yield tag("g", drawn, class_="tiles", transform=fit)
    else:
        yield _label(_x(0.5), _y(0.5), "every element is exact")


def _kind(profile: Profile, error: float) -> str:
    if not math.isfinite(error):
        return "wild"
    return "over" if axes.misses(profile, error) else "within"


def _figure(title: str, parts: list[Markup], along: str) -> Markup:
    caption = _label(_x(0.5), _TOP + _HEIGHT + 32, along)
    box = f"0 0 {_LEFT + _WIDTH + 18} {_TOP + _HEIGHT + 38}"
    image = tag("svg", parts, caption, viewBox=box, role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), image)


def _x(place: float) -> float:
    return round(_LEFT + 6 + (_WIDTH - 12) * place, 1)


def _y(place: float) -> float:
    return round(_TOP + _HEIGHT * (1 - place), 1)


def _rule(y: float, kind: str) -> Markup:
    return tag("path", class_=kind, d=f"M{_LEFT} {y}h{_WIDTH}")


def _label(x: float, y: float, text: str, kind: str | None = None) -> Markup:
    return tag("text", text, class_=kind, x=round(x, 1), y=round(y, 1))
