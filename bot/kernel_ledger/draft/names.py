"""What kernels' authors call an op, its tensors, its sizes and its parameters."""

from __future__ import annotations

import re

from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.ops.model import Op

# All are in lower case, with no underscores.
_OPS = {
    "matmul": "mm gemm sgemm hgemm mulmat",
    "attention": "attn sdpa",
    "rope": "rotary",
    "rms_norm": "rms",
    "maximum": "max",
    "minimum": "min",
    "neg": "negate negative",
    "abs": "absolute",
    "sqr": "square",
    "recip": "reciprocal",
    "silu": "swish",
    "mean": "avg average",
    "mul": "multiply",
    "sub": "subtract",
    "div": "divide",
}
_TENSORS = {
    "x": "in inp input inputs src src0 source data a logits",
    "out": "o output outputs dst dest destination result results res y z c probs",
    "a": "x lhs left first src0 in0 input0 in1 input1 x1",
    "b": "y rhs right second src1 in1 input1 in2 input2 x2 w weight weights",
    "weight": "w weights gamma g gain scale",
    "bias": "b beta shift",
    "q": "query queries",
    "k": "key keys",
    "v": "value values",
    "cos_table": "cos cosine",
    "sin_table": "sin sine",
}
_VALUES = {
    "rows": "row m n outer batch batchsize b tokens t seqlen ne1 ne01 height",
    "cols": "col columns n d c k dim hidden hiddensize hiddendim rowsize rowlen rowlength inner "
    "width channels features len length size ne0 ne00",
    "m": "rows arows rowsa",
    "n": "cols bcols colsb",
    "k": "inner depth acols colsa brows rowsb",
    "outer": "heads batch b h",
    "seq": "seqlen tokens t s len",
    "dim": "d headdim headsize hd hs",
    "heads": "h nh qheads",
    "q_len": "seqq seqlenq lq sq nq tq queries m",
    "kv_len": "klen seqk seqkv seqlenk lk sk nk nkv tk keys n seqlen",
    "eps": "epsilon varianceepsilon",
    "scale": "smscale softmaxscale scaling",
    "causal": "mask masked",
    "theta": "base freqbase ropetheta",
    "offset": "pos position startpos posoffset past",
    "axes": "mask axismask",
}
# What stands before a parameter's value, where a source has it built in.
BEFORE_A_LITERAL = {"eps": r"eps|sqrt", "theta": r"theta|base"}
_TOTALS = "numel elements elems total count size len length ne n"
# These say nothing of what a name means, as in `d_input`, `x_ptr`, `num_rows` and `is_causal`.
_FILLERS = frozenset({"ptr", "buf", "buffer", "tensor", "array", "matrix", "mat", "vec", "data"})
_COUNTED = re.compile(r"^(?:num|n|is|total)")


def words(name: str) -> list[str]:
    """`rmsNorm_f32` has the words rms, norm and f32."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name)]


def names_the_op(name: str, op: Op) -> bool:
    """`log_softmax_f32` names log_softmax, but neither softmax nor log."""
    parts = words(name)
    runs = {"".join(parts[i:j]) for j in range(len(parts) + 1) for i in range(j)}
    own = _squeezed(op.name)
    longer = {_squeezed(other) for other in CATALOGUE if own in _squeezed(other)} - {own}
    return not runs.isdisjoint({own, *_OPS.get(op.name, "").split()}) and runs.isdisjoint(longer)


def is_spelled(name: str, ours: str) -> bool:
    return _squeezed(name) == _squeezed(ours)


def names_tensor(name: str, tensor: str) -> bool:
    known = {_squeezed(tensor), *_TENSORS.get(tensor, "").split()}
    telling = [word for word in words(name) if word not in _FILLERS]
    return _squeezed(name) in known or not known.isdisjoint(telling[:1] + telling[-1:])


def names_value(name: str, value: str) -> bool:
    """`value` is a size or a parameter."""
    return _among(name, f"{_squeezed(value)} {_VALUES.get(value, '')}")


def names_a_total(name: str) -> bool:
    return _among(name, _TOTALS)


def _among(name: str, known: str) -> bool:
    return not {_squeezed(name), _COUNTED.sub("", _squeezed(name))}.isdisjoint(known.split())


def _squeezed(name: str) -> str:
    return name.replace("_", "").lower()
