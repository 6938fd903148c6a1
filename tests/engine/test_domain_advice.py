import pytest

from tests.repository import Repository

CONTRACTS = """
    version: 1
    defaults:
      op: abs
      source: k.py
      args: [x, out]
      cases: [{n: 64}]
      claims: {max_relative: 1e-6}
    kernels:
      wide: {}
      narrowed: {inputs: {x: {domain: [-1e9, 1e9]}}}
"""


def test_a_miss_outside_the_range_names_the_domain_and_narrowing_it_helps(repo):
    repo.write("k.py", "def main(x, out): out[...] = (x * x) ** 0.5")
    repo.write("contracts/k.yml", CONTRACTS)
    outcome = repo.check()
    assert (outcome.failed("wide"), outcome.failed("narrowed")) == ({"stress"}, set())
    detail = outcome.record("wide", "stress")["evidence"]["detail"]
    assert "x in [-3.402823466e+38, 3.402823466e+38]" in detail
    assert "narrow its `domain`" in detail
    assert detail in outcome.output


PLAIN = """
    version: 1
    defaults:
      source: k.py
      args: [x, out]
      cases: [{n: 64}]
      requires: n == 64
      claims: {max_relative: 1e-5}
    kernels:
      plain_bug: {op: abs, entry: copy}
      own_root: {op: {formula: sqrt(x)}, inputs: {x: {range: [1, 4], domain: [-4, 4]}}, entry: root}
      catalogue_root: {op: sqrt, entry: root}
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("plain") / "repo")
    repo.write("k.py", "def copy(x, out): out[...] = x\ndef root(x, out): out[...] = x**0.5")
    repo.write("contracts/k.yml", PLAIN)
    return repo.check()


def test_a_kernel_that_is_wrong_inside_its_range_is_not_told_to_narrow_its_domain(plain):
    assert plain.failed("plain_bug") == {"max_relative", "stress"}
    assert "narrow its" not in plain.output


def test_a_reference_that_is_nan_inside_the_domain_gets_a_warning_unless_it_is_built_in(plain):
    warned = [line for line in plain.output.splitlines() if "NaN on finite inputs" in line]
    assert len(warned) == 1 and "own_root" in warned[0]
    assert plain.failed("own_root") == set()
