"""Mistakes that are found with no launch, and those that don't concern a run."""

import pytest

from kernel_ledger.contracts.reading import read_contracts
from tests.pull_requests.gate import OWN_OP, SQUARE, SQUARE_PY, contract
from tests.repository import ROOT
from tests.trees import tree_of


def write(repo, files):
    for path, text in files.items():
        repo.write(path, text)


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        ({"entry": "mian"}, {}, "in k.py: unknown entry 'mian'; did you mean 'main'?"),
        ({"op": OWN_OP}, {"refs.py": "def reff(x): ..."}, "unknown function 'ref'"),
        ({"op": OWN_OP}, {"refs.py": "\ndef ref(x:"}, "refs.py:2: k: is not Python"),
        ({"inputs": {"x": {"encode": "k.py:e", "decode": "k.py:d"}}}, {}, "unknown function"),
        (
            {"args": ["x", "out", "t"], "scratch": {"t": {"shape": ["n * 2 ** 23"]}}},
            {},
            "`scratch` would hold 536,870,912 elements, and the limit is 268,435,456",
        ),
    ],
)
def test_lint_finds_a_function_that_is_not_there_and_too_much_scratch(repo, keys, files, message):
    write(repo, contract(SQUARE, **keys) | {"k.py": SQUARE_PY} | files)
    outcome = repo.run("lint")
    assert (outcome.code, message in outcome.output) == (2, True), outcome.output


@pytest.mark.parametrize(
    "source",
    [
        "from other import main",
        "from other import *",
        "try:\n    import x\n    def main(): ...\nexcept ImportError:\n    pass",
        "main, other = make()",
        "globals()['ma' + 'in'] = print",
        "def __getattr__(name): ...",
    ],
)
def test_lint_believes_in_a_function_that_running_might_define(repo, source):
    write(repo, contract(SQUARE) | {"k.py": source})
    assert repo.run("lint").code == 0


@pytest.mark.parametrize(
    "broken",
    [
        {"contracts/other.yml": "kernels: {other: ["},
        {"contracts/other.yml": "version: 1\nkernels: {other: {op: nothing}}"},
        {"contracts/ledger/python-cpu/other.json": "{"},
    ],
)
def test_a_named_kernel_is_not_blocked_by_an_error_elsewhere(repo, broken):
    write(repo, contract(SQUARE) | {"k.py": SQUARE_PY} | broken)
    outcome = repo.check("k")
    assert (outcome.code, outcome.results["warnings"][0]["file"]) == (0, *broken)
    assert [repo.run("lint", *names).code for names in (["k"], ["o*"], ["*"], [])] == [0, 2, 2, 2]


def test_but_it_is_by_a_second_kernel_of_its_name(repo):
    files = contract(SQUARE) | {"k.py": SQUARE_PY}
    write(repo, files | {"contracts/twin.yml": files["contracts/k.yml"]})
    assert repo.check("k").code == 2


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({"op": "rms_norm", "params": {"eps": [1] * 33}}, 32),
        ({"cases": [{"rows": 1, "cols": 1}] * 257}, 256),
        ({"inputs": {"x": {"edges": [1] * 257}}}, 256),
        ({"steps": [{}] * 65}, 64),
        ({"let": {f"a{i}": 1 for i in range(65)}}, 64),
        ({"grid": [1] * 4}, 3),
        ({"scratch": {"t": {"shape": [1] * 9}}}, 8),
    ],
)
def test_a_limit_is_refused_in_plain_words_and_stands_in_the_manual(keys, limit):
    (problem,) = read_contracts(tree_of(k=keys)).problems
    assert problem.message.endswith(f"has {limit + 1} values, and the limit is {limit}")
    limits = (ROOT / "docs/contracts.md").read_text().partition("## Limits")[2]
    key = problem.message.partition(":")[0].split(".")[0].replace("inputs", "edges")
    assert any(f"`{key}`" in row and f" {limit}" in row for row in limits.splitlines())
