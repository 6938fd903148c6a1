import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.backends.dispatch import Scalar, TensorName
from kernel_ledger.claims.numeric import tightest
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.contracts.schema import KernelKeys, json_schema
from kernel_ledger.core import document
from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.lint import rehearse
from tests.repository import ROOT
from tests.trees import SOFTMAX, MemoryTree, contract_of, tree_of

CLEAN = """\
version: 1
kernels:
  k:
    op: softmax
    source: k.wgsl
    args: [x, out, [u32(rows), u32(cols)]]
    grid: [rows]
    claims:
      max_absolute: 1e-5
"""


def read(text):
    return read_contracts(MemoryTree({"k.wgsl": "", "contracts/k.yml": text}))


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("max_absolute", "max_abs", 9, "unknown claim 'max_abs'; did you mean 'max_absolute'?"),
        ("grid:", "gird:", 7, "unknown key 'gird'; did you mean 'grid'?"),
        ("op: softmax", "op: softmx", 4, "unknown op 'softmx'; did you mean 'softmax'?"),
        ("op: softmax", "op: SOFTMAX", 4, "did you mean 'softmax'?"),
        ("u32(cols)", "u32(col)", 6, "unknown name 'col'; did you mean 'cols'?"),
        ("[x, out,", "[x, ouy,", 6, "did you mean 'out'?"),
        ("[x, out,", "[x,", 6, "never given out"),
        ("[rows]", "[min(rows, 1024)]", 7, "quote an expression"),
        ("[rows]", "[celi(rows)]", 7, "unknown function 'celi'; did you mean 'ceil'?"),
        ("[rows]", "[rows]\n    grid: [1]", 8, "'grid' is repeated from line 7"),
        ("    grid: [rows]\n", "", 3, "`grid` is missing"),
        ("1e-5", "-1", 9, "should be 0 or more"),
        ("1e-5", ".inf", 9, "should be finite"),
        ("1e-5", ".nan", 9, "but is nan"),
        ("1e-5", "true", 9, "should be a number"),
        ("max_absolute: 1e-5", "bit_stable: true", 8, "nothing bounds the error of out"),
        ("k.wgsl", "../k.wgsl", 5, "leaves the repository"),
        ("k.wgsl", "gone.wgsl", 5, "unknown file 'gone.wgsl'"),
        ("  k:", "  Soft-Max:", 3, "only a-z, 0-9 and _"),
        ("version: 1", "version: 3", 1, "upgrade kernel-ledger"),
        ("    op:", "\top:", 4, "spaces, not tabs"),
        ("[rows]", "[${N}]", 7, "quote a value"),
        ("op: softmax", "op: !!python/name:os.system", 4, "tags are not supported"),
        ("op: softmax", "op: softmax\n    dtype: float16", 5, "f16"),
        ("op: softmax", "op: softmax\n    cases: []", 5, "nothing would be measured"),
        ("op: softmax", "op: softmax\n    cases: [{rows: 2}]", 5, "needs cols"),
        ("op: softmax", "op: softmax\n    cases: [{rows: 1e6, cols: 1e6}]", 5, "elements at most"),
        ("op: softmax", "op: softmax\n    inputs: {x: {range: [2, 1]}}", 5, "lower end first"),
        ("op: softmax", "op: softmax\n    let: {a: b, b: a}", 5, "is a circle"),
        ("op: softmax", "op: softmax\n    waive: {runs: why}", 5, "unknown waiver"),
        ("op: softmax", "op: softmax\n    depends: [lib/*.h]", 5, "matches no file"),
        ("1e-5", "1e-5\n      parity: {with: nobody}", 10, "unknown kernel 'nobody'"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_remedy(old, new, line, message):
    (problem,) = read(CLEAN.replace(old, new)).problems
    assert (problem.file, problem.line) == ("contracts/k.yml", line)
    assert message in problem.message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 2**21, "the limit is 1,048,576"),
        ("a: " + "[" * 99 + "]" * 99, "nested 24 deep"),
        ("a: " + "[" * 10**5, "nest"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)), "24 deep"),
        (
            "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "500,000 values",
        ),
        ("a: &a [*a]", "no finished anchor"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (
            CLEAN
            + "    let: {a0: rows, "
            + ", ".join(f"a{i + 1}: a{i} + a{i}" for i in range(40))
            + "}",
            "too large",
        ),
        (
            CLEAN + "    matrix: {" + ", ".join(f"{k}: [1, 2, 3]" for k in "ABCDEFGHIJ") + "}",
            "256 combinations",
        ),
    ],
    ids=range(9),
)
def test_a_file_past_a_limit_is_refused(text, message):
    (problem,) = read(text).problems
    assert message in problem.message


def test_a_mistake_costs_only_its_own_kernel():
    found = read_contracts(tree_of({"contracts/z.yml": "{"}, good={}, bad={"op": "nothing"}))
    assert list(found.kernels) == ["good"]
    assert [problem.kernel for problem in found.problems] == ["bad", None]


def test_two_kernels_of_one_name_are_both_refused():
    found = read_contracts(tree_of({"contracts/deep/again.yaml": CLEAN}, k={}))
    assert not found.kernels
    assert "taken at contracts/deep/again.yaml:3" in found.problems[0].message


def test_a_formula_must_state_its_range():
    keys = {"op": {"formula": "x * sigmoid(1.702 * x)"}, "args": ["x", "out"], "grid": ["n"]}
    assert "must state its range" in read_contracts(tree_of(k=keys)).problems[0].message


