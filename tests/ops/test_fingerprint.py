"""What counts in an op's fingerprint, and so in the revision of each of its kernels."""

import json
import shutil
import subprocess
import sys
from dataclasses import fields, replace

import pytest

from kernel_ledger.ops.builtin import Builtin, code_digest
from kernel_ledger.ops.catalogue import CATALOGUE, register
from kernel_ledger.ops.model import Input, Op, Output
from tests.repository import ROOT

PRINT = """
import json, sys
from kernel_ledger.ops.catalogue import CATALOGUE
print(json.dumps({name: op.fingerprint.digest.text for name, op in CATALOGUE.items()}))
assert "numpy" not in sys.modules
"""
FORMULAS = {name for name, op in CATALOGUE.items() if op.formula}
ATTENTIONS = {name for name in CATALOGUE if "attention" in name}


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("norms.py", "x - x.mean", "x + x.mean", {"layer_norm", "group_norm"}),
        (
            "norms.py",
            "x * x,",
            "x * x * 2,",
            {"rms_norm", "layer_norm", "add_rms_norm", "group_norm"},
        ),
        (
            "softmax.py",
            "weights / weights",
            "weights * weights",
            {"softmax", "moe_route", *ATTENTIONS},
        ),
        ("rotary.py", "np.sin(_angles", "np.tan(_angles", {"rope", "rope_positions"}),
        (
            "elementwise.py",
            "1 / (1 + exp",
            "2 / (1 + exp",
            {"sigmoid", "silu", "gelu_tanh", "swiglu", "geglu"},
        ),
        ("arithmetic.py", "_EXP_SATURATES = 746", "_EXP_SATURATES = 74", FORMULAS),
        ("formulas.py", 'primitives["floor"]', 'primitives["ceil"]', FORMULAS),
        ("products.py", "b: Array) -> Array:\n", 'b) -> "Any":  # so\n    """So."""\n\n', set()),
    ],
)
def test_an_edit_to_a_references_code_changes_the_ops_that_reach_it(
    tmp_path, file, old, new, stale
):
    package = tmp_path / "kernel_ledger"
    shutil.copytree(ROOT / "bot/kernel_ledger", package, ignore=shutil.ignore_patterns("*.pyc"))
    edited = package / "ops" / file
    assert edited.read_text().count(old) == 1
    edited.write_text(edited.read_text().replace(old, new))
    after = json.loads(subprocess.check_output([sys.executable, "-c", PRINT], cwd=tmp_path))
    assert {
        name for name, op in CATALOGUE.items() if op.fingerprint.digest.text != after[name]
    } == stale


def test_code_has_the_same_hash_on_every_python(tmp_path, monkeypatch):
    (tmp_path / "hashed_sample.py").write_text(
        "import math as m\nLIMIT: float = -0.0\n"
        "def f(x, *rest, k=None, **more):\n"
        "    from numpy import exp\n"
        "    g = lambda y: [exp(v[1:, ...]) for v in y if v is not None]\n"
        "    return {'a': g(x), **more} if 0 < k <= LIMIT else (m.pi, f'{k!r:>4} ', True)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert code_digest("hashed_sample", "f") == "74037184ed9e957cda90a7c9f3c0039e"


def test_only_advice_is_left_out_of_an_ops_equality():
    ignored = {f.name for kind in (Op, Input, Output) for f in fields(kind) if not f.compare}
    assert ignored == {"claim", "relative_floor"}


@pytest.mark.parametrize("key", ["inputs", "small", "params"])
def test_the_order_of_an_ops_names_counts_since_its_cases_follow_it(key):
    op = CATALOGUE["attention"]
    turned = replace(op, **{key: dict(reversed(getattr(op, key).items()))})
    assert turned != op and turned.fingerprint != op.fingerprint


def test_a_reference_that_could_not_reach_a_worker_is_refused():
    with pytest.raises(TypeError, match="at a module's top"):
        Builtin(lambda x: x)


def test_an_op_cannot_take_anothers_name():
    with pytest.raises(ValueError, match="has an op sum already"):
        register(replace(CATALOGUE["max"], name="sum"))
