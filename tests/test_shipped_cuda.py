"""The shipped CUDA kernels compile and fit their contracts, which takes no GPU to show."""

import shutil

import pytest

from tests.gpu.checking import ROOT, command

pytestmark = pytest.mark.nvcc


def test_every_shipped_cuda_kernel_compiles():
    done = command(ROOT, "lint", "--compile", "--backend", "cuda")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_shipped_kernel_with_a_misspelt_name_does_not(tmp_path):
    shutil.copytree(ROOT / "kernels/cuda", tmp_path / "kernels/cuda")
    (tmp_path / "contracts").mkdir()
    shutil.copy(ROOT / "contracts/cuda/norm.yml", tmp_path / "contracts")
    source = tmp_path / "kernels/cuda/norm.cu"
    source.write_text(source.read_text().replace("rsqrtf", "rsqrtff"))

    done = command(tmp_path, "lint", "--compile", "--backend", "cuda")
    assert done.returncode != 0
    assert "rsqrtff" in done.stdout + done.stderr
