import pytest

from tests.github.server import GitHub
from tests.pull_requests.gate import Gate


@pytest.fixture
def gate(tmp_path):
    with GitHub() as github:
        yield Gate(tmp_path, github)
