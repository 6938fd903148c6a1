"""The shipped GLSL kernels pass, and agree with their WGSL twins."""

from tests.backends.vulkan.bench import STRICT


def test_the_shipped_glsl_kernels_pass_under_the_validation_layer(repo):
    for path in ("contracts/glsl", "contracts/wgsl", "kernels/glsl", "kernels/wgsl"):
        repo.copy(path)
    outcome = repo.check("--backend", "vulkan", env=STRICT)
    assert outcome.verdict == "pass", outcome.output
    assert sum(record["claim"] == "parity" for record in outcome.results["records"]) == 4
