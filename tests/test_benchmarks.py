"""The benchmarks reach into the package, so a rename there can break one unseen."""

import runpy

import pytest

from tests.repository import ROOT


@pytest.mark.parametrize("name", sorted(file.name for file in ROOT.glob("benchmarks/*.py")))
def test_a_benchmark_imports_only_what_exists(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    names = runpy.run_path(str(ROOT / "benchmarks" / name))
    assert callable(names["timed" if name == "common.py" else "main"])
