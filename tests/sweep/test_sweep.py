"""Sweeps that the host judges: their order, their blocks, and how they fail."""

import itertools
import os
import subprocess
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.sampling import ValueSet
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.intervals import ALL, merged
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.clock import Clock
from kernel_ledger.sweep import host, wgpu
from kernel_ledger.sweep.space import Candidate, Findings, Space
from tests.sweep.sweeping import contract_of, sweep_of, tallies_after

NEEDLE = float.fromhex("0x1.012346p+0")
SHORT = [1, 1 + 2**-6]  # 131,072 values of f32

SHADER = """
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> n: u32;
@group(0) @binding(3) var<uniform> k: f32;
@compute @workgroup_size(%d)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  for (var i = id.x; i < n; i += groups.x * %d) { %s }
}
"""


def wgsl(root, body, workgroup=64, files=None, **keys):
    defaults = {
        "op": "neg",
        "backend": "wgpu",
        "source": "kernel.wgsl",
        "args": ["x", "out", "u32(n)", "f32(k)" if "params" in keys else "f32(1)"],
        "grid": [f"ceil(n / {workgroup})"],
        "inputs": {"x": {"range": SHORT}},
        "claims": {"max_absolute": 0},
    }
    files = {"kernel.wgsl": SHADER % (workgroup, workgroup, body), **(files or {})}
    return contract_of(root, files, **defaults | keys)


def wrong_at(*values):
    test = " || ".join(f"x[i] == {value.hex()}" for value in values)
    return f"out[i] = select(-x[i], 0.5 - x[i], {test});"


def worst(root, contract, cores=1, clock=None):
    """Each claim's figure after a sweep alone, and the inputs that have it."""
    with closing(sweep_of(root, contract, clock=clock)) as sweep:
        assert sweep.due
        tallies = tallies_after(sweep, cores)
    return [(tally.figure, *tally.element.inputs.values()) for tally in tallies if tally.figure]


@pytest.fixture
def panel(monkeypatch):
    """Even a short sweep has several blocks and processes. This lists the processes."""
    started, start = [], subprocess.Popen
    monkeypatch.setattr(host, "_POINTS_FOR_A_PROCESS", 1)
    monkeypatch.setattr(host, "block_length", lambda contract: 10_000)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    return started


SETS = st.builds(
    ValueSet,
    st.sampled_from([DTYPES[name] for name in ("f8e4m3", "f8e5m2", "i8", "u8", "bool")]),
    st.sampled_from([ALL, merged([(0, 3)]), merged([(-3, -1), (1, 2), (9, 11)])]),
)


@settings(max_examples=30)
@given(st.lists(SETS, min_size=1, max_size=2), st.integers(200, 3000))
def test_blocks_hold_every_combination_once_and_then_repeat_the_last(sets, length):
    space = Space.of(dict(enumerate(sets)))
    blocks = [space.inputs(start, length) for start in range(0, space.total, length)]
    columns = [floats.bits(np.concatenate([b[k] for b in blocks])).tolist() for k in space.axes]
    each = [floats.bits(one.at(np.arange(one.count, dtype=np.uint64))).tolist() for one in sets]
    wanted = list(itertools.product(*each))
    assert list(zip(*columns, strict=True)) == wanted + wanted[-1:] * (-len(wanted) % length)


