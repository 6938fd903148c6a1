"""A contract's own op can say all that the catalogue's do, and is treated alike."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.ranges import Sized
from kernel_ledger.ops.catalogue import CATALOGUE
from tests.cases.listing import listing
from tests.repository import ROOT
from tests.trees import contract_of, tree_of

FILES = {"refs.py": ""}
# The example that the docs give.
LAYER_NORM = yaml.safe_load((ROOT / "docs/ops.md").read_text().split("```")[1].removeprefix("yaml"))
REFERENCES = """
    import numpy as np

    def layer_norm(x, weight, bias, eps):
        centred = x - x.mean(axis=1, keepdims=True)
        return centred / np.sqrt(x.var(axis=1, keepdims=True) + eps) * weight + bias

    def added(x, residual, eps):
        return layer_norm(x + residual, 1, 0, eps)

    def ramp(cols, start):
        return (start + np.arange(cols)) / 64

    def picked(x, ramp, pick):
        return x[:, pick] + ramp

    def halved(v):
        return v / 2
"""


def write(repo, **kernels):
    repo.write("refs.py", REFERENCES)
    text = yaml.safe_dump({"version": 1, "kernels": kernels}, sort_keys=False)
    repo.write("contracts/own.yml", text)


def python_kernel(op, entry, args, **keys):
    launch = {"source": "kernels.py", "entry": entry, "args": args}
    return {"op": op, **launch, "claims": {"max_absolute": 1e-4}, **keys}


def test_layer_norm_as_an_own_op_gets_the_catalogues_cases_inputs_and_stress():
    args = ["x", "weight", "bias", "out", "eps"]
    ours = listing(contract_of(FILES, args=args, **LAYER_NORM), most=2**20)
    assert ours == listing(contract_of(op="layer_norm", args=args), most=2**20)
    assert sum(line.startswith("stress") for line in ours) > 300


def test_layer_norm_as_an_own_op_refuses_a_one_pass_variance(repo):
    repo.copy("tests/faults/kernels", "kernels")
    kernels = yaml.safe_load((ROOT / "tests/faults/contracts/variance_one_pass.yml").read_text())
    write(repo, **{name: keys | LAYER_NORM for name, keys in kernels["kernels"].items()})
    outcome = repo.check()
    assert outcome.code == 1 and not outcome.failed("variance_one_pass_sound")
    assert "stress" in outcome.failed("variance_one_pass_broken")


def spelled(op):
    """A catalogue op as an `op:` map."""

    def said(keys):
        return {key: value for key, value in keys.items() if value not in (None, [], {})}

    def span(stated):
        ends = stated.ends if isinstance(stated, Sized) else stated
        return [[str(end) if isinstance(stated, Sized) else end for end in pair] for pair in ends]

    def tensor(one):
        keys = vars(one) | {"shape": list(map(str, one.shape))}
        keys |= {k: span(keys[k]) for k in ("range", "domain") if keys.get(k)}
        keys |= {k: str(keys[k]) for k in ("dtype", "keepdim", "valid_if") if keys.get(k)}
        keys |= {k: "refs.py:helper" for k in ("generate", "valid") if keys.get(k)}
        return said(keys | {"carries": list(keys.get("carries", ()))})

    def value(one):
        return {"value": one({})} if not one.names else str(one)

    return said(
        {
            "name": op.name,
            "reference": "refs.py:f",
            "inputs": {name: tensor(one) for name, one in op.inputs.items()},
            "outputs": {name: tensor(one) for name, one in op.outputs.items()},
            "params": {name: list(map(value, tried)) for name, tried in op.params.items()},
            "epsilon": op.epsilon,
            "let": {name: str(value) for name, value in op.let.items()},
            "requires": op.requires and str(op.requires),
            "small": op.small,
        }
        | {
            key: list(getattr(op, key) or ())
            for key in ("independent", "attends", "shapes", "hard", "edges")
        }
    ) | {"reduced": {k: str(v) for k, v in op.reduced_if.items()} or list(op.reduced)}


@pytest.mark.parametrize("name", CATALOGUE)
def test_an_op_map_can_say_all_that_a_catalogue_op_says(name):
    def without_code(op):
        inputs = {k: replace(one, generate=bool(one.generate)) for k, one in op.inputs.items()}
        outputs = {k: replace(one, valid=bool(one.valid)) for k, one in op.outputs.items()}
        return replace(op, inputs=inputs, outputs=outputs, builtin=None, reference=None)

    op = CATALOGUE[name]
    ours, theirs = (
        contract_of(FILES, op=one, args=[*op.tensors], grid=[1]) for one in (spelled(op), name)
    )
    assert without_code(ours.op).differences(without_code(theirs.op)) == []
    assert replace(ours, op=theirs.op, claims=theirs.claims) == theirs
    assert [claim.label for claim in ours.claims] == [claim.label for claim in theirs.claims]


def with_residual(residual):
    return {"like": "layer_norm", "inputs": {"residual": residual}, "reference": "refs.py:added"}


@pytest.mark.parametrize(
    ("keys", "reach", "spiked"),
    [
        ({}, 1, True),  # it has promised no more than its range
        ({"role": "data"}, 6e4, True),
        ({"role": "data", "range": [-3, 3]}, 3, True),
        ({"domain": [-50, 50]}, 50, True),
        ({"role": "weight", "domain": [-50, 50]}, 1, False),
    ],
)
def test_an_input_that_is_added_under_like_is_stressed_as_its_role_says(keys, reach, spiked):
    op = with_residual({"shape": ["rows", "cols"], **keys})
    maker = InputMaker(contract_of(FILES, op=op, args=["x", "residual", "out"]))
    cases = [Case({"rows": 4, "cols": 99}, {"eps": 1e-5}, family) for family in maker.families]
    largest = max(np.abs(maker.make(case)["residual"]).max() for case in cases)
    assert largest == pytest.approx(reach, rel=0.01)
    assert any(family.startswith("residual:spike") for family in maker.families) == spiked


def test_a_kernel_that_clips_its_residual_is_refused_only_once_that_is_promised(repo):
    repo.write(
        "kernels.py",
        """
        import numpy as np

        def clips(x, residual, out):
            s = x + residual.clip(-100, 100).astype(float)
            out[:] = (s - s.mean(1, keepdims=True)) / np.sqrt(s.var(1, keepdims=True) + 1e-5)
        """,
    )
    shape, keys = ["rows", "cols"], {"requires": "rows <= 12 and cols <= 64"}
    ops = {"bare": with_residual(shape), "data": with_residual({"shape": shape, "role": "data"})}
    args = ["x", "residual", "out"]
    write(repo, **{name: python_kernel(op, "clips", args, **keys) for name, op in ops.items()})
    outcome = repo.check()
    assert (outcome.failed("bare"), outcome.failed("data")) == (set(), {"stress"})


PICKED = {
    "inputs": {
        "x": ["rows", "cols"],
        "pick": {"shape": ["cols"], "role": "index", "range": [0, 1]},
        "ramp": {"shape": ["cols"], "generate": "refs.py:ramp", "carries": "start"},
    },
    "outputs": {"out": ["rows", "cols"]},
    "params": {"start": [0, 7]},
    "reference": "refs.py:picked",
}


def test_an_own_op_has_tables_indices_and_parameters_that_a_table_carries(repo):
    repo.write(
        "kernels.py",
        """
        import numpy as np

        def reads(x, pick, ramp, out):
            out[:] = x[:, pick] + ramp

        def assumes(x, pick, ramp, out):
            out[:] = x[:, pick] + np.arange(len(ramp)) / 64
        """,
    )
    keys = {"dtype": {"pick": "i32"}, "requires": "rows <= 3 and cols <= 33"}
    args = ["x", "pick", "ramp", "out"]
    wrong = PICKED | {
        "inputs": PICKED["inputs"] | {"ramp": {"shape": [1], "generate": "refs.py:ramp"}}
    }
    write(
        repo,
        misshapen=python_kernel(wrong, "reads", args, **keys),
        **{entry: python_kernel(PICKED, entry, args, **keys) for entry in ("reads", "assumes")},
    )
    outcome = repo.check()
    assert not outcome.failed("reads") and "max_absolute" in outcome.failed("assumes")
    assert "start=7" in outcome.record("assumes", "max_absolute")["evidence"]["replay"]
    assert outcome.errors == ["ramp returned the shape (19,), not (1,); correct it"]


def test_a_tables_code_counts_in_the_revision():
    op = PICKED | {"reference": "other.py:f"}
    keys = {"op": op, "dtype": {"pick": "i32"}, "args": ["x", "pick", "ramp", "out"]}
    trees = [tree_of({"other.py": "", "refs.py": text}, k=keys) for text in ("a = 1", "a = 2")]
    before, after = (read_contracts(tree).revisions["k"] for tree in trees)
    assert before != after


def test_an_own_op_is_pointwise_and_swept_only_where_it_says_that_its_size_is_independent(repo):
    repo.write("kernels.py", "def halve(v, half):\n    half[:] = v / 2\n")
    op = {"inputs": {"v": ["m"]}, "outputs": {"half": ["m"]}, "reference": "refs.py:halved"}
    ops = {"silent": op, "said": op | {"independent": "m"}}
    write(
        repo, **{k: python_kernel(v, "halve", ["v", "half"], dtype="f16") for k, v in ops.items()}
    )
    outcome = repo.check()
    coverage = [outcome.record(name, "max_absolute")["evidence"]["coverage"] for name in ops]
    assert outcome.verdict == "pass" and coverage == ["sampled", "exhaustive"]


def x_with(**keys):
    return {"inputs": {"x": {"shape": ["rows", "cols"], **keys}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (x_with(role="wieght"), "op.inputs.x.role: should be 'data', 'weight'"),
        (x_with(rnage=[0, 1]), "did you mean 'range'"),
        (x_with(range=[1, 1]), "this one is empty"),
        (x_with(role="table"), "the table x needs `generate`"),
        (x_with(role="data", generate="refs.py:f"), "are for a table, but x's role is data"),
        (x_with(generate="refs.py:f", carries="p"), "unknown parameter 'p'"),
        (x_with(role="index"), "x is an index, so it needs an integer dtype"),
        (x_with(optional=True), "every input is optional"),
        ({"inputs": {"x": {"role": "data"}}}, "x needs a `shape`"),
        ({"reduced": ["col"]}, "unknown size 'col'; did you mean 'cols'"),
        ({"reduced": 3}, "should be a list of sizes, or a condition for each"),
        ({"reduced": {"cols": "rows > 1"}}, "unknown name 'rows'"),
        ({"reduced": {"cols": "p & 1"}, "params": {"p": 0.5}}, "`p & 1` has no value"),
        ({"independent": "cols"}, "cols can't be independent"),
        ({"attends": ["x"]}, "may have 3 inputs (queries, keys, values), but has 1"),
        ({"attends": ["x", "x", "x"]}, "x is named twice"),
        ({"epsilon": "tiny"}, "unknown parameter 'tiny'"),
        ({"params": {"p": list(range(33))}}, "may have 1 to 32 values, but has 33"),
        ({"params": {"x": 1}}, "'x' can't name a tensor"),
        ({"let": {"p": 1}, "params": {"p": 2}}, "p is already a size or a parameter"),
        ({"requires": "depth > 1"}, "unknown name 'depth'"),
        ({"shapes": [{"rows": 1}]}, "this case needs cols"),
        ({"shapes": [{"rows": 2**20, "cols": 2**20}]}, "268,435,456 elements at most"),
        ({"small": {"rows": 0}}, "this case needs rows"),
        ({"hard": [{"depth": 2}]}, "unknown size 'depth'"),
        ({"hard": [{"cols": 2**22}]}, "2,097,152 elements at most"),
        ({"edges": [{"y": 0}]}, "unknown input 'y'"),
        ({"formula": "x"}, "a `formula` stands alone"),
    ],
)
def test_a_mistake_in_an_own_op_is_named_at_its_line(keys, message):
    op = {**x_with(), "outputs": {"out": ["rows"]}, "reference": "refs.py:f", **keys}
    (problem,) = read_contracts(tree_of(FILES, k={"op": op})).problems
    assert message in problem.message and problem.line > 2
