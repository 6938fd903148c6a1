import subprocess
import sys

import pytest

from kernel_ledger.backends.base import KernelError, Parameter, Signature
from kernel_ledger.backends.wgpu import WGPU
from kernel_ledger.backends.wgpu import runtime as wgpu
from kernel_ledger.backends.wgpu.reflection import Module
from kernel_ledger.core.dtypes import DTYPES, F32
from tests.backends.wgpu.bench import DOUBLE, OUT, X, main, write


@pytest.mark.parametrize(
    ("spelling", "size", "align"),
    [
        ("f16", 2, 2),
        ("vec3<f32>", 12, 16),
        ("vec3h", 6, 8),
        ("mat3x3f", 48, 16),
        ("mat4x2<f16>", 16, 4),
        ("array<vec3u, 2>", 32, 16),
        ("array<array<atomic<u32>, N>, (N >> 1) + 1,>", 48, 4),
        ("array<Pair, 1 << 2>", 32, 8),
        ("array<f32, u32(ceil(HALF)) * TILE.y>", 96, 4),
    ],
)
def test_types_have_the_size_and_alignment_that_wgsl_gives_them(spelling, size, align):
    module = Module(
        f"var<private> v: {spelling}; const N = max(2u, 4u); alias Pair = vec2<i32>;"
        "const FIVE: f32 = 5; const HALF = FIVE / 2; const TILE = vec2u(16, 8);"
    )
    assert (module.type_of("v").size, module.type_of("v").align) == (size, align)


def test_a_structs_members_are_placed_by_their_types_and_attributes():
    module = Module(
        "struct S { a: f32, b: vec3f, c: f32, @size(12) d: u32, @align(4 * 16) e: f16, }"
        "var<private> v: S;"
    )
    assert [member.offset for member in module.type_of("v").members] == [0, 16, 28, 32, 64]
    assert module.type_of("v").size == 128


def test_bindings_are_found_whatever_the_comments_and_the_order_of_attributes():
    module = Module(
        "// @group(0) @binding(7) var<uniform> gone: u32; /*\n"
        "/* /* nested */ @group(0) @binding(8) var<uniform> gone: u32; */\n"
        "@binding(FIRST + 1u) /* here */ @group(0x1,)\nvar < storage > größe : array<f32>;\n"
        "const FIRST = 2u;"
    )
    [found] = module.bindings.values()
    assert (found.name, found.group, found.index, found.writable) == ("größe", 1, 3, False)


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("let v = x[0];", True),
        ("reads();", True),
        ("let x = x[0];", True),
        ("{ let x = 1; } let v = x[0];", True),
        ("for (var x = 0; x < 2; x++) {} let v = x[0];", True),
        ("let vec4 = 1; if (vec4 < 2) { let v = x[0]; }", True),
        ("let v = id.x;", False),
        ("let v = hides(1);", False),
        ("var<function> x = 1; x++;", False),
        ("for (var x = 0; x < 2; x++) { let v = x; }", False),
    ],
)
def test_an_entry_uses_a_binding_only_where_no_local_name_hides_it(body, used):
    helpers = "fn reads() { _ = x[0]; } fn hides(x: f32) -> f32 { return x; }"
    assert ("x" in Module(X + helpers + main(body)).entries["main"].uses) == used


@pytest.mark.parametrize(
    ("declaration", "dtype"),
    [
        ("override v: u32;", "u32"),
        ("override v = 64;", "i32"),
        ("override v = 2 * 64u;", "u32"),
        ("override v = 1e-5;", "f32"),
        ("override v = 2u > 1u;", "bool"),
        ("override w: u32; override v = w / 2;", "u32"),
    ],
)
def test_an_overrides_type_is_declared_or_inferred(declaration, dtype):
    assert Module(declaration).dtype_of("v").name == dtype


def signatures(root, text, **code):
    write(root, {"k.wgsl": text})
    return wgpu.signatures(root, WGPU.code(("k.wgsl",), **code))


def test_a_signature_lists_what_each_entry_uses_in_binding_order(tmp_path):
    text = (
        "struct P { n: u32, scale: vec2f, _pad: u32 } struct Wrapped { data: array<vec4f> }"
        "@group(0) @binding(2) var<uniform> p: P;"
        "@group(0) @binding(0) var<storage> x: Wrapped; override WG = 64;"
        + OUT
        + main("out[p.n] = x.data[0].x;", "WG, 2")
        + main("out[0] = 0;", name="clear")
    )
    out = Parameter("out", "tensor", F32, writable=True)
    members = (Parameter("n", "scalar", DTYPES["u32"]), Parameter("scale", "scalar", F32, 2))
    used = (Parameter("x", "tensor", F32, 4), out, Parameter("p", "struct", members=members))
    assert signatures(tmp_path, text) == [
        Signature("main", used, (64, 2, 1)),
        Signature("clear", (out,), (1, 1, 1)),
    ]


def test_a_signature_leaves_open_what_only_a_contracts_macros_can_settle(tmp_path):
    text = OUT.replace("f32", "TYPE") + main("out[0] = 0;", "WG_SIZE")
    assert signatures(tmp_path, text, preprocess="c") == [
        Signature("main", (Parameter("out", "tensor", writable=True),), None)
    ]


def test_the_signature_of_a_broken_source_is_an_error_at_its_line(tmp_path):
    with pytest.raises(KernelError, match="never closed") as caught:
        signatures(tmp_path, X + "fn main() {")
    assert (caught.value.file, caught.value.line) == ("k.wgsl", 2)


def test_reading_a_signature_does_not_import_wgpu(tmp_path):
    write(tmp_path, {"k.wgsl": DOUBLE})
    script = (
        "import pathlib, sys; from kernel_ledger.backends.wgpu import WGPU;"
        "assert WGPU.runtime.signatures(pathlib.Path(sys.argv[1]), WGPU.code(['k.wgsl']));"
        "assert 'wgpu' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0
