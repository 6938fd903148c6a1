"""Each file in `changes` is a repository and a pull request on it, with the right exit codes."""

import re
from pathlib import Path

import pytest

CHANGES = sorted((Path(__file__).parent / "changes").glob("*.txt"))


def read(file):
    header, *parts = re.split(r"(?m)^-- (base|head)/(.+) --\n", file.read_text())
    trees = {"base": {}, "head": {}}
    for side, name, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path, _, target = name.partition(" -> ")
        trees[side][path] = Path(target) if target else text
    return dict(re.findall(r"(?m)^(exit|says): (.*)", header)), trees["base"], trees["head"]


@pytest.mark.parametrize("file", CHANGES, ids=lambda file: file.stem)
def test_a_pull_request_that_breaks_a_kernel_or_weakens_its_check_does_not_pass(gate, file):
    expected, base, head = read(file)
    gate.base(base)
    outcome = gate.propose(head)
    assert str(outcome.code) in expected["exit"].split(), outcome.output
    assert expected["says"] in outcome.output
