import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.contracts.loosening import RULES
from kernel_ledger.contracts.model import Contract
from kernel_ledger.ledger.loosenings import loosenings, uncovered
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.records import Results
from kernel_ledger.ledger.store import path_of
from tests.ledger.figures import GPU, OTHER_GPU, changed, judged, seeded
from tests.trees import SOFTMAX, MemoryTree, tree_of

REPORTED = Results(version=1, verdict="pass", protocol=0, devices=(GPU,))
FILES = {"other.wgsl": "other", "refs.py": "f = 1", "q.py": "e = d = 1", "lib.h": ""}
OTHER = {"source": "other.wgsl"}
OWN = {"op": {"like": "softmax", "reference": "refs.py:f"}}
NORM = {"op": "rms_norm", "args": ["x", "weight", "out", "f32(eps)"]}
CUDA = {"backend": "cuda", "block": [64]}
GUARD = {"check": "refs.py:f", "enabled": "cc < 100", "warmup": "refs.py:g"}


def claims(**edits):
    return {"claims": {k: v for k, v in (SOFTMAX["claims"] | edits).items() if v is not None}}


def passing(*scalars):
    return {"args": ["x", "out", *scalars]}


def x(**keys):
    return {"inputs": {"x": keys}}


def speedup(**keys):
    return claims(speedup={"over": "other", "at_least": 2} | keys)


STRIDES = passing("stride(x, 0)", "offset(x)", "offset(out)")
SHARED = {"buffers": {"both": ["x", "out"]}, "args": ["both", "offset(x)", "offset(out)"]}
PACKED = {"outputs": {"out": {"encode": "q.py:e", "decode": "q.py:d"}}}
VALID = {"outputs": {"out": {"valid": "refs.py:f"}}}
INDEX = {"op": "argmax", "claims": {}}
WORDS = {"op": {"like": "softmax", "reference": "refs.py:f"}, "args": ["x", "out", "cap or 0"]}


TORCH = {"source": "refs.py", "arrays": "torch", "grid": None, "args": ["x"], "returns": ["out"]}
BACKWARD = {"op": {"backward": "rms_norm"}, "args": ["x", "weight", "d_out", "d_x"]}


def baseline(within):
    return claims(baseline={"within": within, "of": "refs.py:f"})


def reasons(base, head):
    planned = plan(head, base)
    assert not planned.head.problems
    return [one.finding.reason for one in loosenings(planned, REPORTED)]


def tree(keys, files=None):
    return tree_of(FILES | (files or {}), k=keys, other=OTHER)


