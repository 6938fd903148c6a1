"""Each test file here has a small repository of kernels, in the folder of its name."""

import pytest

from tests.repository import Repository


@pytest.fixture(scope="module")
def project(request, tmp_path_factory):
    name = request.path.stem.removeprefix("test_")
    repo = Repository.create(tmp_path_factory.mktemp(name) / "repo")
    repo.copy(f"tests/called/{name}", ".")
    return repo


@pytest.fixture(scope="module")
def checked(project):
    return project.check("--timeout", 3600)


@pytest.fixture
def replay(project, checked):
    def run(kernel, claim):
        command = checked.record(kernel, claim)["evidence"]["replay"].split()[1:]
        return project.run(*command, "--out", project.root.parent / "out")

    return run
