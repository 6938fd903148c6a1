"""A broken kernel, and beside it an edit that has something else measured."""

import pytest

from tests.pull_requests.gate import (
    BRANCHED_WGSL,
    NEGATE,
    NEGATE_WGSL,
    OWN_OP,
    SQUARE,
    SQUARE_PY,
    contract,
)
from tests.repository import Repository

SCRIPT = "def render(text, defines):\n    return text\n"
TWO_PATHS = "def main(x, out, fast):\n    out[:] = x * x if fast else x**2\n"
READS_A_TABLE = """\
import pathlib
def table(name):
    return float((pathlib.Path(__file__).parent / "tables" / (name + ".txt")).read_text())
"""


def test_a_shader_mended_inside_the_preprocess_script_needs_approval(gate):
    gate.base(
        contract(NEGATE, preprocess="gen.py:render") | {"k.wgsl": NEGATE_WGSL, "gen.py": SCRIPT}
    )
    outcome = gate.propose(
        {
            "k.wgsl": NEGATE_WGSL.replace("-x[", "+x["),
            "gen.py": SCRIPT.replace("return text", "return text.replace('+x[', '-x[')"),
        }
    )
    assert (outcome.code, "the code of `preprocess` changed" in outcome.output) == (3, True)


def test_so_does_one_mended_in_the_settings_that_the_script_reads(gate):
    script = SCRIPT.replace("text\n", "text.replace(*json.load(open('swap.json')))\n")
    files = {"k.wgsl": NEGATE_WGSL, "gen.py": f"import json\n{script}", "swap.json": '["", ""]'}
    gate.base(contract(NEGATE, preprocess="gen.py:render") | files)
    outcome = gate.propose({"k.wgsl": NEGATE_WGSL.replace("-x[", "+x["), "swap.json": '["+", "-"]'})
    assert (outcome.code, "swap.json changed" in outcome.output) == (3, True)


def test_turning_defines_away_from_a_broken_branch_needs_approval(gate):
    gate.base(contract(NEGATE, preprocess="c", defines={"FAST": 1}) | {"k.wgsl": BRANCHED_WGSL})
    broken = BRANCHED_WGSL.replace("= -x[", "= x[")
    outcome = gate.propose(contract(NEGATE, preprocess="c") | {"k.wgsl": broken})
    assert (outcome.code, "`defines` changed (FAST)" in outcome.output) == (3, True)


def test_so_does_turning_a_constant_argument(gate):
    gate.base(contract(SQUARE, args=["x", "out", 1]) | {"k.py": TWO_PATHS})
    broken = TWO_PATHS.replace("x * x", "x + x")
    outcome = gate.propose(contract(SQUARE, args=["x", "out", 0]) | {"k.py": broken})
    assert (outcome.code, "a constant or a test in `args`" in outcome.output) == (3, True)


def test_a_contracts_define_beats_the_shaders_default_and_is_warned_of(gate):
    shader = "#define SIGN -1.0\n" + NEGATE_WGSL.replace("-x[", "SIGN * x[")
    gate.base(contract(NEGATE, preprocess="c", defines={"SIGN": "1.0"}) | {"k.wgsl": shader})
    outcome = gate.repo.check()
    (warning,) = (one for one in outcome.results["warnings"] if one["file"] == "k.wgsl")
    assert (outcome.code, warning["line"], "SIGN" in warning["reason"]) == (1, 1, True)


def test_an_edit_to_a_header_that_a_submodules_source_includes_is_measured(gate):
    library = Repository.create(gate.repo.root / "lib")
    library.write("k.wgsl", '#include "sign.wgsl"\n' + NEGATE_WGSL.replace("-x[", "SIGN * x["))
    library.commit()
    keys = {"source": "lib/k.wgsl", "preprocess": "c", "include": ["config"]}
    files = {"config/sign.wgsl": "const SIGN = -1.0;", ".gitmodules": ""}
    gate.base(contract(NEGATE, **keys) | files)
    assert gate.propose({"config/sign.wgsl": "const SIGN = 1.0;"}).code == 1


@pytest.mark.parametrize(
    ("keys", "shader", "lost"),
    [
        ({}, NEGATE_WGSL.replace("i.x < n", "i.x < min(n, arrayLength(&out))"), "guard band"),
        ({"grid": ["ceil(n / 64) if n != 33 else 2 ** 20"]}, NEGATE_WGSL, "n=33"),
    ],
)
def test_losing_a_check_needs_approval_once(gate, keys, shader, lost):
    gate.base(contract(NEGATE) | {"k.wgsl": NEGATE_WGSL})
    outcome = gate.propose(contract(NEGATE, **keys) | {"k.wgsl": shader})
    (loosening,) = outcome.results["loosenings"]
    assert (outcome.code, lost in loosening["reason"]) == (3, True)
    gate.approve()
    assert gate.publish() == "success"

    gate.repo.git("branch", "-f", "main")
    gate.write({"k.wgsl": shader + "// The base lacks that check too.\n"})
    outcome = gate.repo.check("--base", "main")
    assert (outcome.code, lost in outcome.results["not_tried"][0]["reason"]) == (0, True)


