import pytest

from kernel_ledger.backends.wgpu import runtime as wgpu
from tests.backends.wgpu.bench import Bench


@pytest.fixture(scope="session")
def context():
    return wgpu.connect("wgpu", None)


@pytest.fixture
def bench(context, tmp_path):
    return Bench(context, tmp_path)
