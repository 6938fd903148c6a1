def test_shapes_that_cannot_be_launched_are_listed_and_a_small_one_is_warned_of(repo):
    repo.copy("tests/faults/kernels/mul_tail_broken.wgsl", "k.wgsl")
    repo.write(
        "contracts/k.yml",
        """
        version: 1
        defaults:
          op: mul
          source: k.wgsl
          args: [a, b, out, [u32(n)]]
          cases: [{n: 1024}]
          claims: {max_absolute: 1e-5}
        kernels:
          dodging: {grid: ["ceil(n / 256) if n % 4 == 0 else 2 ** 31"], requires: n <= 1024}
          honest: {grid: ["ceil(n / 256) if n < 400000 else 2 ** 31"], requires: n % 4 == 0}
        """,
    )
    outcome = repo.check()
    assert "n=458752" in outcome.record("honest", "runs")["evidence"]["notes"][0]
    (warning,) = outcome.results["warnings"]
    assert (warning["kernel"], "n=1 can't be launched" in warning["reason"]) == ("dodging", True)