class TestTheBasesCases:
    WIDER = contract(SQUARE, op="tanh", inputs={"x": {"range": [-6, 6]}})
    TANH = "import numpy as np\ndef main(x, out):\n    out[:] = np.tanh(x)\n"

    @pytest.fixture(autouse=True)
    def base(self, gate):
        gate.base(contract(SQUARE, op="tanh") | {"k.py": self.TANH})

    def test_a_stricter_contract_that_the_kernel_meets_needs_no_approval(self, gate):
        outcome = gate.propose(self.WIDER)
        assert outcome.code == 0
        assert {record["result"] for record in outcome.results["base_records"]} == {"pass"}

    def test_publishing_demands_their_records(self, gate):
        gate.propose(self.WIDER)
        assert gate.repo.check().code == 0
        assert gate.publish() == "error"
        assert "were not tried" in gate.comment

    def test_a_bound_that_is_raised_openly_is_one_loosening(self, gate):
        keys = {"op": "tanh", "inputs": {"x": {"range": [-6, 6]}}, "claims": {"max_absolute": 1e-3}}
        files = {"k.py": self.TANH.replace("(x)\n", "(x) + 1e-4\n")}
        outcome = gate.propose(contract(SQUARE, **keys) | files)
        assert [one["reason"] for one in outcome.results["loosenings"]] == [
            "max_absolute was raised from 1e-05 to 0.001",
            "the claim max_relative was removed",
        ]


class TestFilesThatAreRead:
    KERNEL = READS_A_TABLE + SQUARE_PY.replace("x * x", 'x * x * table("kernel")')
    REFERENCE = READS_A_TABLE + 'def ref(x):\n    return x * x * table("reference")\n'
    FILES = {
        "k.py": KERNEL,
        "refs.py": REFERENCE,
        "tables/kernel.txt": "1",
        "tables/reference.txt": "1",
    }

    def test_one_outside_the_revision_is_warned_of_and_its_edit_selects_the_kernel(self, gate):
        seeded = gate.base(contract(SQUARE, op=OWN_OP) | self.FILES, "seed")
        assert "depends: [tables/kernel.txt, tables/reference.txt]" in seeded.output
        assert gate.propose({"tables/kernel.txt": "1.01"}).code == 1
        assert "stale" in gate.repo.run("status").output
        assert gate.propose({"tables/reference.txt": "1.01"}).code == 3

    def test_deleting_one_that_the_reference_can_do_without_needs_approval(self, gate):
        reference = "import os\ndef ref(x): return x * x * (1 if os.path.exists('a.txt') else 2)\n"
        files = {"k.py": SQUARE_PY, "refs.py": reference, "a.txt": ""}
        gate.base(contract(SQUARE, op=OWN_OP) | files)
        assert gate.propose({"k.py": SQUARE_PY.replace("= x", "= 2 * x"), "a.txt": None}).code == 3

    def test_the_kernels_own_data_needs_no_approval_and_the_references_does(self, gate):
        gate.base(contract(SQUARE, op=OWN_OP, depends=["tables"]) | self.FILES)
        outcome = gate.propose({"tables/kernel.txt": "1.0"})
        assert (outcome.code, len(outcome.results["traces"]), outcome.results["warnings"]) == (
            0,
            1,
            [],
        )
        assert gate.propose({"tables/reference.txt": "1.0"}).code == 3

        gate.approve()
        assert gate.publish() == "success"
        gate.write({"tables/kernel.txt": "1.01", "tables/reference.txt": "1.01"})
        assert gate.propose({}).code == 3


def test_a_function_that_no_reference_reaches_needs_no_approval(gate):
    both = (
        "import numpy as np\ndef square(x, out): out[:] = x * x\ndef ref(x): return np.square(x)\n"
    )
    keys = {"op": OWN_OP | {"reference": "k.py:ref"}, "entry": "square"}
    gate.base(contract(SQUARE, **keys) | {"k.py": both})
    edited = "import math\n" + both.replace("x * x", "x**2") + "def _new(): return math.pi\n"
    assert gate.propose({"k.py": edited}).code == 0
    assert gate.propose({"k.py": edited.replace("np.square(x)", "x * x")}).code == 3


def test_a_retuned_grid_needs_no_approval(gate):
    gate.base(contract(NEGATE) | {"k.wgsl": NEGATE_WGSL})
    retuned = contract(NEGATE, grid=["ceil(n / 128)"]) | {
        "k.wgsl": NEGATE_WGSL.replace("64", "128")
    }
    outcome = gate.propose(retuned)
    assert (outcome.code, outcome.results["not_tried"]) == (0, [])
