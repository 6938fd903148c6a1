import io
import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from kernel_ledger.report import charts
from kernel_ledger.report.charts import OVER, WILD, WITHIN
from tests.report.samples import profile


def drawn(draw, **changes):
    chart = Figure().add_subplot()
    draw(chart, profile(**changes))
    return chart


def points(chart):
    dots = [line for line in chart.lines if line.get_marker() == "o"]
    return sorted((x, y, line.get_color()) for line in dots for x, y in line.get_xydata())


def ticks(axis):
    return {
        label.get_text(): place
        for label, place in zip(axis.get_ticklabels(), axis.get_ticklocs(), strict=True)
    }


def test_zero_and_nan_have_lanes_of_their_own_around_the_finite_errors():
    chart = drawn(charts.curve)
    lanes = ticks(chart.yaxis)

    assert lanes["0"] < lanes["1e-7"] == -7 < lanes["0.01"] == -2 < lanes["NaN, ∞"]
    assert points(chart) == [
        (-2, lanes["0"], WITHIN),
        (-1, -7, WITHIN),
        (0, -3, OVER),
        (1, lanes["NaN, ∞"], WILD),
        (2, lanes["NaN, ∞"], WILD),
    ]


def test_the_claim_is_a_line_at_its_bound_and_an_error_on_it_is_within():
    chart = drawn(charts.curve, curve=((0, 1e-5),))
    (claim,) = (line for line in chart.lines if line.get_label() == "claim 1e-5")

    assert list(claim.get_ydata()) == [-5, -5]
    assert points(chart) == [(0, -5, WITHIN)]


def test_inputs_of_many_binades_are_spread_by_rank():
    chart = drawn(charts.curve, curve=[(10.0**power, 0) for power in range(9)])

    assert [x for x, _, _ in points(chart)] == list(range(9))
    assert ticks(chart.xaxis) == {"1": 0, "100": 2, "1e4": 4, "1e6": 6, "1e8": 8}
    assert chart.get_xlabel() == "x, by rank"


def test_the_tiles_lie_where_the_errors_do():
    (image,) = drawn(charts.tiles).images
    colours = [[to_hex(tile) if tile[3] else None for tile in row] for row in image.get_array()]

    assert colours == [[None, WITHIN, WITHIN, OVER], [None, None, WILD, WILD]]
    assert list(image.get_extent()) == [-0.5, 3.5, 1.5, -0.5]


def test_a_smaller_error_has_a_fainter_tile_that_still_shows():
    (image,) = drawn(charts.tiles, tiles=((1e-6, 1e-7, 1e-30),)).images
    assert np.allclose(image.get_array()[0, :, 3], [1, 0.5, 0.12])


@pytest.mark.filterwarnings("error")
@settings(max_examples=30)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=6).map(sorted),
    st.lists(st.floats(min_value=0) | st.just(math.nan), min_size=6, max_size=6),
    st.floats(min_value=0, allow_infinity=False) | st.just(math.nan),
)
@example([-1.7e308, 0, 1.7e308], [5e-324, 1.7e308, 0, 0, 0, 0], 0)
@example([0, 5e-324], [0] * 6, math.nan)
@example([1, 1 + 2**-52], [1] * 6, 1)
def test_any_figures_stay_inside_the_chart(values, errors, bound):
    odd = {"curve": tuple(zip(values, errors, strict=False)), "tiles": (errors,), "bound": bound}
    chart = drawn(charts.curve, **odd)
    charts.tiles(chart.figure.add_subplot(), profile(**odd))
    chart.figure.savefig(io.StringIO(), format="svg")
    (left, right), (bottom, top) = chart.get_xlim(), chart.get_ylim()

    assert len(points(chart)) == len(values)
    assert all(left <= x <= right and bottom < y < top for x, y, _ in points(chart))
