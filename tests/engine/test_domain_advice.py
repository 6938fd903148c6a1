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
