"""The judge on the GPU finds what the host's does."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from kernel_ledger.backends.cuda.images import Builder
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.core.expressions import parse
from kernel_ledger.core.problems import CheckError
from kernel_ledger.ops.formulas import PRIMITIVES, Formula
from kernel_ledger.sweep import cuda, cuda_source, host
from kernel_ledger.sweep.judge import Judge
from kernel_ledger.sweep.space import Space
from tests.sweep.sweeping import EVERY_METRIC, contract_of, sweep_of, tallies_after

TYPES = {
    "f32": "float", "f16": "__half", "bf16": "__nv_bfloat16", "bool": "bool",
    "f8e4m3": "__nv_fp8_e4m3", "f8e5m2": "__nv_fp8_e5m2",
    "i8": "signed char", "i16": "short", "i32": "int",
    "u8": "unsigned char", "u16": "unsigned short", "u32": "unsigned",
}  # fmt: skip
ALL = "all"
NARROW = [[-2.001, -2], [1.5, 1.51]]

# Between them they use every primitive. Weights keep one's error from hiding behind another's.
FORMULAS = [
    "exp(x) + 2 * exp2(x) - 3 * expm1(-x) + 5 * sinh(x) + 7 * cosh(x) + 11 * tanh(x)",
    "log(abs(x)) + 2 * log2(abs(x)) + 3 * log1p(abs(x)) + 5 * sqrt(abs(x)) + 7 * cbrt(x)",
    "sin(x) + 2 * cos(x) + 3 * tan(x) + 5 * asin(x / 4) + 7 * acos(x / 4) + 11 * atan(x)",
    "erf(x) + 2 * erfc(x) + 3 * abs(x) ** x + 5 * x ** 2 + 7 * (x % -0.75) + 11 * (x // 0.3)",
    "floor(x) + 2 * ceil(x) + 4 * round(x) + 8 * trunc(x) + 16 * maximum(x, 1) + minimum(x, -1)",
    "(x < 1) + 2 * (x <= 1) + 4 * (x > 2) + 8 * (x >= 2) + 16 * (x == 3) + 32 * (x != -1)"
    " + 64 * (x and x - 1) + 128 * (x > 1 or x < 0) + 256 * (not x) + where(x - 2, 0, 512)",
]


def make(root, formula, body, ranges, dtype="f32", out=None, **keys):
    """A kernel that sees its inputs as floats, and runs `body` for the element `i`."""
    out = out or dtype
    pointers = "".join(f"const {TYPES[dtype]}* {name}_, " for name in ranges)
    loads = "".join(f"float {name} = float({name}_[i]); " for name in ranges)
    source = f"""
        {"#include <cuda_fp8.h>" if {dtype, out} & {"f16", "bf16", "f8e4m3", "f8e5m2"} else ""}
        using T = {TYPES[out]};
        extern "C" __global__ void run({pointers} T* out, float* spare, float k, unsigned n) {{
          unsigned i = blockIdx.x * 256 + threadIdx.x;
          if (i < n) {{ {loads} {body if ";" in body else f"out[i] = T({body});"} }}
        }}"""
    defaults = {
        "args": [*ranges, "out", "spare" if "scratch" in keys else None, "f32(k)", "u32(n)"],
        "params": {"k": 0.3},
        "claims": EVERY_METRIC if out[0] == "f" or out == "bf16" else {},
    }
    return contract_of(
        root,
        {"kernel.cu": source},
        backend="cuda",
        source="kernel.cu",
        entry="run",
        op={"formula": formula},
        dtype={**dict.fromkeys(ranges, dtype), "out": out},
        inputs={name: {"range": values} for name, values in ranges.items()},
        grid=["ceil(n / 256)"],
        block=[256],
        **defaults | keys,
    )


def both(root, contract, length=1021):
    """What the GPU's judge and the host's find, in blocks that fit nothing evenly."""
    sweep, case = sweep_of(root, contract), Case({"n": length}, {"k": 0.3})
    with closing(sweep), closing(cuda.GpuSweep(root, sweep.kernel, sweep.space, case)) as gpu:
        judge = Judge(sweep.runner.reference, sweep.space, case)
        ours = host.run(sweep.kernel, judge, 1, lambda share: None)
        theirs = gpu.run(case, lambda share: None)
    assert theirs.judged == ours.judged == sweep.space.total
    return theirs.worst, ours.worst


def assert_alike(root, contract, length=1021):
    theirs, ours = both(root, contract, length)
    assert theirs.keys() == ours.keys()
    for key, candidate in ours.items():
        assert theirs[key].figure == pytest.approx(candidate.figure, rel=1e-6)
        assert theirs[key].place == candidate.place
        assert theirs[key].outputs["out"].tobytes() == candidate.outputs["out"].tobytes()
    return {metric: candidate.figure for (_, metric), candidate in ours.items()}


def test_the_formulas_below_use_every_primitive():
    used = set()
    recorder = {name: lambda *_, name=name: used.add(name) for name in [*PRIMITIVES, "//"]}
    for formula in FORMULAS:
        parse(formula).fold({"x": None}, recorder, lambda number: None)
    assert used >= PRIMITIVES.keys()


def test_a_nested_formula_grows_by_its_terms_and_not_by_their_uses(tmp_path):
    contract = make(tmp_path, "gelu_tanh(" * 12 + "x" + ")" * 12, "x", {"x": ALL})
    assert len(defines_of(contract)["FORMULA"]) < 6000


def defines_of(contract):
    sets = {name: source.range for name, source in InputMaker(contract).sources.items()}
    return cuda_source.defines(contract, Space.of(sets))


@pytest.mark.nvcc
def test_the_judge_compiles_with_every_primitive_and_for_integers(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNEL_LEDGER_CACHE", str(tmp_path / "cache"))
    wide = make(tmp_path, "a * b * k", "a", {"a": NARROW, "b": ALL}, "f16", flush_subnormals=True)
    every = defines_of(wide)
    every["FORMULA"] = cuda_source.statements(Formula.read(" + ".join(FORMULAS[:3]), {}), ["x"], [])
    whole = defines_of(make(tmp_path, "x", "x", {"x": ALL}, "i8", "bool"))
    whole["FORMULA"] = cuda_source.statements(Formula.read(" + ".join(FORMULAS[3:]), {}), ["x"], [])

    def symbols(defines):
        steps = [Dispatch(entry, (), defines=defines) for entry in ("begin", "advance")]
        return [kernel.symbol for _, kernel in Builder(cuda.FOLDER, cuda.CODE, None).kernels(steps)]

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(symbols, [every, whole])) == [["begin", "advance"]] * 2


@pytest.mark.gpu
@pytest.mark.parametrize("formula", FORMULAS)
def test_each_primitive_means_on_the_gpu_what_it_does_on_the_host(tmp_path, formula):
    """The kernel looks the host's answer up, so any other meaning shows as a gross error."""
    with np.errstate(all="ignore"):
        x = np.arange(256, dtype=np.uint8).view(np.int8) / 8
        table = Formula.read(formula, {})({"x": x}).astype(np.float32).view(np.uint32)
    listed = ", ".join(map(str, table))
    body = f"const unsigned t[] = {{{listed}}}; out[i] = __uint_as_float(t[int(x) & 255]);"
    scaled = re.sub(r"\bx\b", "(x / 8)", formula)
    contract = make(tmp_path, scaled, body, {"x": ALL}, "i8", "f32")
    theirs, ours = both(tmp_path, contract, 100)
    assert theirs.keys() == ours.keys()
    assert all(one.figure <= 0.501 for (_, metric), one in theirs.items() if metric == "max_ulp")


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "f8e4m3", "f8e5m2"])
def test_the_judges_agree_on_each_float_dtype(tmp_path, dtype):
    ranges = {"x": NARROW if dtype == "f32" else [[-9, -0.01], [0, 14]]}
    contract = make(tmp_path, "x * x * k", "x * x * k", ranges, dtype, relative_floor=1e-3)
    assert 0.3 < assert_alike(tmp_path, contract)["max_ulp"] < 4


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("dtype", "out", "values"),
    [
        ("i8", "i8", ALL),
        ("u8", "u16", ALL),
        ("i16", "i16", ALL),
        ("u16", "u8", ALL),
        ("i32", "i32", [-70000, 70000]),
        ("u32", "u32", [0, 70000]),
    ],
)
def test_the_judges_agree_on_integers(tmp_path, dtype, out, values):
    body = "x == 77 ? 0 : int(x) * 3 / 2"
    contract = make(tmp_path, "x * 3 / 2", body, {"x": values}, dtype, out)
    theirs, ours = both(tmp_path, contract)
    assert [(n.figure, n.place) for n in theirs.values()] == [
        (n.figure, n.place) for n in ours.values()
    ]
    assert {int(n.outputs["out"][0]) for n in theirs.values()} == {0}


