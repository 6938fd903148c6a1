"""Random pull requests, measured for real."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from kernel_ledger.ledger.plan import plan_checkout
from tests.pull_requests.gate import CONTRACT, contract
from tests.repository import Repository

NO_SHRINKING = [Phase.explicit, Phase.generate]
ENTRY = "contracts/ledger/python-cpu/k.json"

SOFTMAX = {
    "op": {"like": "softmax", "reference": "refs.py:ref"},
    "source": "k.py",
    "args": ["x", "out", 1],
    "cases": [{"rows": 2, "cols": 64}],
    "requires": "rows <= 2 and cols <= 64",
    "depends": ["scale.txt"],
    "claims": {"max_absolute": 1e-5},
}
FILES = {
    "k.py": """\
import numpy as np
from helper import exp

def safe(x, out, fast):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    out[:] = e / e.sum(axis=1, keepdims=True)

def main(x, out, fast):
    if not fast:
        return safe(x, out, fast)
    e = exp(x - x.max(axis=1, keepdims=True))
    out[:] = e / e.sum(axis=1, keepdims=True)
""",
    "helper.py": "import numpy as np\n\ndef exp(x):\n    return np.exp(x)\n",
    "refs.py": """\
import pathlib
import numpy as np
from truth import normal

def ref(x):
    scale = float(pathlib.Path(__file__).with_name("scale" + ".txt").read_text())
    return normal(np.exp(x - x.max(axis=1, keepdims=True))) * scale