def test_scalars_follow_yaml_1_2():
    words = ["1e-5", "ON", "no", "010", "1_000", "0x10", "0x1.8p1", "−8", "1:30", "-.inf"]
    values = [1e-5, "ON", "no", 10, 1000, 16, 3.0, -8, "1:30", float("-inf")]
    assert list(map(document.scalar, words)) == values


def test_a_kernels_own_key_replaces_the_default_whole():
    defaults = "defaults: {claims: {max_ulp: 2, bit_stable: true}, block: [256]}\nkernels:"
    contract = read(CLEAN.replace("kernels:", defaults)).kernels["k"]
    assert [claim.name for claim in contract.claims] == ["max_absolute", "runs", "memory", "stress"]
    assert (contract.steps[0].block, contract.unused) == ((), ())


def test_a_matrix_makes_a_kernel_for_each_combination():
    keys = {"matrix": {"T": ["f32", "f16"], "W": [32, 64]}, "dtype": "${T}"}
    keys |= {"defines": {"IS_${T}": "ON", "WIDTH": "${W}"}}
    kernels = read_contracts(tree_of(**{"k_${T}_${W}": keys})).kernels
    assert sorted(kernels) == ["k_f16_32", "k_f16_64", "k_f32_32", "k_f32_64"]
    contract = kernels["k_f16_64"]
    assert contract.dtypes["x"].name == "f16"
    assert contract.steps[0].at({"rows": 1, "cols": 1}).defines == {"IS_f16": "ON", "WIDTH": 64}


def test_a_launch_is_worked_out_for_a_case():
    args = {"X": "x", "Y": "out", "unused": None, "meta": {"N4": "quads", "scale": "f32(1 / cols)"}}
    contract = contract_of(
        args=args, grid=["blocks", "rows"], let={"blocks": "ceil(quads / 64)", "quads": "cols // 4"}
    )
    dispatch = contract.steps[0].at({"rows": 3, "cols": 1024})
    assert dispatch.grid == (4, 3, 1)
    assert dispatch.args == {
        "X": TensorName("x"),
        "Y": TensorName("out"),
        "unused": None,
        "meta": {"N4": Scalar(256), "scale": Scalar(1 / 1024, DTYPES["f32"])},
    }


def test_a_grid_that_is_no_whole_number_is_found_without_a_device():
    (problem,) = rehearse(contract_of(grid=["cols / 256"]), tree_of()).problems
    assert "round it with ceil()" in problem.message


def test_an_integer_output_must_be_exact_though_nothing_is_claimed():
    contract = contract_of(op="argmax", dtype="f16", claims=None)
    assert (contract.dtypes["out"].name, tightest(contract, "max_absolute", "out").bound) == (
        "i32",
        0,
    )


@pytest.mark.parametrize(
    ("source", "bound"),
    [
        ("a + b // exp(x)", 4),
        ("my_log(x) + logits[0]", 4),
        ("inverseSqrt(x)", 128),
        ("__expf (x)", 128),
        ('#include "maths.h"', 128),
    ],
)
def test_an_auto_distance_follows_what_either_source_calls(source, bound):
    files = {"other.wgsl": source, "maths.h": "sqrtf(x)"}
    tree = tree_of(
        files, k={"claims": {"parity": {"with": "other"}}}, other={"source": "other.wgsl"}
    )
    assert read_contracts(tree).kernels["k"].claims[0].bound == bound


def test_a_python_source_must_give_its_distance():
    tree = tree_of(
        {"k.py": ""}, k={"claims": {"parity": {"with": "other"}}}, other={"source": "k.py"}
    )
    assert "give max_distance a number" in read_contracts(tree).problems[0].message


def test_the_schema_admits_every_shipped_contract_and_refuses_a_misspelt_claim():
    validator, tree = jsonschema.Draft202012Validator(json_schema()), DiskTree(ROOT)
    files = tree.glob("**/contracts/**/*.yml")
    assert len(files) > 20
    for file in files:
        validator.validate(document.read(tree, file))
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace("max_absolute", "max_abs")))


WORDS = [*KernelKeys.model_fields, "x", "out", "rows", "cols", "n", "all", "f16", "i8", "exp"]
WORDS += ["rope", "k", "k.wgsl", "k.py:f", "c"]
WORDS += ["range", "like", "formula", "outputs", "reference", "shape", "value", "with", "over"]
WORDS += ["max_ulp", "parity", "speedup", "guard", "u32(rows)", "rows / 0", "${T}", "", "*", "/"]
VALUES = st.recursive(
    st.sampled_from(WORDS)
    | st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    st.dictionaries(st.sampled_from(list(KernelKeys.model_fields)), VALUES, min_size=1, max_size=2)
)
def test_any_keys_give_a_contract_or_a_placed_error(keys):
    text = yaml.safe_dump({"version": 1, "kernels": {"k": SOFTMAX | keys}})
    found = read_contracts(tree_of({"contracts/k.yml": text, "k.py": ""}))
    problems = [
        *found.problems,
        *(p for c in found.kernels.values() for p in rehearse(c, found.hasher.tree).problems),
    ]
    assert found.kernels or problems
    assert all(problem.file and problem.line for problem in problems)


@settings(max_examples=300)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.binary(max_size=4) | st.text("[]{}:,&*!|>-?'\"\n <", max_size=4).map(str.encode),
)
def test_any_damage_to_a_file_gives_a_contract_or_a_placed_error(start, length, damage):
    found = read(CLEAN.encode()[:start] + damage + CLEAN.encode()[start + length :])
    assert all(problem.file == "contracts/k.yml" and problem.line for problem in found.problems)


def test_an_error_reads_as_place_kernel_and_cause():
    assert str(CheckError("is wrong", file="a.yml", line=3, kernel="k")) == "a.yml:3: k: is wrong"
