import pytest

from tests.repository import Repository

SOURCE = """
    class Jit:
        def __call__(self, *args): raise RuntimeError("needs a grid")
        def __getitem__(self, grid):
            def launch(x, out, BLOCK):
                out[: grid[0] * BLOCK] = -x[: grid[0] * BLOCK]
            return launch
    blocked = Jit()
    def plain(x, out): out[...] = -x
"""
CONTRACTS = """
    version: 1
    defaults:
      op: neg
      source: k.py
      entry: blocked
      args: {x: x, out: out, BLOCK: 8}
      grid: [n]
      cases: [{n: 64}]
      claims: {max_absolute: 0}
    kernels:
      covered: {grid: [ceil(n / 8)]}
      stepped: {steps: [{grid: [ceil(n / 8)]}]}
      short: {grid: [n // 8]}
      plain: {entry: plain, args: [x, out]}
      misplaced: {entry: plain, args: [x, out], grid: [n]}
"""


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    repository = Repository.create(tmp_path_factory.mktemp("grid") / "repository")
    repository.write("k.py", SOURCE)
    repository.write("contracts/k.yml", CONTRACTS)
    return repository.check()


def test_a_kernel_that_takes_a_grid_is_launched_on_the_contracts(outcome):
    assert outcome.failed("covered") == outcome.failed("stepped") == set()
    assert "memory" in outcome.failed("short")


def test_a_plain_function_ignores_a_default_grid_and_refuses_its_own(outcome):
    assert outcome.failed("plain") == set()
    (error,) = outcome.results["errors"]
    assert error["kernel"] == "misplaced" and "takes no `grid`" in error["message"]