# Each is a loosening one way, and harmless the other.
ONE_WAY = [
    ({}, claims(max_absolute=1.0000001e-5), "max_absolute was raised"),
    (claims(max_ulp=2), claims(max_ulp={"out": 3}), "max_ulp was raised from 2 to 3"),
    (claims(max_ulp=0), claims(max_ulp=1), "max_ulp was raised from 0 to 1"),
    ({}, claims(max_relative=None), "max_relative was removed"),
    ({}, claims(bit_stable=False), "bit_stable was removed"),
    ({"relative_floor": 1e-6}, {}, "relative_floor was raised"),
    ({}, x(range=[-4, 3.9]), "range of x was narrowed"),
    (x(range="all"), x(range=[-1e38, 1e38]), "range of x was narrowed"),
    ({}, x(range=[[-4, 0], [0.1, 4]]), "range of x was narrowed"),
    ({}, x(domain=[-6e4, 6e4]), "domain of x was narrowed"),
    (x(edges=[7, 9]), x(edges=[9]), "edges were removed: x=7"),
    (
        {"cases": [{"rows": 1, "cols": 2}, {"rows": 3, "cols": 4}]},
        {"cases": [{"rows": 3, "cols": 4}]},
        "cols=2",
    ),
    (NORM, NORM | {"params": {"eps": 1e-5}}, "eps is no longer tried at"),
    (NORM, NORM | {"args": ["x", "weight", "out", "f32(1e-5)"]}, "eps is no longer tried at"),
    ({}, {"requires": "cols % 4 == 0"}, "a new `requires`"),
    ({"requires": "cols % 4 == 0"}, {"requires": "cols % 8 == 0"}, "a new `requires`"),
    ({"requires": "cols <= 4096"}, {"requires": "rows > 1 and cols <= 1024"}, "a new `requires`"),
    ({}, {"devices": "nvidia"}, "a new `devices`"),
    ({}, {"zeroed": ["out"]}, "`zeroed`"),
    ({}, {"waive": {"memory": "it is fine"}}, "memory is waived: it is fine"),
    ({"flush_subnormals": False}, {}, "flush_subnormals was turned on"),
    ({"depends": ["lib.h"]}, {}, "removed from `depends`"),
    (claims(parity={"with": "other"}), {}, "parity[other] was removed"),
    (
        claims(parity={"with": "other"}),
        claims(parity={"with": "other", "max_distance": 5}),
        "4 to 5",
    ),
    (speedup(), speedup(at_least=1.5), "was lowered from 2 to 1.5"),
    (speedup(), speedup(sizes="cols >= 512"), "other sizes"),
    (claims(guard=GUARD), claims(guard=GUARD | {"warmup": None}), "the guard's"),
    (claims(guard=GUARD), {}, "guard was removed"),
    (claims(max_normwise=1e-3), claims(max_normwise={"out": 2e-3}), "max_normwise was raised"),
    (claims(max_normwise=1e-3), {}, "max_normwise was removed"),
    (baseline(2), baseline(3), "baseline was raised from 2 to 3"),
    (baseline(2), {}, "baseline was removed"),
    (STRIDES, STRIDES | {"layouts": ["offset"]}, "x is no longer tried in the layouts padded"),
    (passing("stride(x, 0)"), passing("cols"), "x is no longer tried in the layouts padded"),
    (STRIDES, STRIDES | {"requires": "offset(x) % 4 == 0"}, "a new `requires` leaves views out"),
    (SHARED, passing("offset(x)", "offset(out)"), "x, out no longer share the buffer both"),
    ({"nans": "propagate"}, {"nans": "contain"}, "`nans` was weakened from propagate to contain"),
    (STRIDES, STRIDES | {"waive": {"views": "later"}}, "views is waived"),
    (INDEX, INDEX | {"claims": {"max_absolute": {"out": 1}}}, "raised from 0 to 1"),
    ({"relative_floor": {"out": 1e-6}}, {"relative_floor": {"out": 1e-3}}, "relative_floor was"),
    (x(range=[[-2, -1], [0, "cols"]]), x(range=[0, "cols"]), "the range of x changed"),
    (WORDS | {"params": {"cap": [None, 30]}}, WORDS | {"params": {"cap": 30}}, "cap is no longer"),
]


@pytest.mark.parametrize(("strict", "loose", "reason"), ONE_WAY)
def test_a_looser_contract_needs_approval_and_a_stricter_one_does_not(strict, loose, reason):
    assert reason in "\n".join(reasons(tree(strict), tree(loose)))
    assert reasons(tree(loose), tree(strict)) == []


