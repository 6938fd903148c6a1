import hashlib
import shlex

import numpy as np
import pytest

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.core import floats
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.pattern import pattern
from tests.trees import contract_of

FLAT = {"args": ["x", "out", "u32(n)"], "grid": ["ceil(n / 256)"]}
MATMUL = {"op": "matmul", "args": ["a", "b", "out"], "grid": ["m"]}
NORM = {"op": "rms_norm", "args": ["x", "out", "f32(eps)"]}


def every_case(contract):
    cases = Cases(contract)
    return [*cases.stated, *cases.boundary]


def listed(maker, family):
    """All the values of x that a pointwise family has."""
    return maker.make(Case({"n": maker.families[family].length(0)}, family=family))["x"]


def planned(contract):
    return Cases(contract).planned(InputMaker(contract).families)


def lengths(contract, size):
    return {case.sizes[size] for case in every_case(contract)}


def test_boundary_shapes_reach_the_ops_longest_axis_whatever_the_authors_cases():
    contract = contract_of(cases=[{"rows": 2, "cols": 64}])
    assert lengths(contract, "cols") >= {1, 2, 3, 13, 63, 64, 65, 4095, 4097, 6151, 8192}
    assert lengths(contract, "rows") >= {1, 2, 3, 255, 257, 8192}


@pytest.mark.parametrize(
    ("requires", "expected"),
    [
        ("cols % 4 == 0 and cols <= 4096", {4, 60, 64, 68, 4092, 4096}),
        ("cols % 3 == 1", {1, 4, 61, 64, 67}),
        ("cols & (cols - 1) == 0", {1, 2, 64, 8192}),
        ("cols in (768, 1280)", {768, 1280}),
        ("cols % (32 * 8) == 0 and cols > 300", {512, 768, 1024, 1280}),
        ("rows * cols % 4 == 0", {63, 64, 65}),
        ("rows == cols", {1, 2, 63, 65}),
    ],
)
def test_shapes_are_fitted_to_requires_and_not_just_dropped(requires, expected):
    contract = contract_of(requires=requires)
    assert all(contract.requires(case.values) for case in every_case(contract))
    assert lengths(contract, "cols") >= expected


def test_every_axis_is_fitted_at_once():
    contract = contract_of(**MATMUL, requires="m % 16 == 0 and n % 128 == 0 and k == 2 * n")
    assert all(contract.requires(case.values) for case in every_case(contract))
    assert len(lengths(contract, "m")) > 5 and len(lengths(contract, "k")) > 5


def test_a_requires_that_nothing_meets_is_an_error():
    with pytest.raises(CheckError, match="no shape was found"):
        every_case(contract_of(requires="cols < 0"))


def test_no_sum_over_several_axes_is_longer_than_a_models():
    contract = contract_of(op="sum_axes", args=["x", "out", "u32(axes)"], grid=["kept"])
    cases = every_case(contract)
    assert max(contract.op.let["reduced"](case.values) for case in cases) == 65536
    assert {case.params["axes"] for case in cases} == set(range(1, 16))


@pytest.mark.parametrize(
    ("keys", "tried"),
    [
        ({}, {1e-5, 1e-6, 1e-3}),
        ({"params": {"eps": 1e-4}}, {1e-4}),
        ({"args": ["x", "out"]}, {1e-5}),
    ],
)
def test_a_parameter_is_varied_only_if_it_is_open_and_the_kernel_is_told(keys, tried):
    assert {case.params["eps"] for case in every_case(contract_of(**NORM | keys))} == tried


def test_causal_attention_never_has_more_queries_than_keys():
    contract = contract_of(op="attention", args=["q", "k", "v", "out", "u32(causal)"], grid=[1])
    orders = {
        (c.params["causal"], np.sign(c.sizes["q_len"] - c.sizes["kv_len"]))
        for c in every_case(contract)
    }
    assert orders == {(False, -1), (False, 0), (False, 1), (True, -1), (True, 0)}


def test_inputs_are_the_same_bytes_on_every_machine():
    maker, hashed = InputMaker(contract_of()), hashlib.sha256()
    for family in ("uniform", *maker.families):
        hashed.update(maker.make(Case({"rows": 3, "cols": 40}, family=family))["x"].tobytes())
    maker = InputMaker(contract_of(op="exp", **FLAT))
    for family in ("spread", "landmarks", "binades", "exponentials", "ties"):
        hashed.update(listed(maker, family).tobytes())
    # If this changes on purpose, so must `revision.PROTOCOL`.
    assert hashed.hexdigest()[:16] == "72b31da4cc3bc60b"


