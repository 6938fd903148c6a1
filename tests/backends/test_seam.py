import os

import pytest

from kernel_ledger.backends import BACKENDS, backend_for
from kernel_ledger.contracts.schema import json_schema
from kernel_ledger.engine.job import Options
from kernel_ledger.engine.run import run
from kernel_ledger.ledger.plan import plan_checkout
from kernel_ledger.report import markdown
from tests.backends.toy import Toy
from tests.repository import ROOT

CONTRACT = """\
version: 1
kernels:
  square:
    op: sqr
    source: k.poly
    args: [x, out]
    gain: 0.5
    inputs: {x: {domain: [-100, 100]}}
    cases: [{n: 100}]
    claims: {max_relative: 1e-6}
"""


@pytest.fixture
def toy(repo, monkeypatch):
    monkeypatch.setitem(BACKENDS, "toy", Toy())
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # for the workers
    repo.write("contracts/k.yml", CONTRACT)
    repo.write("k.poly", "2 0 0")
    repo.commit()
    return repo


def judged(repo):
    root, plan = plan_checkout(repo.root, "main")
    judgement = run(root, plan, Options(), backend="toy")
    return judgement.verdict, markdown.comment(markdown.Outcome(judgement, "0" * 40))


def test_a_back_end_from_one_module_goes_from_contract_to_comment(toy):
    toy.write("k.poly", "0 2 0 0")
    verdict, comment = judged(toy)
    assert (verdict, "toy-abacus" in comment) == ("pass", True)

    toy.write("k.poly", "4 0 0")
    verdict, comment = judged(toy)
    assert (verdict, "max_relative" in comment) == ("refused", True)

    toy.edit("contracts/k.yml", "gain: 0.5", "gain: 0.25")
    verdict, comment = judged(toy)
    assert (verdict, "gain" in comment) == ("needs_approval", True)


@pytest.mark.parametrize(
    ("written", "message"),
    [("gain: much", "gain: should be a number"), ("gian: 2", "did you mean 'gain'?")],
)
def test_its_keys_are_checked_at_their_lines(toy, written, message):
    toy.edit("contracts/k.yml", "gain: 0.5", written)
    (problem,) = plan_checkout(toy.root)[1].head.problems
    assert (problem.line, message in problem.message) == (7, True)


def test_its_name_and_keys_are_in_the_schema(toy):
    keys = json_schema()["$defs"]["Kernel"]["properties"]
    assert "toy" in keys["backend"]["anyOf"][0]["enum"]
    assert (keys["gain"]["type"], keys["gain"]["default"]) == ("number", 1)


@pytest.mark.parametrize(
    ("path", "text", "holder"),
    [
        ("a.wgsl", "", "wgpu"),
        ("a.cuh", "#define N 1", "cuda"),
        ("a.h", "__device__ float f();", "cuda"),
        ("a.h", "float f(); // not __device__", None),
        ("a.py", "import triton\n@triton.jit\ndef k(): ...", "python"),
        ("a.py", "import cupy as cp\nk = cp.RawKernel(TEXT, 'k')", "python"),
        ("a.py", "import cupy  # not RawKernel()", None),
        ("a.py", "from numba import jit\n@jit\ndef f(): ...", None),
        ("a.md", "import triton\n@triton.jit\n__global__", None),
    ],
)
def test_a_back_end_knows_the_files_that_ought_to_have_a_contract(path, text, holder):
    holders = [name for name, one in BACKENDS.items() if one.holds_kernels(path, text)]
    assert holders == ([holder] if holder else [])


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.wgsl", "a /* b /* c */\nd */ e // f\ng", ["a", "e", "g"]),
        ("a.cu", 'a /* b /* c\n*/ "//" // d \\\ne\nf', ["a", '"//"', "", "f"]),
        ("a.py", "a # b\n'''\n# c''' # d", ["a", "'''", "# c'''"]),
    ],
)
def test_blanking_comments_keeps_every_line_in_its_place(path, text, lines):
    assert [line.strip() for line in backend_for(path).code_of(text).split("\n")] == lines