@pytest.mark.parametrize(
    ("before", "after", "files", "reason"),
    [
        ({}, {"op": "log_softmax"}, {}, "the op changed from softmax to log_softmax"),
        ({}, OWN, {}, "the op changed|the reference code changed"),
        (OWN, OWN, {"refs.py": "f = 2"}, "the reference code changed"),
        (NORM, NORM | {"args": ["x", "out", "f32(eps)"]}, {}, "same tensors (weight)"),
        ({}, {"dtype": "f16"}, {}, "the dtype of x changed"),
        ({}, {"entry": "another"}, {}, "the entry changed"),
        ({}, {"source": "new.wgsl"}, {"new.wgsl": ""}, "while k.wgsl stays"),
        ({}, {"inplace": {"out": "x"}}, {}, "now overwrites x"),
        ({"inplace": {"out": "x"}}, {}, {}, "no longer tried in place of x"),
        ({}, {"defines": {"TILE": 8}}, {}, "`defines` changed (TILE)"),
        ({"defines": {"A": 2}}, {"defines": {"A": 2.0}}, {}, "`defines` changed (A)"),
        ({}, {"steps": [{"defines": {"A": "u32(rows)"}}]}, {}, "`defines` changed (A)"),
        (CUDA, CUDA | {"flags": ["-O3"]}, {}, "`flags` changed"),
        ({}, {"source": ["a.h", "k.wgsl"]}, {"a.h": "#define SLOW"}, "it sets macros"),
        ({}, {"steps": [{}, {"entry": "mend"}]}, {}, "the entry changed"),
        ({}, {"steps": [{}, {}]}, {}, "launched more often"),
        ({}, {"steps": [{"entry": "clear"}, {}]}, {}, "the new step clear"),
        (passing("cols % 4"), passing("cols // 4096"), {}, "a constant or a test"),
        ({"steps": [{"entry": "first"}, {}]}, {}, {}, "the entry changed"),
        (passing(0), passing(1), {}, "a constant or a test"),
        (passing(), passing("u32(1)"), {}, "a constant or a test"),
        (passing("cols % 4 == 0"), passing("cols < 0"), {}, "a constant or a test"),
        (passing({"a": 0, "b": 1}), passing({"b": 0, "a": 1}), {}, "a constant or a test"),
        ({}, x(generate="refs.py:f"), {}, "the op changed"),
        (*[x(generate="refs.py:f")] * 2, {"refs.py": "f = 2"}, "the generate code of x changed"),
        ({}, VALID, {}, "the op changed"),
        (baseline(2), baseline(2), {"refs.py": "f = 2"}, "the code of the baseline changed"),
        (TORCH | {"gradients": "x"}, TORCH, {}, "from softmax and its gradients to softmax"),
        (BACKWARD | {"args": [*BACKWARD["args"], "d_weight"]}, BACKWARD, {}, "the op changed"),
        (OWN, {"op": OWN["op"] | {"arrays": "torch"}}, {}, "the op changed in its arrays"),
        (VALID, VALID, {"refs.py": "f = 2"}, "the valid code of out changed"),
        ({}, PACKED, {}, "the op changed"),
        (PACKED, PACKED, {"q.py": "e = d = 2"}, "the decode code of out changed"),
        (x(range=[0, "cols"]), x(range=[0, "rows"]), {}, "the range of x changed"),
        ({}, {"include": ["mocks"]}, {}, "`include` changed"),
        ({}, {"cases": [{"rows": 1, "cols": 22}]}, {}, "cases were removed"),
        (
            *[x(encode="q.py:e", decode="q.py:d")] * 2,
            {"q.py": "e = d = 2"},
            "the decode code of x changed",
        ),
        (*[claims(parity={"with": "other"})] * 2, {"k.wgsl": "exp(x)"}, "raised from 4 to 128"),
        (speedup(), speedup(), {"other.wgsl": "slower"}, "baseline other was edited"),
        (claims(guard=GUARD), claims(guard=GUARD | {"enabled": "cc < 130"}), {}, "the guard's"),
    ],
)
def test_an_edit_that_cannot_be_compared_needs_approval(before, after, files, reason):
    found = "\n".join(reasons(tree(before), tree(after, files)))
    assert any(words in found for words in reason.split("|"))