EVERY = {"x": ALL}
FLUSH = {"flush_subnormals": True}
SPARE = {"scratch": {"spare": {"shape": ["n"], "dtype": "f32"}}, "zeroed": ["spare"]}
TO_E4M3 = "out[i] = T(x); if (!(fabsf(x) <= 464)) out[i].__x = 127;"  # CUDA's cast saturates
TINY_IN = "fabsf(x) < 0x1p-14f ? 0 : x * 3"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("formula", "body", "ranges", "dtype", "out", "keys", "ulps"),
    [
        ("exp(x)", "expf(x)", EVERY, "f16", "f16", {}, (0.4, 0.51)),
        ("exp(x)", "expf(x)", EVERY, "bf16", "f32", {}, (0.5, 2)),
        ("x", "x > 6e4f ? INFINITY : x", EVERY, "f16", "f16", {}, (172, 172)),
        ("x", "x > 3e4f ? INFINITY : x", EVERY, "f16", "f16", {}, (math.inf,) * 2),
        ("x", "isinf(x) ? 1 : x", EVERY, "f16", "f16", {}, (math.inf,) * 2),
        ("x", "if (x == x) out[i] = x;", EVERY, "f16", "f16", {}, (math.inf,) * 2),
        ("x", TO_E4M3, EVERY, "f16", "f8e4m3", {}, (0.5, 0.5)),
        ("x * 3", TINY_IN, EVERY, "f16", "f32", {}, (1e6, 1e8)),
        ("x * 3", TINY_IN, EVERY, "f16", "f32", FLUSH, (0, 0)),
        ("x / 8", "fabsf(x) < 0x1p-11f ? 0 : x / 8", EVERY, "f16", "f16", FLUSH, (0.5, 0.5)),
        ("a / b", "a / b", {"a": ALL, "b": ALL}, "f8e5m2", "bf16", {}, (0.3, 0.5)),
        ("a + b", "a + b", {"a": NARROW, "b": [0.3, 0.4]}, "f16", "f16", {}, (0.5, 0.5)),
        ("x + 1", "x + 1", EVERY, "f16", "f16", {"inplace": {"out": "x"}}, (0.5, 0.5)),
        ("x", "out[i] += x;", {"x": NARROW}, "f32", "f32", {"zeroed": ["out"]}, (0, 0)),
        ("x", "out[i] = spare[i] += x;", {"x": NARROW}, "f32", "f32", SPARE, (0, 0)),
    ],
)
def test_the_judges_agree_on_each_rule(tmp_path, formula, body, ranges, dtype, out, keys, ulps):
    contract = make(tmp_path, formula, body, ranges, dtype, out, **keys)
    assert ulps[0] <= assert_alike(tmp_path, contract).get("max_ulp", 0) <= ulps[1]


