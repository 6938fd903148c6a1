"""The examples pass as they stand, and are refused once they are broken."""

import shutil

import pytest

from tests.gpu.checking import ROOT, check, command

WGSL_KERNELS = {"relu_f32", "silu_f32", "quick_gelu_f16", "layer_norm_forward", "matvec_q4"}


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_the_wgsl_examples_pass(examples):
    checked = check(examples, "--backend", "wgpu")
    assert {record["kernel"] for record in checked.records} == WGSL_KERNELS
    assert [record for record in checked.records if record["result"] != "pass"] == []
    assert checked.exit_code == 0


def test_a_fault_in_a_saved_statistic_or_in_unpacking_is_refused(examples):
    edit(examples / "kernels/layer_norm.wgsl", "[group.x] = rstd", "[group.x] = rstd * 1.001")
    edit(examples / "kernels/matvec_q4.wgsl", "- 8.0", "- 7.0")
    checked = check(examples, "layer_norm_forward", "matvec_q4")
    assert checked.exit_code == 1
    assert "max_absolute" in checked.failed("matvec_q4")
    by_output = {
        record["subject"]: record["result"]
        for record in checked.records
        if (record["kernel"], record["claim"]) == ("layer_norm_forward", "max_relative")
    }
    assert by_output == {"out": "pass", "mean": "pass", "rstd": "fail"}


@pytest.mark.nvcc
def test_the_cuda_example_compiles(examples):
    done = command(examples, "lint", "--compile", "--backend", "cuda")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.gpu
def test_the_cuda_example_passes(examples):
    checked = check(examples, "two_pass_sum")
    assert checked.failed("two_pass_sum") == set()
    assert checked.exit_code == 0