@pytest.mark.parametrize(
    ("after", "files"),
    [
        ({}, {"k.wgsl": "rewritten"}),
        ({"args": {"X": "x", "Y": "out"}, "grid": ["2 * half"], "let": {"half": "rows"}}, {}),
        ({"block": [64], "shared": 8}, {}),
        ({"args": [["u32(cols)", "u32(rows * cols)"], "out", "x"]}, {}),
        ({"source": ["types.wgsl", "k.wgsl"]}, {"types.wgsl": "alias T = f32;"}),
        (
            passing("partial")
            | {"steps": [{"entry": "first"}, {}], "scratch": {"partial": {"shape": ["rows"]}}},
            {},
        ),
        ({"source": "moved.wgsl"}, {"k.wgsl": None, "moved.wgsl": "and edited"}),
    ],
)
def test_an_edit_to_the_kernel_or_its_launch_needs_no_approval(after, files):
    assert reasons(tree({}), tree(after, files)) == []


def in_steps(*sources):
    files = {"a.wgsl": "a", "b.wgsl": "b", "c.wgsl": "#define C", "d.wgsl": "d"}
    return tree({"source": None, "steps": [{"source": one} for one in sources]}, files)


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        (["a.wgsl", "d.wgsl"], "while b.wgsl stays"),
        (["b.wgsl", "a.wgsl"], "the source is now a.wgsl, while b.wgsl stays"),
        (["a.wgsl"], "while b.wgsl stays"),
        (["d.wgsl", "a.wgsl", "b.wgsl"], "the new step main may do what the kernel has stopped"),
        (["a.wgsl", "b.wgsl", "d.wgsl"], "from main, main to main, main, main of d.wgsl"),
        (["a.wgsl", ["c.wgsl", "b.wgsl"]], "c.wgsl has a new place in `source`"),
    ],
)
def test_a_step_that_takes_another_source_needs_approval(sources, reason):
    assert reason in "\n".join(reasons(in_steps("a.wgsl", "b.wgsl"), in_steps(*sources)))


def test_steps_may_share_declarations():
    sources = [["d.wgsl", "a.wgsl"], ["d.wgsl", "b.wgsl"]]
    assert reasons(in_steps("a.wgsl", "b.wgsl"), in_steps(*sources)) == []


def test_every_field_of_a_contract_has_a_rule():
    assert RULES.keys() == {field.name for field in dataclasses.fields(Contract) if field.compare}


def test_a_field_that_lost_its_rule_is_loosened_by_any_edit(monkeypatch):
    monkeypatch.delitem(RULES, "zeroed")
    assert reasons(tree({"zeroed": "out"}), tree({})) == [
        "`zeroed` changed, so something else may be measured"
    ]


def test_a_new_kernel_needs_approval_only_for_a_waiver():
    assert reasons(tree_of(k={}), tree_of(k={}, new={"requires": "cols > 1"})) == []
    assert reasons(tree_of(k={}), tree_of(k={}, new={"waive": {"stress": "why"}})) == [
        "stress is waived: why"
    ]


def test_a_removed_kernel_needs_approval():
    assert reasons(tree({}), tree_of(FILES, other=OTHER)) == ["the kernel was removed"]


def test_a_rename_is_compared_as_one_contract():
    log = {"op": "log_softmax"}
    base = tree_of(a={}, b=log)
    assert reasons(base, tree_of(c=log, d={})) == []
    assert reasons(base, tree_of(c=log, d=claims(bit_stable=None))) == [
        "the claim bit_stable was removed"
    ]


SEEDED = seeded(tree({}))
ENTRY = path_of(GPU.slug, "k")


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        (seeded(SEEDED, stress=2), "was turned to fail"),
        (changed(SEEDED, {ENTRY: None}), "was deleted"),
        (
            changed(SEEDED, {ENTRY: SEEDED.text(ENTRY).replace('"revision": "', '"revision": "0')}),
            "another revision",
        ),
        (seeded(SEEDED, OTHER_GPU), "which did not report"),
        (
            changed(SEEDED, {path_of(GPU.slug, "z"): SEEDED.text(ENTRY).replace('"k"', '"z"')}),
            "no contract",
        ),
        (
            changed(SEEDED, {".github/kernel-ledger.yml": "self_approval: true"}),
            "the settings were edited",
        ),
        (changed(SEEDED, {".github/workflows/a.yml": "uses: a/kernel-ledger@b"}), "a workflow"),
    ],
)
def test_an_edit_to_the_ledger_or_the_gate_needs_approval(head, reason):
    judgement = judged(SEEDED, head)
    assert judgement.verdict == "needs_approval"
    assert reason in judgement.results.loosenings[0].reason


