"""The examples pass as they stand, and are refused once they are broken."""

import pytest

WGSL_KERNELS = {
    *("relu_f32", "silu_f32", "quick_gelu_f16", "layer_norm_forward", "matvec_q4", "softmax_view")
}


@pytest.fixture
def examples(repo):
    repo.copy("examples", ".")
    return repo


def test_the_wgsl_examples_pass(examples):
    outcome = examples.check("--backend", "wgpu")
    assert outcome.verdict == "pass", outcome.output
    assert {record["kernel"] for record in outcome.results["records"]} == WGSL_KERNELS


def test_a_fault_in_a_saved_statistic_fails_that_output_alone(examples):
    examples.edit("kernels/layer_norm.wgsl", "[group.x] = rstd", "[group.x] = rstd * 1.001")
    small = "requires: rows <= 4 and cols <= 32\n    cases: [{rows: 4, cols: 32}]"  # to be quick
    examples.edit("contracts/layer_norm.yml", "cases: [{rows: 16, cols: 768}]", small)
    outcome = examples.check("layer_norm_forward")
    by_output = {
        record["subject"]: record["result"]
        for record in outcome.results["records"]
        if (record["kernel"], record["claim"]) == ("layer_norm_forward", "max_relative")
    }
    assert by_output == {"out": "pass", "mean": "pass", "rstd": "fail"}


def test_one_offset_in_place_of_the_other_is_refused(examples):
    examples.edit("kernels/softmax_view.wgsl", "view.x_offset +", "view.out_offset +")
    assert examples.check("softmax_view").failed("softmax_view") == {"views"}


@pytest.mark.nvcc
def test_the_cuda_example_compiles(examples):
    outcome = examples.run("lint", "--compile", "two_pass_sum")
    assert outcome.code == 0, outcome.output


@pytest.mark.gpu
def test_the_cuda_example_passes(examples):
    outcome = examples.check("two_pass_sum")
    assert outcome.verdict == "pass", outcome.output
    assert outcome.record("two_pass_sum", "bit_stable")["result"] == "pass"
