import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """One cache for all these tests, so that a source is compiled once."""
    folder = tmp_path_factory.getbasetemp() / "cuda-cache"
    monkeypatch.setenv("KERNEL_LEDGER_CACHE", str(folder))
    return folder