def test_retiring_a_device_needs_approval_though_every_entry_on_it_fails():
    base = seeded(SEEDED, OTHER_GPU, stress=2)
    assert "retires that device" in reasons(base, SEEDED)[0]


@pytest.mark.parametrize("path", ["contracts/k.yml", ENTRY, ".github/kernel-ledger.yml"])
def test_the_repair_of_an_unreadable_file_needs_approval(path):
    judgement = judged(changed(SEEDED, {path: "{"}), SEEDED)
    assert judgement.verdict == "needs_approval"
    assert f"{path} was unreadable on the base" in judgement.results.loosenings[-1].reason


def test_with_no_contracts_on_the_base_nothing_needs_approval():
    head = seeded(tree({"waive": {"stress": "why"}}, {".github/kernel-ledger.yml": ""}), OTHER_GPU)
    assert judged(MemoryTree({}), head).verdict == "pass"


@pytest.mark.parametrize(
    ("later", "files", "covered"),
    [
        (OWN | claims(max_absolute=1e-3), {"k.wgsl": "fixed", "refs.py": "f = 2"}, True),
        (OWN | claims(max_absolute=1e-4), {"refs.py": "f = 2"}, True),
        (OWN | claims(max_absolute=1e-2), {"refs.py": "f = 2"}, False),
        (OWN | claims(max_absolute=1e-3, max_relative=1e-3), {"refs.py": "f = 2"}, False),
        (OWN | claims(max_absolute=1e-3), {"refs.py": "f = 3"}, False),
    ],
)
def test_a_review_covers_later_commits_that_go_no_further(later, files, covered):
    base = tree(OWN)
    reviewed = plan(tree(OWN | claims(max_absolute=1e-3), {"refs.py": "f = 2"}), base)
    assert (uncovered(plan(tree(later, files), base), reviewed, REPORTED) == []) == covered


# Each key's values, from the strictest to the loosest.
LADDERS = {
    "max_absolute": [0, 1e-6, 1e-5, None],
    "max_relative": [1e-6, {"out": 1e-5}, 1e-4],
    "bit_stable": [True, None],
    "relative_floor": [0, 1e-6, None, 2],
    "inputs": [x(range="all")["inputs"], None, x(range=[0, 1])["inputs"]],
    "requires": [None, "cols % 2 == 0", "cols % 4 == 0", "cols % 4 == 0 and rows < 9"],
    "flush_subnormals": [False, None],
    "zeroed": [None, "out"],
    "waive": [None, {"stress": "a"}, {"stress": "b", "memory": "c"}],
}
RUNGS = st.fixed_dictionaries(
    {key: st.integers(0, len(ladder) - 1) for key, ladder in LADDERS.items()}
)


@settings(max_examples=200)
@given(RUNGS, st.data())
def test_no_loosening_hides_among_other_edits(before, data):
    def at(rungs, name):
        keys = {key: LADDERS[key][rung] for key, rung in rungs.items()}
        stated = {key: keys.pop(key) for key in ("max_absolute", "max_relative", "bit_stable")}
        return tree_of(**{name: keys | claims(**stated)})

    moved, other = (
        data.draw(st.sets(st.sampled_from(sorted(LADDERS)), max_size=3)),
        data.draw(RUNGS),
    )
    after = before | {key: other[key] for key in moved}
    found = reasons(at(before, "k"), at(after, data.draw(st.sampled_from(["k", "renamed"]))))
    assert bool(found) == any(after[key] > before[key] for key in moved)
