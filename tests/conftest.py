import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.repository import Repository

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NEEDS = {
    "gpu": ("an NVIDIA GPU", lambda: Path("/dev/nvidiactl").exists()),
    "nvcc": ("nvcc", lambda: shutil.which("nvcc")),
}


def pytest_runtest_setup(item):
    for marker, (what, present) in NEEDS.items():
        if item.get_closest_marker(marker) and not present():
            pytest.skip(f"needs {what}")


@pytest.fixture
def repo(tmp_path):
    """An empty git repository, on its branch `main`."""
    return Repository.create(tmp_path / "repo")
