import shutil
import time
from types import SimpleNamespace

import pytest

from kernel_ledger.github import retries
from tests.github.server import GitHub
from tests.github.world import GPU, PROJECT, WORKFLOW, World


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that were to be slept, and were not."""
    asked = []
    monkeypatch.setattr(retries, "time", SimpleNamespace(sleep=asked.append, time=time.time))
    return asked


@pytest.fixture
def github(request):
    with GitHub(**getattr(request, "param", {})) as server:
        yield server


@pytest.fixture(scope="session")
def _gated(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("gated"), GitHub())
    world.found()
    world.push("main", PROJECT | {WORKFLOW: "uses: someone/kernel-ledger@v1\n"})
    world.seed(GPU)
    return world.folder


@pytest.fixture
def world(_gated, tmp_path, github):
    """Two sound kernels on main, with their ledger for one GPU."""
    return World(shutil.copytree(_gated, tmp_path / "world"), github)
