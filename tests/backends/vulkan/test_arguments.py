"""`args`, `defines` and `block`, held to what a module declares."""

from dataclasses import replace

import numpy as np
import pytest

from kernel_ledger.backends.dispatch import Scalar
from kernel_ledger.backends.vulkan import runtime
from kernel_ledger.core.dtypes import DTYPES
from kernel_ledger.core.problems import CheckError
from tests.backends.vulkan.bench import DOUBLE, OUT, X, compiled, shader
from tests.backends.wgpu.bench import floats, step

PUSH = "layout(push_constant) uniform Params { float gain; vec2 shift; uint _pad; } p;\n"
AFFINE = shader("result.y[i] = p.gain * x[i] + p.shift.x * p.shift.y;", X + OUT + PUSH)
SPECIAL = shader(
    "result.y[i] = (ON ? GAIN : 0) * x[i] + gl_WorkGroupSize.x * LANES + BIAS;",
    X
    + OUT
    + "layout(constant_id = 0) const uint LANES = 4;\n"
    + "layout(constant_id = 1) const float GAIN = 1;\n"
    + "layout(constant_id = 7) const bool ON = true;\n"
    + "#ifndef BIAS\n#define BIAS 0\n#endif\n",
    size="local_size_x_id = 0",
)


def blocked(one, *sizes):
    return replace(one, block=(*sizes, 1, 1)[:3], block_axes=len(sizes))


@pytest.mark.parametrize("flags", [(), ("-O",)])
@pytest.mark.parametrize(
    "args",
    [
        ["x", "out", [2, 5, 10]],
        ["x", "out", 2, 5, 10],
        ["x", "out", {"gain": 2, "shift": [5, 10]}],
        {"x": "x", "result": "out", "p": [2, [5, 10]]},
        {"X": "x", "Out": "out", "Params": [2, 5, 10]},
        {"x": "x", "y": "out", "gain": 2, "shift": {"x": 5, "y": 10}},
    ],
)
def test_push_constants_come_last_or_by_name(bench, args, flags):
    assert bench.load(AFFINE, flags=flags).run(step(args)) == [52, 54, 56, 58]


def test_a_uniform_block_in_another_set_is_laid_out_as_std140(bench):
    head = "layout(set = 2, binding = 5) uniform U { float a[2]; vec3 v; float last; } u;\n"
    bench.load(shader("result.y[i] = vec4(u.a[1], u.v.xz, u.last)[i];", OUT + head))
    assert bench.run(step({"result": "out", "u": [1, 2, 3, 4, 5, 6]})) == [2, 3, 5, 6]


def test_a_uniform_block_may_hold_a_tensor(bench):
    head = "layout(binding = 0) uniform U { vec4 x[1]; };\n"
    bench.load(shader("result.y[i] = x[0][3 - i];", head + OUT))
    assert bench.run(step(["x", "out"])) == [4, 3, 2, 1]


def test_blocks_on_one_binding_see_the_same_tensor(bench):
    words = "layout(binding = 0) readonly buffer W { uint words[]; };\n"
    bench.load(shader("result.y[i] = x[i] + (words[i] >> 23);", X + words + OUT))
    assert bench.run(step(["x", "out"])) == [1 + 127, 2 + 128, 3 + 128, 4 + 129]


def test_scalars_in_a_storage_block_are_set_again_at_each_launch(bench):
    counter = "layout(binding = 0) buffer C { uint count; };\n"
    bench.load(shader("if (i == 0) result.y[0] = ++count;", counter + OUT))
    out = bench.tensor(floats(0))
    run = bench.program.bind([step([7, "out"])], {"out": out})
    run()
    run()
    assert bench.read(out) == [8]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["x", "out"], "no push constants; list them last: gain, shift"),
        (["x", None, [2, 5, 10]], "nothing for result, at binding 1"),
        (["x", "out", "x", [2, 5, 10]], "binding 2, where nothing is declared"),
        (["x", "out", [2, 5]], "no value for p.shift.y"),
        (["x", "out", [2, 5, 10, 0, 1]], "holds 4 values"),
        (["x", "out", [Scalar(2, DTYPES["u32"]), 5, 10]], "p.gain is declared f32"),
        ({"x": "x", "reslt": "out"}, "did you mean 'result'"),
        ({"x": "x", "result": "out", "p": "x"}, "tensor 'x' for the push constants"),
        ({"x": "x", "X": "out"}, "two values for x"),
    ],
)
def test_arguments_that_miss_the_layout_are_errors_with_no_launch(bench, args, words):
    bench.load(AFFINE)
    with pytest.raises(CheckError, match=words):
        runtime.compile_only(bench.root, bench.code, [step(args)])


