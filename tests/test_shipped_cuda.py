"""The shipped CUDA kernels compile and fit their contracts, which takes no GPU to show."""

import pytest

from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.repository import ROOT, Repository


def test_every_op_ships_as_a_cuda_kernel():
    kernels = read_contracts(DiskTree(ROOT)).kernels
    assert [op for op in CATALOGUE if f"{op}_f32_cuda" not in kernels] == []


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
