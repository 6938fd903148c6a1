"""The shipped CUDA kernels compile and fit their contracts, which takes no GPU to show."""

import pytest

from tests.repository import ROOT, Repository


@pytest.mark.nvcc
def test_every_shipped_cuda_kernel_compiles():
    outcome = Repository(ROOT).run("lint", "--compile", "--backend", "cuda")
    assert outcome.code == 0, outcome.output


@pytest.mark.nvcc
def test_one_that_calls_a_misspelt_function_does_not(repo):
    repo.copy("kernels/cuda")
    repo.copy("contracts/cuda/norm.yml")
    repo.edit("kernels/cuda/norm.cu", "rsqrtf", "rsqrtff")
    outcome = repo.run("lint", "--compile", "rms_norm_f32_cuda")
    assert outcome.code != 0
    assert "rsqrtff" in outcome.output