@pytest.mark.parametrize("dtype", ["f32", "f64", "i32", "u64"])
def test_wide_dtypes_are_in_order_at_both_ends_of_their_range(dtype):
    values = ValueSet(DTYPES[dtype], ALL)
    space = Space.of({"x": values})
    for start in (0, values.count // 2 - 2, values.count - 4):
        offsets = np.arange(4, dtype=np.uint64) + np.uint64(start)
        assert space.inputs(start, 4)["x"].tobytes() == values.at(offsets).tobytes()


def test_only_places_that_hold_a_zero_or_a_subnormal_are_near_zero():
    axis = Space.of({"x": ValueSet(DTYPES["f8e4m3"], ALL)}).axes["x"]
    tiny = np.abs(floats.widened(axis.values(0, 256))) < 2**-6
    assert [axis.nears_zero(place, place + 1) for place in range(256)] == tiny.tolist()


def test_the_worst_of_several_parts_does_not_depend_on_their_order():
    parts = [Findings(2, {"k": Candidate(*one, {})}) for one in [(1.0, 0), (2.0, 9), (2.0, 5)]]
    for order in itertools.permutations(parts):
        assert Findings.of(order) == Findings(6, {"k": Candidate(2.0, 5, {})})


@pytest.mark.parametrize(
    ("dtype", "ranges"),
    [
        ("f32", {"a": [[-1.00001, -1], [2, 2.00001]], "b": [-1e-44, 1e-44]}),
        ("bf16", {"a": [1, 1.001], "b": "all"}),
        ("f8e4m3", {"a": "all", "b": [[-2, -1], [0, 1]]}),
        ("i16", {"a": [-100, 100], "b": [3, 4]}),
    ],
)
def test_inputs_made_by_wgpu_are_the_hosts(tmp_path, dtype, ranges):
    shader = """
        @group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage> b: array<u32>;
        @group(0) @binding(2) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
          out[id.x] = a[id.x] ^ ~b[id.x];
        }"""
    inputs = {name: {"range": values} for name, values in ranges.items()}
    keys = {"op": "add", "dtype": dtype, "inputs": inputs, "args": ["a", "b", "out"]}
    claims = {} if dtype == "i16" else {"max_ulp": 1}
    contract = wgsl(tmp_path, "", files={"kernel.wgsl": shader}, claims=claims, **keys)
    sweep, starts = sweep_of(tmp_path, contract), []
    with sweep.kernel.bind(Case({"n": 1001}), {}) as stage:
        for start, outputs in wgpu.launches(stage, sweep.space):
            a, b = map(floats.bits, sweep.space.inputs(start, 1001).values())
            assert floats.bits(outputs["out"]).tolist() == (a ^ ~b).tolist()
            starts.append(start)
    assert starts == list(range(0, sweep.space.total, 1001))


@pytest.mark.parametrize("needle", [SHORT[0] * 1.0, NEEDLE, SHORT[1] - 2**-23])
@pytest.mark.parametrize("requires", ["n >= 1", "n % 12 == 0 and n <= 9000"])
def test_one_wrong_input_is_found_wherever_it_lies(tmp_path, needle, requires):
    assert worst(tmp_path, wgsl(tmp_path, wrong_at(needle), requires=requires)) == [(0.5, needle)]


def test_an_input_just_outside_the_range_is_not_tried(tmp_path):
    contract = wgsl(tmp_path, wrong_at(1 - 2**-24, SHORT[1]), requires="n % 1000 == 0")
    assert worst(tmp_path, contract) == []


def test_an_unwritten_element_does_not_pass_on_the_last_blocks_value(tmp_path):
    body = f"if (x[i] != {NEEDLE.hex()}) {{ out[i] = 1.0; }}"
    ((figure, x),) = worst(tmp_path, wgsl(tmp_path, body, op="sign", requires="n <= 4096"))
    assert (figure > 1e30, x) == (True, NEEDLE)


@pytest.mark.parametrize(
    ("body", "keys"),
    [
        ("out[i] -= x[i];", {"zeroed": ["out"], "requires": "n <= 50000"}),
        ("out[i] = -x[i];", {"inplace": {"out": "x"}, "requires": "n <= 50000"}),
        ("out[i] = -x[i];", {"workgroup": 1}),
        ("out[i] = select(-x[i], 0.0, x[i] < 0x1p-126);", {"inputs": {"x": {"range": [0, 1e-40]}}}),
        # In one long block, its loop would pass lavapipe's limit.
        ("out[i] = -x[i];", {"workgroup": 8, "grid": [1], "inputs": {"x": {"range": [1, 1.125]}}}),
    ],
)
def test_a_sound_kernel_raises_no_alarm(tmp_path, body, keys):
    assert worst(tmp_path, wgsl(tmp_path, body, **keys)) == []


@pytest.mark.parametrize(
    "keys", [{"params": {"k": [1, 2]}}, {"params": {"k": 1}, "cases": [{"n": 9}, {"n": 9, "k": 2}]}]
)
def test_each_value_of_a_parameter_gets_a_sweep(tmp_path, keys):
    body = f"out[i] = x[i] * k + f32(k == 2 && x[i] == {NEEDLE.hex()});"
    contract = wgsl(tmp_path, body, op={"formula": "x * k"}, **keys)
    assert worst(tmp_path, contract) == [(1, NEEDLE)]


def test_a_python_kernel_is_swept_on_each_output_of_its_own_reference(tmp_path):
    code = """
import numpy as np
def kernel(x, out, twice):
    out[:], twice[:] = -x, np.where(x == 1.25, 3, 2 * x)
def reference(x):
    return {"twice": (2 * x.reshape(-1, 7)).ravel()}
"""
    contract = contract_of(
        tmp_path,
        {"k.py": code},
        backend="python",
        source="k.py",
        entry="kernel",
        args=["x", "out", "twice"],
        dtype="f16",
        requires="n % 7 == 0 and n < 9000",
        op={"like": "neg", "outputs": {"twice": ["n"]}, "reference": "k.py:reference"},
        claims={"max_absolute": 0},
    )
    assert worst(tmp_path, contract) == [(0.5, 1.25)]


@pytest.mark.parametrize(
    ("keys", "exhaustive", "due"),
    [
        ({}, False, False),
        ({}, True, True),
        ({"dtype": "bf16"}, False, True),
        ({"dtype": "f64"}, True, False),  # It has more than 2^32 values in range.
    ],
)
def test_a_sweep_is_made_where_it_is_cheap_or_asked_for(tmp_path, keys, exhaustive, due):
    assert sweep_of(tmp_path, wgsl(tmp_path, "", **keys), exhaustive).due == due


def test_a_sweep_that_skips_a_block_is_an_error(tmp_path, monkeypatch):
    launches = wgpu.launches
    monkeypatch.setattr(wgpu, "launches", lambda *args: (x for x in launches(*args) if x[0]))
    with pytest.raises(CheckError, match="judged 126,976 values where its range has 131,072"):
        worst(tmp_path, wgsl(tmp_path, "out[i] = -x[i];", requires="n <= 4096"))


def test_a_short_sweep_starts_no_process_and_reports_its_progress(tmp_path, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    pulses, contract = [], wgsl(tmp_path, wrong_at(NEEDLE), requires="n <= 32768")
    assert worst(tmp_path, contract, cores=16, clock=Clock(pulses.append)) == [(0.5, NEEDLE)]
    assert sorted({activity.done for activity in pulses}) == [0, 0.5, 0.625, 0.75, 0.875]


def test_several_processes_name_the_first_of_equally_bad_inputs_and_then_end(tmp_path, panel):
    needles = [1 + place * 2**-23 for place in (10_001, 20_000, 131_071)]
    assert worst(tmp_path, wgsl(tmp_path, wrong_at(*needles)), cores=2) == [(0.5, needles[0])]
    assert [process.returncode is not None for process in panel] == [True, True]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("os.kill(os.getpid(), 9)", r"refs.py: its reference crashed in refs.py:negated.*Killed"),
        ("os.abort()", "refs.py:3: its reference crashed .* at the sweep"),
        ("os._exit(0)", "its reference crashed .* exited with 0"),
        ("raise ValueError('no')", "refs.py:3: negated raised ValueError: no"),
    ],
)
def test_a_fault_in_a_judging_process_is_an_error_and_no_hang(tmp_path, panel, fault, message):
    code = f"import os\ndef negated(x):\n    if {NEEDLE} in x: {fault}\n    return -x\n"
    op = {"like": "neg", "reference": "refs.py:negated"}
    contract = wgsl(tmp_path, "out[i] = -x[i];", files={"refs.py": code}, op=op)
    with pytest.raises(CheckError, match=message):
        worst(tmp_path, contract, cores=2)
    assert [process.returncode is not None for process in panel] == [True, True]


