import math
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from kernel_ledger.core.problems import CheckError
from kernel_ledger.report.charts import WILD
from kernel_ledger.report.plot import save_plot, svgs
from tests.report.samples import profile


def share_of(colour, file):
    return (abs(imread(file)[..., :3] - to_rgb(colour)).max(axis=-1) < 0.02).mean()


def test_nan_shows_in_the_picture_only_where_there_is_some(tmp_path):
    exact = profile(curve=(), tiles=((0,),), shape=(), bound=math.nan)
    save_plot(profile(), tmp_path / "new/wild.png")
    save_plot(exact, tmp_path / "exact.png")

    assert share_of(WILD, tmp_path / "new/wild.png") > 0.05
    assert share_of(WILD, tmp_path / "exact.png") < 0.001  # the legend's dot


@pytest.mark.filterwarnings("error")
def test_names_are_drawn_as_they_are_written(tmp_path):
    name = r'$\nosuch{$ <g id="a"> 入力'
    named = profile(name, case=f"{name}\0", against=f"{name}\0", output=name, claim=name)
    save_plot(named, tmp_path / "plot.png")
    curve, tiles = (set(ElementTree.fromstring(svg).itertext()) for svg in svgs(named))

    assert f"{name}, against {name}\ufffd" in curve
    assert f"Where in {name}[2, 4]" in tiles


def test_a_profile_gives_the_same_bytes_whatever_matplotlib_was_told(tmp_path):
    first = svgs(profile())
    save_plot(profile(), tmp_path / "first.png")
    with matplotlib.rc_context({"axes.facecolor": "red", "image.origin": "lower"}):
        assert svgs(profile()) == first
        save_plot(profile(), tmp_path / "second.png")

    assert (tmp_path / "first.png").read_bytes() == (tmp_path / "second.png").read_bytes()


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CheckError, match=r"plot\.png: can't be written"):
        save_plot(profile(), tmp_path / "file/plot.png")
