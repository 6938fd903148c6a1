import numpy as np
import pytest

from kernel_ledger.backends.dispatch import Scalar, Verbatim
from kernel_ledger.core.dtypes import F32
from kernel_ledger.core.problems import CheckError
from tests.backends.wgpu.bench import DOUBLE, OUT, X, floats, main, step

PARAMS = (
    "struct P { n: u32, shift: vec2<i32>, @align(32) scale: f32, _pad: u32 }\n"
    "@group(0) @binding(2) var<uniform> p: P;\n"
    + X
    + OUT
    + main("out[0] = f32(p.n); out[1] = f32(p.shift.x); out[2] = f32(p.shift.y); out[3] = p.scale;")
)


@pytest.mark.parametrize(
    "args",
    [
        ["x", "out", [3, -1, 2, 0.5]],
        [None, "out", [3.0, [-1, 2], Scalar(0.5, F32), 0]],
        {"out": "out", "p": {"scale": 0.5, "shift": {"x": -1, "y": 2}, "n": 3}},
    ],
)
def test_a_struct_is_filled_by_position_or_by_name_with_its_declared_types_and_padding(bench, args):
    assert bench.load(PARAMS).run(step(args)) == [3, -1, 2, 0.5]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["x", "out", [3, -1, 2]], "no value for p.scale"),
        (["x", "out", {"n": 3, "scale": 1}], "no value for p.shift"),
        (["x", "out", [3, -1, 2, 0.5, 0, 0]], "holds 5 values .* gives 6"),
        (["x", "out", [Scalar(3.0, F32), -1, 2, 0.5]], "p.n is declared u32, but `args` gives f32"),
        (["x", "out", [2.5, -1, 2, 0.5]], "p.n: 2.5 is not a whole number"),
        (["x", "out", [-3, -1, 2, 0.5]], "p.n: -3 does not fit in u32"),
        (["x", "out", {"scal": 1}], "did you mean 'scale'"),
        (["x", "out", ["x", -1, 2]], "needs a binding of its own"),
        (["x", "out", Verbatim(1)], "only the python back end"),
        (["x", "out", "x"], "is a uniform P, but `args` gives the tensor 'x'"),
        (["x", "out"], r"nothing for p, at @group\(0\) @binding\(2\)"),
        (["x", None, [3, -1, 2, 0.5]], "nothing for out"),
        (["x", "out", [3, -1, 2, 0.5], 1], r"@binding\(3\) of group 0, where nothing is declared"),
        ({"outt": "out"}, "did you mean 'out'"),
    ],
)
def test_args_that_do_not_match_the_declarations_are_the_contracts_fault(bench, args, message):
    with pytest.raises(CheckError, match=message):
        bench.load(PARAMS).run(step(args))


def test_a_member_that_is_read_is_not_padding_whatever_its_name(bench):
    text = "struct P { n: u32, pad: u32 } @group(0) @binding(0) var<uniform> p: P;"
    with pytest.raises(CheckError, match=r"no value for p\.pad"):
        bench.load(text + OUT + main("out[p.n] = f32(p.pad);")).run(step([[1], "out"]))


@pytest.mark.parametrize(
    ("declaration", "value", "given"),
    [
        ("var<uniform> p: f32", "p", 7),
        ("var<uniform> p: u32", "p", [7]),
        ("var<uniform> p: f16", "p", 7),
        ("var<uniform> p: vec3u", "p.z", [0, 0, 7]),
        ("var<uniform> p: mat2x3f", "p[1].x", [[0, 0, 0], [7, 0, 0]]),
        ("var<uniform> p: array<vec4u, 2>", "p[1].y", [0, 0, 0, 0, 0, 7, 0, 0]),
        ("var<storage> p: array<u32>", "p[2] + arrayLength(&p)", [0, 0, 4]),
    ],
)
def test_scalars_fill_any_kind_of_binding(bench, declaration, value, given):
    text = f"enable f16; @group(0) @binding(0) {declaration};{OUT}" + main(f"out[0]=f32({value});")
    assert bench.load(text).run(step([given, "out"]))[0] == 7


