import math
import sys

import pytest

from kernel_ledger.core.problems import CheckError
from kernel_ledger.report.plot import save_plot
from tests.report.samples import profile

MAGENTA = (0.69, 0.09, 0.61)


def share_of(colour, file):
    pixels = pytest.importorskip("matplotlib.image").imread(file)[..., :3]
    return (abs(pixels - colour).max(axis=-1) < 0.02).mean()


def test_nan_shows_in_the_picture_only_where_there_is_some(tmp_path):
    exact = profile(curve=(), tiles=((0,),), shape=(), bound=math.nan, against=r"$\nosuch{$")
    assert save_plot(profile(), tmp_path / "new/wild.png")
    assert save_plot(exact, tmp_path / "exact.png")

    assert share_of(MAGENTA, tmp_path / "new/wild.png") > 0.05
    assert share_of(MAGENTA, tmp_path / "exact.png") < 0.001  # the legend's dot


def test_without_matplotlib_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)

    assert not save_plot(profile(), tmp_path / "plot.png")
    assert not list(tmp_path.iterdir())


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CheckError, match=r"plot\.png: can't be written"):
        save_plot(profile(), tmp_path / "file/plot.png")
