"""Silence is not a pass."""

import pytest

from tests.pull_requests.gate import BRANCHED_WGSL, NEGATE, NEGATE_WGSL, SQUARE, SQUARE_PY, contract

SECOND = "@compute @workgroup_size(1) fn second() { out[0] = helper(); }\n"
HELPER = "fn helper() -> f32 { return 1.0; }\n"
SHADER = BRANCHED_WGSL + SECOND + HELPER
BASE = contract(NEGATE, preprocess="c", defines={"FAST": 1}) | {
    "k.wgsl": SHADER,
    "idle.wgsl": HELPER,
}
REQUIRED = {".github/kernel-ledger.yml": "require_contracts: ['*.wgsl', kernels/**]"}
GARBAGE = {
    "idle.wgsl": "garbage",
    "k.wgsl": SHADER.replace("-1.0 * x[i.x]", "garbage").replace("return 1.0", "return 2.0"),
}
LISTED = [
    ("idle.wgsl", None, "it changed, and no contract covers it"),
    ("k.wgsl", 14, "the entry point second changed, and no contract launches it"),
    ("k.wgsl", 9, "the branch `#else` changed, and no contract compiles it"),
]


def listed(outcome):
    return [(one["file"], one["line"], one["reason"]) for one in outcome.results["not_tried"]]


def test_every_report_lists_the_changed_code_that_no_contract_reaches(gate):
    gate.base(BASE)
    outcome = gate.propose(GARBAGE, "--html", page := gate.results.with_suffix(".html"))
    assert (outcome.code, listed(outcome)) == (0, LISTED)
    for report in (outcome.output, gate.comment, page.read_text()):
        assert all(words in report for words in ("idle.wgsl", "k.wgsl:14", "k.wgsl:9"))
    assert "3 things not tried" in outcome.output.splitlines()[-1]


def test_a_change_to_no_kernel_but_an_uncovered_one_still_gets_a_comment(gate):
    gate.base(BASE)
    outcome = gate.propose({"idle.wgsl": "garbage"})
    assert (outcome.code, outcome.results["devices"]) == (0, [])
    assert "idle.wgsl" in gate.comment


def test_where_contracts_are_required_each_needs_approval(gate):
    gate.base(BASE | REQUIRED)
    outcome = gate.propose(GARBAGE)
    assert (outcome.code, len(outcome.results["loosenings"])) == (3, 3)
    gate.approve()
    assert gate.publish() == "success"
    assert gate.propose({"idle.wgsl": "other garbage"}).code == 3


@pytest.mark.parametrize(
    "files",
    [
        {"k.wgsl": "// Moved down.\n" + SHADER.replace("= -x[i.x]", "= -(x[i.x])")},
        {"k.wgsl": SHADER.replace("-1.0 * x[i.x];", "-1.0*x[i.x];  // the same")},
        {"kernels/README.md": "words", "idle.wgsl": None},
        {"idle.wgsl": f"// A comment.\n\n{HELPER}"},
    ],
)
def test_code_that_was_tried_or_did_not_change_is_not_listed(gate, files):
    gate.base(BASE | REQUIRED)
    outcome = gate.propose(files)
    assert (outcome.code, listed(outcome)) == (0, [])


def test_so_are_a_header_that_is_never_included_and_an_entry_whose_constant_changed(gate):
    includes = '#include "live.wgsl"\n#ifdef SLOW\n#include "dead.wgsl"\n#endif\n'
    shader = includes + "const ONE: f32 = 1.0;\n" + SHADER.replace("return 1.0", "return ONE")
    gate.base(BASE | {"k.wgsl": shader, "live.wgsl": "const A = 1;", "dead.wgsl": ""})
    edited = shader.replace("f32 = 1.0", "f32 = 2.0")
    outcome = gate.propose({"k.wgsl": edited, "live.wgsl": "const A = 2;", "dead.wgsl": "garbage"})
    assert listed(outcome) == [
        ("dead.wgsl", None, "it changed, and no contract compiles it"),
        ("k.wgsl", 19, "the entry point second changed, and no contract launches it"),
    ]


def test_python_kernels_are_listed_too(gate):
    other = "def other(x, out):\n    out[:] = x\n"
    gate.base(contract(SQUARE) | {"k.py": SQUARE_PY + other})
    triton = "import triton\n@triton.jit\ndef kernel(x): pass\n"
    files = {"k.py": SQUARE_PY + other.replace("= x", "= 0"), "t.py": triton, "tool.py": "pass"}
    assert [one[:2] for one in listed(gate.propose(files))] == [("k.py", 3), ("t.py", None)]


def test_a_refused_kernel_is_not_also_blamed_for_what_the_base_could_not_launch(gate):
    shader = NEGATE_WGSL.replace("size(64)", "size(1)")
    gate.base(contract(NEGATE, grid=["n"], requires=None) | {"k.wgsl": shader})
    outcome = gate.propose({"k.wgsl": shader.replace("-x", "x")})
    assert outcome.code == 1 and "can't launch" in outcome.output
    assert outcome.results["loosenings"] == []