def test_a_judge_that_dies_outside_the_reference_is_the_runners_fault(tmp_path, panel):
    code = f"""
import os
from kernel_ledger.sweep.judge import Judge
if os.getpid() != {os.getpid()}: Judge.findings = lambda self: os.abort()
def negated(x): return -x
"""
    op = {"like": "neg", "reference": "refs.py:negated"}
    contract = wgsl(tmp_path, "out[i] = -x[i];", files={"refs.py": code}, op=op)
    with pytest.raises(CheckError, match="a process that judges the sweep was killed") as raised:
        worst(tmp_path, contract, cores=2)
    assert raised.value.problem.fault == "runner"


def test_a_needle_that_an_exhaustive_seed_found_is_tried_again_by_a_sampled_check(repo):
    wgsl(repo.root, wrong_at(NEEDLE), inputs={"x": {"range": [1, 2]}}, requires="n % 4096 == 0")
    swept = repo.measure("seed", "--exhaustive").record("swept", "max_absolute")
    assert (swept["measured"], swept["evidence"]["coverage"]) == (0.5, "exhaustive")
    assert swept["evidence"]["worst"]["inputs"]["x"] == NEEDLE
    sampled = repo.check().record("swept", "max_absolute")
    assert (sampled["measured"], sampled["evidence"]["coverage"]) == (0.5, "sampled")