@pytest.mark.gpu
@pytest.mark.parametrize("metric", EVERY_METRIC)
def test_a_metric_claimed_alone_sees_a_finite_output_beside_an_infinite_reference(tmp_path, metric):
    contract = make(tmp_path, "x", "x == INFINITY ? 1 : x", EVERY, "f16", claims={metric: 1})
    assert assert_alike(tmp_path, contract) == {metric: math.inf}


@pytest.mark.gpu
@pytest.mark.parametrize(("body", "wrong"), [("a > b", False), ("!(a <= b)", True)])
def test_the_judges_agree_on_booleans(tmp_path, body, wrong):
    contract = make(tmp_path, "a > b", body, {"a": ALL, "b": ALL}, "f8e4m3", "bool")
    assert bool(assert_alike(tmp_path, contract)) == wrong


def figures(root, contract):
    with closing(sweep_of(root, contract, exhaustive=False)) as sweep:
        tallies = tallies_after(sweep, 1)
    return {t.claim.name: (t.figure, t.element.inputs["x"]) for t in tallies if t.figure}


@pytest.mark.gpu
def test_an_element_left_unwritten_does_not_pass_on_its_neighbours_value(tmp_path):
    body = "if (x != 0x1.234568p-60f) out[i] = x > 0;"
    contract = make(tmp_path, "step(x)", body, {"x": [-8, 8]}, claims={"max_absolute": 0})
    assert figures(tmp_path, contract)["max_absolute"][1] == float.fromhex("0x1.234568p-60")


@pytest.mark.gpu
def test_of_equally_bad_inputs_the_first_is_named_on_every_run(tmp_path):
    body = "x > 1e-20f ? 1.5f : x > 0"
    contract = make(tmp_path, "step(x)", body, {"x": [-8, 8]}, claims={"max_absolute": 0})
    found = [figures(tmp_path, contract) for _ in range(3)]
    assert found == [{"max_absolute": (0.5, float.fromhex("0x1.79ca12p-67"))}] * 3


@pytest.mark.gpu
def test_an_error_that_only_the_gpu_sees_does_not_hide_a_real_one(tmp_path, monkeypatch):
    real = cuda_source.defines

    def skewed(contract, space):
        return real(contract, space) | {"FORMULA": "return x[0] == 1.25 ? 9 : x[0];"}

    monkeypatch.setattr(cuda_source, "defines", skewed)
    contract = make(tmp_path, "x", "x == 1.5f ? 2 : x", {"x": [1, 2]}, claims={"max_absolute": 0})
    assert figures(tmp_path, contract) == {"max_absolute": (0.5, 1.5)}


@pytest.mark.gpu
def test_a_sweep_that_skips_a_block_is_an_error(tmp_path, monkeypatch):
    turn = cuda._turn
    monkeypatch.setattr(cuda, "_turn", lambda loops, blocks, tell: turn(loops, blocks - 1, tell))
    with pytest.raises(CheckError, match=r"values where its range has 8,388,608"):
        figures(tmp_path, make(tmp_path, "x", "x", {"x": [1, 2]}))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("out[1ull << 40] = 0", "illegal"), ("for (;;) *(volatile T*)out = 0", "time limit")],
)
def test_a_crash_or_a_hang_on_one_input_fails_runs(repo, fault, cause):
    make(repo.root, "x", f"out[i] = x; if (x == 0x1.234568p-60f) {fault};", {"x": [-8, 8]})
    record = repo.check("--timeout", "8").record("swept", "runs")
    assert record["result"] == "fail"
    assert re.search(rf"{cause}.*\n\(at the sweep\)", record["evidence"]["detail"])
