import shlex

import numpy as np

SHADER = """\
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> n: u32;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < n) { out[id.x] = select(abs(x[id.x]), 0, id.x == 20); }
}
"""
CONTRACT = """\
version: 1
kernels:
  hole:
    op: abs
    source: hole.wgsl
    args: [x, out, u32(n)]
    grid: [ceil(n / 64)]
    cases: [{n: 100}]
    requires: n <= 100
    claims: {max_absolute: 0}
"""


def test_the_printed_command_replays_the_same_worst_element(repo):
    repo.write("hole.wgsl", SHADER)
    repo.write("contracts/hole.yml", CONTRACT)
    evidence = repo.check().record("hole", "max_absolute")["evidence"]
    outcome = repo.run(*shlex.split(evidence["replay"])[1:])

    assert outcome.code == 1
    assert f"out[20] = 0, expected {evidence['worst']['expected']:.9g}" in outcome.output
    with np.load(repo.root / "kernel-ledger-out/hole.npz") as tensors:
        assert (tensors["got"][20], tensors["x"][20]) == (0, evidence["worst"]["inputs"]["x"])
    assert "<svg" in repo.read("kernel-ledger-out/hole.html")
    assert (repo.root / "kernel-ledger-out/hole.png").read_bytes().startswith(b"\x89PNG")


def test_a_kernel_that_does_not_run_still_shows_its_launch(repo):
    repo.write("hole.wgsl", SHADER.replace("abs(", "nosuch("))
    repo.write("contracts/hole.yml", CONTRACT)
    outcome = repo.run("explain", "hole", "--case", "n=65")

    assert outcome.code == 1
    assert "(2, 1, 1)" in outcome.output
    assert "hole.wgsl:6" in outcome.output
