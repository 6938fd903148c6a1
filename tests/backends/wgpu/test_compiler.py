import pytest

from kernel_ledger.backends.base import KernelError, UnlaunchableError
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.backends.wgpu import runtime as wgpu
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import CheckError
from tests.backends.wgpu.bench import DOUBLE, OUT, X, main, step, write

STEP = step(["x", "out"], 4)
GENERATOR = Function("gen.py", "render")


def failure(bench, *steps):
    with pytest.raises(KernelError) as caught:
        bench.run(*steps or [STEP])
    return caught.value.file, caught.value.line, str(caught.value)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("fn f() {\n  let a = 1 +;\n}", 2, 'expected expression, found ";"'),
        ("/* a\nb */\nfn f() { let a = missing; }", 3, "`missing`"),
        ("fn f(a: f32) {}\nfn g() {\n  let u = 1u;\n  f(u);\n}", 4, "doesn't match the type"),
        ("\nconst a = TILE_2;", 2, "if it is a macro, see the contract's `defines`"),
        ("\n#define A 1", 2, "add `preprocess: c`"),
        ("#version 450", 1, "add `preprocess: c`"),
        ("\n\nfn f() {}\0", 3, "NUL"),
        ("\nconst a = " + "(" * 5000 + "1" + ")" * 5000 + ";", 2, "nest"),
        ("\nfn f(v: f32) -> f32 { return v" + " + v" * 50000 + "; }", 2, "operators"),
    ],
    ids=["syntax", "name", "type", "macro", "directive", "glsl", "nul", "brackets", "chain"],
)
def test_a_compile_error_is_one_line_at_its_place_and_leaves_the_device_healthy(
    bench, text, line, words
):
    file, found, message = failure(bench.load(text))
    assert (file, found) == ("k.wgsl", line)
    assert words in message
    assert not any(clutter in message for clutter in ("\n", "│", "naga::", "wgpuDevice"))
    assert bench.context.healthy()


def test_an_error_is_traced_back_through_joined_sources(bench):
    bench.load(DOUBLE, {"b.wgsl": "\r\nfn f( {}"}, sources=("k.wgsl", "b.wgsl"))
    assert failure(bench)[:2] == ("b.wgsl", 2)


def test_an_error_is_traced_back_through_includes(bench):
    files = {"my lib/é.wgsl": "#define A 1\n\nconst b = A + gone;"}
    bench.load(DOUBLE + '#include "é.wgsl"', files, preprocess="c", include=("my lib",))
    assert failure(bench)[:2] == ("my lib/é.wgsl", 3)


def test_an_error_is_traced_back_through_a_generator(bench):
    files = {"gen.py": "def render(text, defines): return '// made\\n' * 9 + text"}
    bench.load(DOUBLE + "const b = gone;", files, preprocess=GENERATOR)
    assert failure(bench)[:2] == ("k.wgsl", 5)


def test_a_generator_gets_the_text_and_the_defines_and_those_still_set_overrides(bench):
    files = {"gen.py": "def render(text, defines): return text.replace('{{OP}}', defines['OP'])"}
    text = "override by: f32;" + X + OUT + main("out[id.x] = x[id.x] {{OP}} by;")
    bench.load(text, files, preprocess=GENERATOR)
    assert bench.run(step(["x", "out"], 4, OP="+", by=10)) == [11, 12, 13, 14]
    assert failure(bench) == ("gen.py", 1, "gen.py:render raised KeyError: 'OP'")


def test_a_generator_that_returns_no_text_is_the_contracts_fault(bench):
    bench.load(DOUBLE, {"gen.py": "def render(text, defines): pass"}, preprocess=GENERATOR)
    with pytest.raises(CheckError, match="returned NoneType"):
        bench.run(STEP)


def test_macros_choose_the_code_and_the_bindings_for_each_case(bench):
    text = (
        "#ifdef NEGATE\n#define OP(v) -(v)\n#else\n#define OP(v) (v)\n#endif\n"
        "override by = 1.0;\n"
        + (X + OUT).replace("f32", "TYPE").replace("binding(1)", "binding(LAST)")
        + main("out[id.x] = OP(x[id.x] * by);", "WG")
    )
    bench.load(text, preprocess="c")
    plain = step(["x", "out"], TYPE="f32", LAST=1, WG=2)
    negated = step(["x", None, "out"], TYPE="f32", LAST=2, WG=3, NEGATE=True, by=2)
    assert bench.run(plain) == [1, 2, 0, 0]
    assert bench.run(negated) == [-2, -4, -6, 0]


def test_a_shader_written_for_a_browser_may_enable_subgroups(bench):
    text = "enable f16,\n subgroups;\ndiagnostic(off, subgroup_uniformity);\n" + X + OUT
    bench.load(text + main("out[id.x] = subgroupAdd(f32(f16(x[id.x])));", "4"))
    assert bench.run(step(["x", "out"])) == [10, 10, 10, 10]


SIZED = "override WG = 1; override WORDS = 1; var<workgroup> tile: array<f32, WORDS>;" + OUT


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (step([None, "out"], WG=4096), "workgroup size of main is 4096 × 1 × 1"),
        (step([None, "out"], WORDS=2**20), "4,194,304 bytes of workgroup memory"),
        (step([None, "out"], 2**31), "the grid is 2147483648 × 1 × 1"),
    ],
)
def test_a_launch_past_the_devices_limits_is_not_made(bench, launch, message):
    with pytest.raises(UnlaunchableError, match=message):
        bench.load(SIZED + main("out[0] = tile[0];", "WG")).run(launch)


def test_an_override_that_empties_an_array_is_an_error_and_no_crash(bench):
    bench.load(SIZED + main("out[0] = tile[0];", "WG"))
    assert failure(bench, step([None, "out"], WORDS=0))[0] == "k.wgsl"


def test_compiling_only_checks_the_source_and_the_args_but_not_this_devices_limits(tmp_path):
    write(tmp_path, {"k.wgsl": SIZED + main("out[0] = tile[0];"), "bad.wgsl": "fn"})
    code = WGPU.code(("k.wgsl",))
    wgpu.compile_only(tmp_path, code, [step([None, "out"], WORDS=2**20)])
    with pytest.raises(CheckError, match="nothing for out"):
        wgpu.compile_only(tmp_path, code, [step([])])
    with pytest.raises(KernelError):
        wgpu.compile_only(tmp_path, WGPU.code(("bad.wgsl",)), [STEP])
    with pytest.raises(CheckError, match="no source file"):
        wgpu.compile_only(tmp_path, WGPU.code(("gone.wgsl",)), [STEP])
