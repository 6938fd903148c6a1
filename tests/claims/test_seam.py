import ast
import os

import pytest

from kernel_ledger import claims
from kernel_ledger.backends import BACKENDS
from kernel_ledger.contracts.schema import json_schema
from kernel_ledger.engine.job import Options
from kernel_ledger.engine.run import run
from kernel_ledger.ledger.plan import plan_checkout
from kernel_ledger.report import markdown
from tests.claims.toy import Bias
from tests.pull_requests.gate import SQUARE, SQUARE_PY, contract
from tests.repository import ROOT


@pytest.fixture
def toy(repo, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # for the workers
    claims.KINDS.append(Bias)
    yield repo
    claims.KINDS.remove(Bias)


def judged(repo, kernel, bias, base="main"):
    files = contract(SQUARE, claims={"max_absolute": 1e-2, "max_bias": bias}) | {"k.py": kernel}
    for path, text in files.items():
        repo.write(path, text)
    judgement = run(*plan_checkout(repo.root, base), Options())
    return judgement.verdict, markdown.comment(markdown.Outcome(judgement, "0" * 40))


def test_a_claim_from_one_module_goes_from_contract_to_comment(toy):
    verdict, comment = judged(toy, SQUARE_PY, 1e-4, base=None)
    assert (verdict, "`max_bias`" in comment) == ("pass", True)
    toy.commit()

    leaning = SQUARE_PY.replace("x * x", "x * x + 0.001")
    verdict, comment = judged(toy, leaning, 1e-4)
    assert (verdict, "the errors lean one way, by 0.001" in comment) == ("refused", True)

    verdict, comment = judged(toy, leaning, 2e-3)
    assert (verdict, "was raised from 0.0001 to 0.002" in comment) == ("needs_approval", True)
    assert "max_bias" in json_schema()["$defs"]["ClaimKeys"]["properties"]


def test_no_general_code_names_a_claim_or_a_back_end():
    package = ROOT / "bot/kernel_ledger"
    owned = {name: "claims/" for kind in claims.KINDS for name in kind.names}
    owned |= dict.fromkeys(BACKENDS, "backends/")
    found = {
        (file.relative_to(package).as_posix(), node.value)
        for file in package.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant)
        and node.value in owned
        and not file.relative_to(package).as_posix().startswith(owned[node.value])
    }
    # `init` writes the claims that a person would start with.
    assert {file for file, _ in found} == {"draft/claims.py"}, found