def test_another_seed_draws_other_inputs():
    first, second = (
        InputMaker(contract_of()).make(Case({"rows": 1, "cols": 9}, seed=s)) for s in (0, 1)
    )
    assert not np.array_equal(first["x"], second["x"])


@pytest.mark.parametrize(
    ("keys", "front"),
    [
        ({}, [0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 0.49999997, 0, 0, 8388608, 1e-30]),
        ({"dtype": "f16"}, [0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 0.5, 0, 0]),
        ({"inputs": {"x": {"range": [1, 3], "edges": [99]}}}, [1.5, 2.5, 99]),
    ],
)
def test_edges_are_those_that_the_dtype_and_the_authors_range_admit(keys, front):
    x = InputMaker(contract_of(op="round", **FLAT, **keys)).make(Case({"n": 20}))["x"]
    assert x[: len(front)].tolist() == np.array(front, x.dtype).tolist()
    assert (np.abs(x[len(front) :]) < 8).all() and x[len(front) :].all()


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "f8e4m3"])
@pytest.mark.parametrize("op", ["softmax", "exp"])
def test_stress_stays_inside_the_domain_reaches_both_ends_and_has_no_subnormals(op, dtype):
    keys = FLAT if op == "exp" else {}
    contract = contract_of(op=op, dtype=dtype, inputs={"x": {"domain": [-96, 40]}}, **keys)
    maker = InputMaker(contract)
    if op == "exp":
        drawn = [listed(maker, name) for name in ("binades", "exponentials", "ties")]
    else:
        drawn = [maker.make(Case({"rows": 4, "cols": 70}, family=k))["x"] for k in maker.families]
    values = np.concatenate([floats.widened(one).ravel() for one in drawn])
    assert (values.min(), values.max()) == (-96, 40)
    assert not floats.subnormal(values, contract.dtypes["x"]).any()


def test_a_kernel_of_one_small_size_still_meets_a_whole_family():
    contract = contract_of(op="exp", requires="n == 1024", **FLAT)
    maker = InputMaker(contract)
    parts = [one for one in planned(contract) if one.case.family == "binades"]
    met = np.concatenate([maker.make(one.case)["x"] for one in parts])
    assert all(one.stress for one in parts) and set(met) == set(listed(maker, "binades"))


@pytest.mark.parametrize(
    ("keys", "case"),
    [
        (NORM, Case({"rows": 3, "cols": 5}, {"eps": 1e-6}, "narrow:10000:11", seed=7)),
        ({"op": "exp", **FLAT}, Case({"n": 1}, point={"x": float.fromhex("-0x1.bcc73p+3")})),
        ({"op": "exp", **FLAT}, Case({"n": 4}, point={"x": -np.inf})),
    ],
)
def test_a_label_makes_its_case_again_and_needs_no_quotes(keys, case):
    assert Case.parse(case.label, contract_of(**keys)) == case
    assert shlex.quote(case.label) == case.label


@pytest.mark.parametrize(
    ("fails", "expected"),
    [
        (lambda rows, cols: cols % 4 != 0, "only where cols % 4 != 0"),
        (lambda rows, cols: cols > 1024, "only where cols > 1024"),
        (lambda rows, cols: cols == 1, "only where cols == 1"),
        (lambda rows, cols: cols > 256 and cols % 2, "only where cols % 2 != 0 and cols > 256"),
        (lambda rows, cols: (rows * 7 + cols) % 11 == 5, None),
    ],
)
def test_a_pattern_is_named_only_where_there_is_one(fails, expected):
    outcomes = [(case.values, not fails(**case.sizes)) for case in every_case(contract_of())]
    assert pattern(outcomes, ["rows", "cols"], []) == expected


@pytest.mark.parametrize(("cols", "longest"), [(64, 8192), (70_000, 70_000), (2**24, 2**20)])
def test_stress_reaches_the_longest_rows_of_the_models_and_the_author(cols, longest):
    cases = planned(contract_of(cases=[{"rows": 1, "cols": cols}]))
    assert max(one.case.sizes["cols"] for one in cases if one.stress) == longest
