"""Torch kernels with `gradients`, torch references, `baseline` and `max_normwise`."""

import os

import pytest

from tests.trees import problem_of

pytestmark = pytest.mark.xdist_group("autograd")


@pytest.mark.parametrize(
    "kernel", ["sound", "overwriting_as_agreed", "row_sum_f16", "relu_in_place", "floor"]
)
def test_a_sound_kernel_passes(checked, kernel):
    assert (checked.failed(kernel), checked.errors) == (set(), []), checked.output


@pytest.mark.parametrize("kernel", ["narrow", "row_sum_in_its_dtype_f16"])
def test_a_16_bit_accumulator_fails_both_claims(checked, kernel):
    assert {"max_normwise", "baseline"} <= checked.failed(kernel)


def test_the_baseline_names_the_output_and_both_errors(checked, project):
    records = [
        r for r in checked.results["records"] if (r["kernel"], r["claim"]) == ("narrow", "baseline")
    ]
    (missed,) = (record for record in records if record["result"] == "fail")
    assert missed["subject"] == "d_weight" and len(records) == 3
    assert "and that of refs.py:rms_norm is" in missed["evidence"]["detail"]
    command = missed["evidence"]["replay"].split()[1:]
    assert project.run(*command, "--out", project.root.parent / "out").code == 1


@pytest.mark.parametrize(
    ("kernel", "claim", "words"),
    [
        ("packed", "views", "with d_out padded or strided or permuted or broadcast"),
        ("frozen", "max_normwise", "d_weight"),
        ("overwriting", "memory", "say `inplace: {d_x: d_out}`"),
        ("detached", "runs", "say `outputs: {out: {gradient: false}}`"),
    ],
)
def test_a_fault_of_the_backward_pass_is_refused(checked, kernel, claim, words):
    assert claim in checked.failed(kernel)
    assert words in str(checked.record(kernel, claim)["evidence"])


def test_a_baseline_of_another_op_proves_nothing(repo):
    repo.copy("tests/called/autograd", ".")
    repo.edit("contracts/plain.yml", "refs.py:row_sum", "refs.py:another_op")
    (error,) = repo.check("row_sum_f16").errors
    assert "this claim is empty" in error


def test_without_torch_only_the_contracts_that_need_it_are_errors(repo, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(\"No module named 'torch'\")")
    repo.copy("tests/called/backward", ".")
    repo.write(
        "contracts/more.yml",
        """
        version: 2
        defaults: {op: neg, source: kernels.py, entry: bias, args: [x, out]}
        kernels:
          in_torch: {arrays: torch-cpu, claims: {max_ulp: 0}}
          by_torch:
            op: {backward: {like: softmax, reference: refs.py:copied_out, arrays: torch}}
            entry: softmax
            args: [out, d_out, d_x]
            claims: {max_normwise: 1e-5}
        """,
    )
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    outcome = repo.check("softmax", "*_torch", env={"PYTHONPATH": path})
    assert outcome.failed("softmax") == set()
    assert ["needs torch" in error for error in outcome.errors] == [True, True]


TORCH = {"source": "k.py", "arrays": "torch", "grid": None, "args": ["x"], "returns": ["out"]}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"gradients": ["y"]}, "unknown input 'y'"),
        ({"gradients": ["x"], "arrays": "numpy"}, "`gradients` is for a torch function"),
        ({"gradients": ["x"], "args": ["x", "out"], "returns": None}, "add `returns`"),
        ({"gradients": ["x"], "op": {"backward": "softmax"}}, "a backward pass already"),
        ({"gradients": ["weight"], "op": "rms_norm"}, "never given weight"),
        ({"gradients": ["indices"], "op": "embedding"}, "holds integers"),
        ({"claims": {"baseline": {"within": 2}}}, "no torch reference; add `of`"),
        ({"claims": {"baseline": {"within": 0, "of": "k.py:f"}}}, "within"),
        ({"claims": {"max_normwise": 1}}, "an all-zero output would meet this"),
        ({"claims": {"max_normwise": {"d_x": 1e-3}}}, "unknown float output 'd_x'"),
    ],
)
def test_bad_use_is_an_error_that_says_what_to_do(keys, words):
    assert words in problem_of({"k.py": ""}, **TORCH | keys)
