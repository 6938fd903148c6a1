"""A profile's charts as SVG for the page, or as a PNG. Importing this loads matplotlib."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

from kernel_ledger.core.problems import writing
from kernel_ledger.ledger.records import Profile
from kernel_ledger.report import charts
from kernel_ledger.report.markup import printable

_CHARTS = (charts.curve, charts.tiles)
_WIDTH, _HEIGHT = 5.2, 3.2  # of one chart, in inches
_AXES = (0.14, 0.22, 0.79, 0.69)  # fixed, since a layout engine draws everything twice


def svgs(profile: Profile) -> list[str]:
    """One element for each chart, so that a narrow page can stack them."""
    drawn = []
    with _styled():
        for draw in _CHARTS:
            figure, text = Figure((_WIDTH, _HEIGHT)), io.StringIO()
            draw(figure.add_axes(_AXES), profile)
            unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", transparent=True, metadata=unsigned)
            # A page has no use for the XML prologue, and every chart numbers its groups alike.
            svg = text.getvalue()
            drawn.append(re.sub(r'(?<=<g) id="\w[\w.]*"', "", svg[svg.index("<svg") :]))
    return drawn


def save_plot(profile: Profile, file: Path) -> None:
    with _styled(), writing(file):
        figure = Figure((_WIDTH * len(_CHARTS), _HEIGHT + 0.6))
        head, body = figure.subfigures(2, height_ratios=(0.6, _HEIGHT), squeeze=False).flat
        title = f"{profile.kernel} on {profile.device}\n{profile.case}"
        head.suptitle(printable(title), y=0.8)
        for draw, part in zip(_CHARTS, body.subfigures(1, len(_CHARTS)), strict=True):
            draw(part.add_axes(_AXES), profile)
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file, format="png", dpi=130)


@contextmanager
def _styled() -> Iterator[None]:
    """From matplotlib's defaults, so that nobody's matplotlibrc changes a report."""
    ours = Path(__file__).with_name("charts.mplstyle")
    with style.context(ours, after_reset=True), warnings.catch_warnings():
        # A name may be in any script, and the browser sets it in a font of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