def test_a_float_block_takes_no_other_dtype(bench):
    with pytest.raises(CheckError, match=r"'x' is f16, but x is f32\[\]"):
        bench.load(DOUBLE).run(step(["x", "out"]), x=np.ones(8, np.float16))


def test_an_image_cannot_be_bound(bench):
    image = "layout(binding = 0, r32f) uniform readonly image1D picture;\n"
    bench.load(shader("result.y[i] = imageLoad(picture, 0).x;", image + OUT))
    with pytest.raises(CheckError, match="picture, at binding 0, is an image"):
        bench.run(step(["x", "out"]))


def test_another_entry_point_is_an_error(bench):
    with pytest.raises(CheckError, match=r"no entry point 'twice'; k\.comp has main"):
        bench.load(DOUBLE).run(step(["x", "out"], entry="twice"))


@pytest.mark.parametrize(
    ("launch", "expected"),
    [
        (step(["x", "out"]), [17, 18, 19, 20]),
        (step(["x", "out"], GAIN=0.5, BIAS=100), [116.5, 117, 117.5, 118]),
        (step(["x", "out"], 2, LANES=2, ON=False), [4, 4, 4, 4]),
        (step(["x", "out"], **{"1": -1}), [15, 14, 13, 12]),
        (blocked(step(["x", "out"]), 3), [10, 11, 12, 0]),
    ],
)
def test_a_define_sets_a_specialization_constant_or_else_a_macro(bench, launch, expected):
    assert bench.load(SPECIAL, flags=("-O",)).run(launch) == expected


@pytest.mark.parametrize(
    ("text", "launch", "words"),
    [
        (SPECIAL, step(["x", "out"], LANES=2.5), "`defines`: LANES"),
        (SPECIAL, step(["x", "out"], LANES="cols"), r"write u32\(cols\)"),
        (SPECIAL, step(["x", "out"], **{"9": 1}), "unknown specialization constant '9'"),
        (SPECIAL, blocked(step(["x", "out"], LANES=2), 4), r"make the workgroup \[2, 1, 1\]"),
        (DOUBLE, blocked(step(["x", "out"]), 8), "sets only an axis that has a local_size_x_id"),
    ],
    ids=["fraction", "size", "id", "two values", "fixed"],
)
def test_a_constant_that_cannot_be_set_is_an_error(bench, text, launch, words):
    with pytest.raises(CheckError, match=words):
        bench.load(text).run(launch)


def test_a_macro_may_declare_a_constant(bench):
    head = "#define KNOB(id, name) layout(constant_id = id) const int name = 1\nKNOB(3, GAIN);\n"
    bench.load(shader("result.y[i] = GAIN * x[i];", X + OUT + head))
    assert bench.run(step(["x", "out"], GAIN=-2)) == [-2, -4, -6, -8]


def test_a_binary_takes_constants_by_name_until_it_is_stripped(bench):
    named = step(["x", "out"], GAIN=2)
    assert bench.load_binary(compiled(SPECIAL)).run(named) == [18, 20, 22, 24]
    bench.load_binary(compiled(SPECIAL, "-O"))
    assert bench.run(blocked(step(["x", "out"], **{"1": 2}), 4)) == [18, 20, 22, 24]
    with pytest.raises(CheckError, match="unknown specialization constant 'GAIN'"):
        bench.run(named)


def test_a_signature_lists_the_bindings_and_then_the_push_constants(bench):
    (signature,) = runtime.signatures(bench.root, bench.load(AFFINE).code)
    found = [(one.name, one.kind, one.writable) for one in signature.parameters]
    assert found == [("x", "tensor", False), ("result", "tensor", True), ("p", "struct", False)]
    assert signature.block == (4, 1, 1)
