import struct

import pytest

from kernel_ledger.backends.base import Parameter
from kernel_ledger.backends.cuda import CUDA
from kernel_ledger.backends.cuda import runtime as cuda
from kernel_ledger.backends.cuda.arguments import Address, pack
from kernel_ledger.backends.cuda.images import Builder
from kernel_ledger.backends.dispatch import Dispatch, Scalar, TensorName, Verbatim
from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.core.problems import CheckError
from tests.backends.cuda.samples import HERE, KERNELS, META, OUT, X, scalars

pytestmark = pytest.mark.nvcc
U32, I16 = DTYPES["u32"], DTYPES["i16"]
TENSORS = {"x": Address(16, F32), "out": Address(32, F32)}
TENSORS |= {name: Address(64, dtype) for name, dtype in DTYPES.items()}
SCALE = struct.pack("<QQIf", 16, 32, 5, 2)


def found(entry, root=HERE, code=KERNELS):
    return Builder(root, code, None).kernels([Dispatch(entry, ())])[0]


def packed(entry, args, *source):
    return pack(found(entry, *source)[1], args, TENSORS)


def test_arguments_go_by_position_or_name_and_untyped_ones_take_the_declared_type():
    assert packed("scale", (X, OUT, Scalar(5, DTYPES["i32"]), Scalar(2, F32))) == SCALE
    assert packed("scale", {"by": Scalar(2), "n": Scalar(5.0), "out": OUT, "x": X}) == SCALE
    assert packed("count", (OUT, None)) == struct.pack("<QQ", 32, 0)


def test_a_struct_has_its_c_padding_whether_it_is_named_nested_or_flat():
    expected = struct.pack(
        "<b15x b7xd2fe6xQ?7x2ih6x QQ", 1, 2, 0.1, 0, 4, 0.5, 16, 1, 0, -8, 1, 3, 0
    )
    flat = (*scalars(2, 0.1, 0, 4, 0.5), X, *scalars(True, 0, -8, 1))
    for meta in (META, tuple(META.values()), flat):
        assert packed("unpack", (Scalar(1), meta, Scalar(3), None)) == expected


def test_packed_and_large_structs_and_unions_can_be_given():
    either = (Scalar(1.5, F32), Scalar(3, I16))
    assert packed("awkward", (scalars(1, 2), either)) == struct.pack("<bxi2xfh2x", 1, 2, 1.5, 3)
    assert packed("large", (scalars(*range(1200)), OUT))[-12:] == struct.pack("<fQ", 1199, 32)


@pytest.mark.parametrize(
    ("entry", "args", "message"),
    [
        ("scale", (X, OUT), r"scale\(x: f32\*, out: f32\*, n: u32, by: f32\): it takes 4.* 2"),
        ("scale", (X, *scalars(1, 1, 1)), r"out is f32\*, and was given a number"),
        ("scale", (X, OUT, X, Scalar(1)), "n is u32, and was given the tensor x"),
        ("scale", (X, OUT, Scalar(1, F32), Scalar(1)), r"n is u32, .* f32; write u32\("),
        ("scale", (X, OUT, *scalars(-1, 1)), "for n, -1 does not fit in u32"),
        ("scale", (X, OUT, *scalars(1.5, 1)), "not a whole number"),
        ("scale", (X, OUT, Verbatim(1), Scalar(1)), "only Python"),
        ("scale", (TensorName("f16"), OUT, *scalars(1, 1)), "a tensor of f16"),
        ("scale", {"x": X, "output": OUT}, "did you mean 'out'"),
        ("scale", {"x": X, "out": OUT}, "nothing is given for n, by"),
        ("store", (OUT, Scalar(1, U32)), "at is i64"),
        ("unpack", (Scalar(1), META | {"eps": X}, Scalar(1), None), r"meta\.eps is f64"),
        ("awkward", (scalars(1, 2), scalars(1, 2)), "give typed scalars"),
        ("awkward", (scalars(1, 2), Scalar(1, U32)), "either is 8 bytes"),
        ("packed", (X, TensorName("bf16"), X, X, None), r"b is f16x2\*"),
        ("packed", (X, None, X, X, X), r"e is i32\*"),
        ("packed", (X, None, X, X, TensorName("i64")), r"e is i32\*"),
    ],
)
def test_arguments_that_do_not_fit_are_refused_with_the_signature(entry, args, message):
    with pytest.raises(CheckError, match=message):
        packed(entry, args)


def test_a_tensor_may_be_seen_through_a_type_that_packs_it():
    args = tuple(map(TensorName, ("f16", "f16", "f8e4m3", "f64", "i8")))
    assert packed("packed", args) == struct.pack("<5Q", *[64] * 5)


def test_a_cubin_is_checked_by_its_sizes_and_by_what_its_names_tell(tmp_path):
    (tmp_path / "k.cubin").write_bytes(found("scale")[0].data)
    source = tmp_path, CUDA.code(("k.cubin",))
    assert packed("scale", (X, OUT, Scalar(5, U32), Scalar(2, F32)), *source) == SCALE
    for entry, args, message in [
        ("scale", (X, OUT, X, X), "argument 3 is 4 bytes"),
        ("scale", {"x": X}, "give a list"),
        ("fill(double*)", (OUT,), r"is f64\*"),
    ]:
        with pytest.raises(CheckError, match=message):
            packed(entry, args, *source)


def test_signatures_give_names_types_and_what_is_written():
    signatures = {each.entry: each.parameters for each in cuda.signatures(HERE, KERNELS)}
    assert {"lib::count", "hidden", "fill(float*)", "fill(double*)"} < signatures.keys()
    assert signatures["scale"] == (
        Parameter("x", "tensor", F32),
        Parameter("out", "tensor", F32, writable=True),
        Parameter("n", "scalar", U32),
        Parameter("by", "scalar", F32),
    )
    assert signatures["packed"][0] == Parameter("a", "tensor", F32, lanes=4)
    assert Parameter("on", "scalar", DTYPES["bool"]) in signatures["unpack"][1].members
    assert [member.name for member in signatures["unpack"][1].members] == list(META)
