"""What is drafted from the source alone. No kernel here is launched, so none needs a real body."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.core import document
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.draft.document import quoted, render
from kernel_ledger.draft.names import names_the_op
from kernel_ledger.draft.readings import readings
from kernel_ledger.draft.source import read_source
from kernel_ledger.ops.catalogue import CATALOGUE


def shader(buffers, members="n", element="f32", entries=("main",)):
    """A `!` marks a writable buffer."""
    fields = [one if ":" in one else f"{one}:u32" for one in members.split()]
    lines = [f"struct P {{ {', '.join(fields)} }}", "@group(1) @binding(0) var<uniform> p: P;"]
    uses = "_ = p;"
    for index, buffer in enumerate(buffers.split()):
        name, access = buffer.rstrip("!"), "read_write" if "!" in buffer else "read"
        lines += [f"@group(0) @binding({index}) var<storage, {access}> {name}: array<{element}>;"]
        uses += f" _ = {name}[0];"
    lines += [f"@compute @workgroup_size(64) fn {entry}() {{ {uses} }}" for entry in entries]
    return "\n".join(lines)


@pytest.fixture
def drafts(tmp_path):
    def parsed(keys):
        (tmp_path / "draft.yml").write_text(render("k", keys))
        return document.read(DiskTree(tmp_path), "draft.yml")["kernels"]["k"]

    def drafts(text, op, file="k.wgsl", entry=None):
        (tmp_path / file).write_text(text)
        source = read_source(DiskTree(tmp_path), file, CATALOGUE[op], entry)
        return [parsed(one.launched(one.likeliest)) for one in readings(source, CATALOGUE[op])]

    return drafts


@pytest.mark.parametrize(
    ("op", "buffers", "tensors"),
    [
        ("exp", "dst! src", "out x"),
        ("exp", "foo bar!", "x out"),
        ("exp", "d_output! d_input!", "out x"),
        ("sub", "x y z!", "a b out"),
        ("sub", "rhs lhs result!", "b a out"),
        ("layer_norm", "y! beta gamma inp", "out bias weight x"),
        ("rms_norm", "input output!", "x out"),
        ("attention", "Value Key Query O!", "v k q out"),
    ],
)
def test_buffers_are_told_by_name_then_by_order_and_writability(drafts, op, buffers, tensors):
    args = drafts(shader(buffers), op)[0]["args"]
    assert [args[buffer.rstrip("!")] for buffer in buffers.split()] == tensors.split()


def test_operands_are_swapped_only_where_their_names_leave_it_open(drafts):
    assert {one["args"]["lhs"] for one in drafts(shader("lhs rhs out!"), "sub")} == {"a"}
    assert {one["args"]["foo"] for one in drafts(shader("foo bar out!"), "sub")} == {"a", "b"}


@pytest.mark.parametrize(
    ("op", "buffers", "members", "values"),
    [
        ("exp", "x y!", "numel _pad offset_src", ["n", 0, 0]),
        ("softmax", "x y!", "N", ["cols"]),
        ("softmax", "x y!", "M N", ["rows", "cols"]),
        ("softmax", "x y!", "N C", ["rows", "cols"]),
        ("softmax", "x y!", "foo bar", ["rows", "cols"]),
        ("rms_norm", "x y!", "epsilon:f32 hidden_size x_row_stride", ["eps", "cols", "cols"]),
        ("matmul", "A B C!", "K N M lda ldb ldc alpha:f32", ["k", "n", "m", "k", "n", "n", 1]),
        ("matmul", "A B C!", "stride_am stride_ak stride_bk", ["k", 1, "n"]),
        ("attention", "q k v o!", "head_dim is_causal sm_scale:f32", ["dim", "causal", "scale"]),
    ],
)
def test_numbers_are_told_by_their_usual_names(drafts, op, buffers, members, values):
    assert list(drafts(shader(buffers, members), op)[0]["args"]["p"].values()) == values


def test_dtypes_come_from_the_declarations_or_else_the_name(drafts):
    assert "dtype" not in drafts(shader("x y!"), "exp")[0]
    assert drafts(shader("x y!", element="f16"), "exp")[0]["dtype"] == "f16"
    assert drafts(shader("x y!", element="u32"), "abs")[0]["dtype"] == "u32"
    assert drafts(shader("x y!", element="u32"), "abs", "abs_bf16.wgsl")[0]["dtype"] == "bf16"


def test_only_a_kernel_of_vectors_is_offered_requires_and_never_first(drafts):
    assert not any("requires" in one for one in drafts(shader("x y!"), "exp"))
    first, second, *_ = drafts(shader("x y!", element="vec4f"), "exp")
    assert "requires" not in first
    assert second == first | {"requires": "n % 4 == 0"}


def test_an_epsilon_that_is_not_passed_is_read_from_the_source(drafts):
    text = shader("x y!", "cols") + "\nconst EPS = 1e-6;"
    assert drafts(text, "rms_norm")[0]["params"] == {"eps": 1e-6}


def test_the_hosts_macros_and_a_far_header_are_found(drafts, tmp_path):
    (tmp_path / "lib/wgsl").mkdir(parents=True)
    (tmp_path / "lib/wgsl/io.wgsl").write_text(shader("x y!", element="TYPE"))
    text = '#ifdef OP_LOG_SOFTMAX\n#elif defined(OP_SOFTMAX)\n#include "io.wgsl"\n#endif\n'
    first = drafts(text, "softmax")[0]

    assert (first["preprocess"], first["include"]) == ("c", ["lib/wgsl"])
    assert first["defines"] == {"OP_SOFTMAX": 1, "TYPE": "f32"}


@pytest.mark.parametrize(
    ("entry", "op", "named"),
    [
        ("rmsNormKernel", "rms_norm", True),
        ("layernorm_forward", "layer_norm", True),
        ("sgemm_tiled", "matmul", True),
        ("log_softmax_f32", "softmax", False),
        ("log_softmax_f32", "log", False),
        ("argmax", "max", False),
        ("gelu_tanh", "gelu", False),
    ],
)
def test_an_entry_is_named_for_one_op(entry, op, named):
    assert names_the_op(entry, CATALOGUE[op]) == named


def test_an_entry_is_picked_by_the_op_or_else_they_are_listed(drafts):
    text = shader("x y!", entries=("gelu_tanh", "gelu", "gelu_backward"))
    assert drafts(text, "gelu")[0]["entry"] == "gelu"
    assert drafts(text, "exp", entry="gelu_tanh")[0]["entry"] == "gelu_tanh"
    with pytest.raises(CheckError, match="give --entry with one of gelu_tanh, gelu"):
        drafts(text, "exp")


def test_too_few_buffers_for_the_op_is_an_error(drafts):
    with pytest.raises(CheckError, match=r"reads q, k, v .* are x, y \(writable\); check --op"):
        drafts(shader("x y!"), "attention")


@pytest.mark.nvcc
def test_a_cuda_template_is_read_without_regard_to_its_neighbours(drafts):
    text = """
        __global__ void other(float* out) { extern __shared__ float s[]; *out = s[threadIdx.y]; }
        template <typename T> __global__ void __launch_bounds__(128)
        norm(T* out, T* rstd, const T* inp, int N, int C) { out[threadIdx.x] = *inp; }
    """
    first = drafts(text, "rms_norm", "k.cu", "norm<double>")[0]

    assert list(first["args"].values()) == ["out", "rstd_buffer", "x", "rows", "cols"]
    assert first["scratch"] == {"rstd_buffer": {"shape": ["rows"], "dtype": "f64"}}
    assert (first["dtype"], first["block"], first["grid"]) == ("f64", [128], ["ceil(rows / 128)"])
    assert "shared" not in first


@settings(max_examples=100)
@given(st.text() | st.sampled_from(["null", "True", "1e5", "a: b #c", "é\u2028😀\x85"]))
def test_any_path_is_read_back_as_it_was_written(text):
    class One(DiskTree):
        def __init__(self):
            pass

        def read(self, path, limit):
            return f"source: {quoted(text)}\n".encode()

    assert document.read(One(), "draft.yml") == {"source": text}
