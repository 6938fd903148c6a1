"""The shipped GLSL kernels meet their claims on a few tiles. `make check` tries every size."""

import yaml

from tests.backends.vulkan.bench import STRICT

SIZES = {
    "silu_f32_glsl": {"n": 1025},
    "softmax_f32_glsl": {"rows": 17, "cols": 300},
    "softmax_backward_f32_glsl": {"rows": 17, "cols": 300},
    "matmul_f32_glsl": {"m": 67, "n": 70, "k": 35},
}


def test_the_shipped_glsl_kernels_pass_under_the_validation_layer(repo):
    for path in ("contracts/glsl", "contracts/wgsl", "kernels/glsl", "kernels/wgsl"):
        repo.copy(path)
    contracts = yaml.safe_load(repo.read("contracts/glsl/kernels.yml"))
    for name, keys in contracts["kernels"].items():
        limits = (f"{size} <= {most}" for size, most in SIZES[name].items())
        keys |= {"cases": [SIZES[name]], "requires": " and ".join(limits)}
    repo.write("contracts/glsl/kernels.yml", yaml.safe_dump(contracts))

    outcome = repo.check("*_glsl", env=STRICT)
    assert outcome.verdict == "pass", outcome.output
    twinned = {one["kernel"] for one in outcome.results["records"] if one["claim"] == "parity"}
    assert twinned == set(SIZES)