def test_names_reach_any_group_and_a_list_says_that_it_does_not(bench):
    bench.load(DOUBLE.replace("@group(0) @binding(1)", "@group(2) @binding(5)"))
    assert bench.run(step({"x": "x", "out": "out"}, 4)) == [2, 4, 6, 8]
    with pytest.raises(CheckError, match="give `args` as a map"):
        bench.run(step(["x"]))


def test_entry_points_may_give_one_binding_number_different_meanings(bench):
    fill = "@group(0) @binding(0) var<uniform> level: f32;" + main("out[3] = level;", name="fill")
    steps = step(["x", "out"], 3), step([9, "out"], entry="fill")
    assert bench.load(DOUBLE + fill).run(*steps) == [2, 4, 6, 9]


def test_a_missing_entry_lists_the_candidates(bench):
    with pytest.raises(CheckError, match="no entry point 'mian'; the source has main, other"):
        bench.load(DOUBLE + main("", name="other")).run(step([], entry="mian"))


@pytest.mark.parametrize("declared", ["array<f32>", "array<vec2f>", "Wrapped"])
def test_a_float_binding_refuses_a_tensor_of_another_dtype(bench, declared):
    text = "struct Wrapped { data: array<f32> }" + X.replace("array<f32>", declared)
    with pytest.raises(CheckError, match=r"tensor 'x' is f16, but x is .*set its `dtype` to f32"):
        bench.load(text + main("let v = &x;")).run(step(["x"]), x=np.ones(8, np.float16))


def test_any_dtype_may_be_packed_into_words(bench):
    text = X.replace("f32", "u32") + OUT + main("out[0] = unpack2x16float(x[0]).y;")
    assert bench.load(text).run(step(["x", "out"]), x=np.array([1, 5], np.float16))[0] == 5


def test_a_tensor_must_suit_the_size_of_its_binding(bench):
    bench.load(DOUBLE.replace("x: array<f32>", "x: array<f32, 4>"))
    assert bench.run(step(["x", "out"], 4)) == [2, 4, 6, 8]
    for x in (floats(1, 2), floats(1, 2, 3, 4, 5)):
        with pytest.raises(CheckError, match="takes 16; state the sizes"):
            bench.run(step(["x", "out"]), x=x)


def test_a_texture_is_refused_by_name(bench):
    text = "@group(0) @binding(0) var image: texture_2d<f32>;"
    with pytest.raises(CheckError, match="image is a texture"):
        bench.load(text + main("let size = textureDimensions(image);")).run(step(["x"]))


OVERRIDES = (
    "@id(7) override WG: u32; override scale = 1.0; override flip = false; override spare: u32;"
    + X
    + OUT
    + main("out[id.x] = select(scale, -scale, flip) * x[id.x];", "WG")
)


def test_overrides_may_change_from_case_to_case(bench):
    bench.load(OVERRIDES)
    assert bench.run(step(["x", "out"], WG=2)) == [1, 2, 0, 0]
    assert bench.run(step(["x", "out"], WG="3u", scale=2, flip=True)) == [-2, -4, -6, 0]
    assert bench.run(step(["x", "out"], **{"7": 1})) == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("defines", "message"),
    [
        ({"WG": 2.7}, "override WG: 2.7 is not a whole number"),
        ({"WG": "wide"}, "'wide' is not a number"),
        ({"WG": 0}, "comes to 0 × 1 × 1"),
        ({"WG": 1, "scal": 2}, "did you mean 'scale'"),
        ({}, "WG has no default"),
    ],
)
def test_overrides_are_checked_before_wgpu_can_round_or_ignore_them(bench, defines, message):
    with pytest.raises(CheckError, match=message):
        bench.load(OVERRIDES).run(step(["x", "out"], **defines))