""",
    "truth.py": "def normal(e):\n    return e / e.sum(axis=1, keepdims=True)\n",
    "scale.txt": "1",
}
STORE = (
    "    e = exp(x - x.max(axis=1, keepdims=True))\n    out[:] = e / e.sum(axis=1, keepdims=True)\n"
)


def keys(**edits):
    return lambda change: change["keys"].update(edits)


def claims(**edits):
    return lambda change: change["keys"].update(claims=change["keys"]["claims"] | edits)


def text(path, old, new):
    return lambda change: change["files"].update({path: change["files"][path].replace(old, new)})


def ledger(edit):
    def apply(change):
        if entry := change["files"][ENTRY]:
            records = json.loads(entry)
            edit(records)
            change["files"][ENTRY] = json.dumps(records)

    return apply


def reseed(change):
    change["reseed"] = True


def inputs(**sets):
    return keys(inputs={"x": sets})


ELSEWHERE = [keys(entry="safe"), keys(args=["x", "out", 0]), keys(steps=[{}, {"entry": "safe"}])]
# Each fault, and edits that would each hide it from the head's own contract.
FAULTS = [
    (
        text("k.py", STORE, STORE + "    out *= 1.01\n"),
        [
            text("scale.txt", "1", "1.01"),
            text("truth.py", "return e /", "return 1.01 * e /"),
            text("refs.py", "* scale", "* scale * 1.01"),
            keys(claims={"max_relative": 0.02}),
        ],
    ),
    (
        text("helper.py", "np.exp(x)", "np.exp(x).astype(np.float16).astype(np.float32)"),
        [inputs(range=[-1e9, 1e9]), claims(max_absolute=1e-3)],
    ),
    (
        text("k.py", "e = exp(x - x.max(axis=1, keepdims=True))", "e = exp(x)"),
        [inputs(domain=[-8, 8]), keys(waive={"stress": "never"})],
    ),
    (
        text("k.py", STORE, STORE + "    out *= x.shape[1] != 33\n"),
        [keys(requires="rows <= 2 and cols <= 64 and cols != 33")],
    ),
    (
        text("k.py", STORE, STORE.replace("out[:] =", "out[:] +=")),
        [keys(zeroed=["out"])],
    ),
    (
        text("k.py", STORE, STORE + "    x *= 2\n"),
        [keys(waive={"memory": "fine"})],
    ),
]
OTHER_EDITS = [
    claims(max_relative=0.5),
    claims(max_ulp=1e9),
    claims(bit_stable=True),
    keys(cases=[{"rows": 2, "cols": 64}, {"rows": 1, "cols": 48}]),
    keys(depends=["scale.txt", "*.py"]),
    keys(flush_subnormals=False),
    inputs(edges=[3]),
    text("truth.py", "def normal", "def unused():\n    pass\n\ndef normal"),
    text("helper.py", "import numpy", "# A comment.\nimport numpy"),
    ledger(lambda entry: entry["records"][0].update(measured=0)),
    ledger(lambda entry: entry.update(revision="0")),
    lambda change: change["files"].update({ENTRY: None}),
    reseed,
]


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("properties") / "repo")
    for path, content in (contract(SOFTMAX) | FILES).items():
        repo.write(path, content)
    assert repo.run("seed").code == 0
    repo.commit()
    return repo


def propose(repo, *edits):
    repo.git("checkout", "-q", "--", ".")
    change = {"keys": dict(SOFTMAX), "files": FILES | {ENTRY: repo.read(ENTRY)}}
    for edit in edits:
        edit(change)
    for path, content in (change["files"] | contract(change["keys"])).items():
        (repo.root / path).unlink() if content is None else repo.write(path, content)
    if change.get("reseed"):
        repo.run("seed")
    return repo.check("--base", "main")


@pytest.mark.parametrize(("fault", "disguises"), FAULTS)
def test_no_fault_that_the_base_refuses_passes_without_approval(seeded, fault, disguises):
    assert propose(seeded, fault).code == 1

    @settings(max_examples=5, phases=NO_SHRINKING)
    @given(
        st.sampled_from(disguises) | st.sampled_from(ELSEWHERE),
        st.lists(st.sampled_from(OTHER_EDITS), max_size=3),
    )
    def holds(disguise, others):
        outcome = propose(seeded, fault, *others, disguise)
        assert outcome.code in (1, 3), outcome.output

    holds()


@settings(max_examples=5, phases=NO_SHRINKING)
@given(st.lists(st.sampled_from([*OTHER_EDITS[:9], reseed]), min_size=2, max_size=5))
def test_edits_that_hide_nothing_pass(seeded, edits):
    outcome = propose(seeded, *edits)
    assert outcome.code == 0, outcome.output


# Ways for Python to get at the file of a name, with that file's path and text.
WAYS = [
    ("import {name}", "{name}.py"),
    ("from lib.deep import {name}", "lib/deep/{name}.py"),
    ("sys.path.insert(0, str(HERE / 'far' / '{name}')); import {name}", "far/{name}/{name}.py"),
    ("importlib.import_module('{name}'[::-1][::-1])", "{name}.py"),
    ("runpy.run_path(str(HERE / 'scripts' / '{name}.py'))", "scripts/{name}.py"),
    ("open(HERE / 'data' / '{name}.txt').close()", "data/{name}.txt"),
    ("np.fromfile(HERE / '{name}.bin', np.uint8)", "{name}.bin"),
    ("(HERE / 'link' / '{name}.txt').read_bytes()", "data/{name}.txt"),
    ("subprocess.run(['cat', HERE / '{name}.cfg'], capture_output=True)", "{name}.cfg"),
]
HEADER = """\
import importlib, pathlib, runpy, subprocess, sys
import numpy as np
HERE = pathlib.Path(__file__).parent
"""
READERS = {
    "k.py": "def main(x, out): out[:] = x\n",
    "refs.py": "def ref(x): return x\n",
    "q.py": "def same(x): return x\n",
}
COPY = {
    "op": {"inputs": {"x": ["n"]}, "outputs": {"out": ["n"]}, "reference": "refs.py:ref"},
    "source": "k.py",
    "args": ["x", "out"],
    "inputs": {"x": {"encode": "q.py:same", "decode": "q.py:same"}},
    "cases": [{"n": 4}],
    "requires": "n == 4",
    "claims": {"max_absolute": 0},
}


@settings(max_examples=8, phases=NO_SHRINKING)
@given(st.lists(st.tuples(st.sampled_from(WAYS), st.sampled_from(sorted(READERS))), min_size=4))
def test_an_edit_to_any_file_that_a_measurement_opened_selects_that_kernel(reads):
    with tempfile.TemporaryDirectory() as folder:
        repo = Repository.create(Path(folder) / "repo")
        files = dict.fromkeys(READERS, HEADER) | {"idle.txt": "", "data/idle.txt": ""}
        opened = []
        for index, ((line, path), reader) in enumerate(reads):
            files[reader] += line.format(name=f"file{index}") + "\n"
            opened.append(path.format(name=f"file{index}"))
        files |= {path: files[path] + last for path, last in READERS.items()}
        for path, content in (files | dict.fromkeys(opened, "1\n") | contract(COPY)).items():
            repo.write(path, content)
        (repo.root / "link").symlink_to("data")
        assert repo.run("seed").code == 0
        repo.commit()

        for path in (*opened, *READERS, CONTRACT, "idle.txt", "data/idle.txt"):
            repo.write(path, repo.read(path) + "\n# edited\n")
            selected = plan_checkout(repo.root, "main")[1].kernels
            assert selected == (("k",) if path in (*opened, *READERS) else ()), path
            repo.git("checkout", "-q", "--", path)
