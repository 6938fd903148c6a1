"""References against the node test cases of the installed `onnx` package."""

import importlib
import inspect
import warnings
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from onnx.backend.test.case import node
from onnx.helper import get_attribute_value

from kernel_ledger.ops.catalogue import CATALOGUE

pytestmark = pytest.mark.xdist_group("onnx")


def run(name, sizes=None, **given):
    """The catalogue's result, with its defaults for all that is not given."""
    op, sizes = CATALOGUE[name], sizes or {}
    usual = {k: tried[0](sizes) for k, tried in op.params.items() if tried[0].names <= sizes.keys()}
    wide = {
        k: v.astype(float)
        for k, v in given.items()
        if np.asarray(v).dtype == np.float32 and np.ndim(v)
    }
    return op.builtin(dict.fromkeys(op.inputs) | usual | sizes | given | wide)


class Inapplicable(Exception):
    """The case uses what the catalogue's op lacks."""


def only(condition):
    if not condition:
        raise Inapplicable


def along(x, axis, function):
    """A function of a matrix's rows, along any axis."""
    moved = np.moveaxis(x, axis, -1)
    result = function(moved.reshape(-1, moved.shape[-1]))
    return np.moveaxis(result.reshape(*moved.shape[:-1], -1), -1, axis)


def unary(name):
    return lambda x, **params: run(name, x=x, **params)


def binary(name):
    return lambda a, b: run(name, a=a, b=b)


def rows(name):
    return lambda x, axis=-1: along(x, axis, lambda m: run(name, x=m))


def reduction(name):
    def reduce(x, axes=(), keepdims=1):
        only(len(axes) == 1)
        result = along(x, axes[0], lambda m: run(name, x=m))
        return result if keepdims else result.squeeze(axes[0])

    return reduce


def extreme(name):
    return lambda x, axis=0, keepdims=1: reduction(name)(x, [axis], keepdims)


def norm(name):
    def normalise(x, weight, bias=None, axis=-1, epsilon=1e-5):
        more = {} if bias is None else {"bias": bias.ravel()}
        return run(
            name, x=x.reshape(-1, weight.size), weight=weight.ravel(), eps=epsilon, **more
        ).reshape(x.shape)

    return normalise


def window(x, kernel_shape, strides=(1, 1), pads=(0,)):
    only(x.ndim == 4 and len({*strides}) == len({*pads}) == 1)
    return {"x": x, "stride": strides[0], "padding": pads[0]}


def pool(name):
    def pooled(x, kernel_shape, count_include_pad=0, **keys):
        only(len({*kernel_shape}) == 1 and keys.keys() <= {"strides", "pads"})
        keys = window(x, kernel_shape, **keys)
        return run(name, kernel_size=kernel_shape[0], count_include_pad=count_include_pad, **keys)

    return pooled


def conv(x, weight, kernel_shape, strides=(1, 1), pads=(0,)):
    return run("conv2d", weight=weight, **window(x, kernel_shape, strides, pads))


def cross_entropy(x, labels, reduction=b"mean", ignore_index=-100):
    logits = np.moveaxis(x, 1, -1).reshape(-1, x.shape[1])
    keys = {"ignore_index": ignore_index, "reduction": reduction.decode()}
    return run("cross_entropy", logits=logits, labels=labels.ravel(), **keys)


def attention(q, k, v, *, scale=None, softcap=None):
    only(q.ndim == 4 and k.shape == v.shape)
    given = {"scale": scale or q.shape[-1] ** -0.5, "softcap": softcap}
    return run("gqa_attention", q=q, k=k, v=v, **given)["out"]


def rotary(x, cos, sin, positions, interleaved=0, rotary_embedding_dim=None):
    only(x.ndim == 4)
    tokens = x.swapaxes(1, 2).reshape(-1, x.shape[1], x.shape[3])
    keys = {"rotary_dim": rotary_embedding_dim or x.shape[3], "interleaved": interleaved}
    turned = run(
        "rope_positions",
        x=tokens,
        positions=positions.ravel(),
        cos_table=cos,
        sin_table=sin,
        **keys,
    )
    return turned.reshape(x.swapaxes(1, 2).shape).swapaxes(1, 2)


def concat(a, b, axis):
    outer = int(np.prod(a.shape[:axis]))
    return run(
        "concat", a=a.reshape(outer, a.shape[axis], -1), b=b.reshape(outer, b.shape[axis], -1)
    )


def gemm(a, b, c, transB):
    only(transB and c.shape == (1, len(b)))
    return run("linear", x=a, weight=b, bias=c[0])


def embedding(x, indices, axis):
    only(axis == 0)
    return run("embedding", weight=x.reshape(len(x), -1), indices=indices.ravel())


def gather(x, index, axis):
    return run("gather", x=x, index=index) if axis else run("gather", x=x.T, index=index.T).T


def scatter_add(x, index, src, axis, reduction):
    only(reduction == b"add" and axis == 1)
    return run("scatter_add", x=x, index=index, src=src)


def pad(x, pads, value, mode):
    only(mode == b"constant" and x.ndim == 4 and not pads[[0, 1, 4, 5]].any())
    sides = dict(zip(("top", "left", "bottom", "right"), pads[[2, 3, 6, 7]], strict=True))
    return run("pad", x=x.reshape(-1, *x.shape[2:]), value=float(value), **sides)


def group_norm(x, weight, bias, num_groups, epsilon=1e-5):
    grouped = x.reshape(*x.shape[:2], -1)
    return run(
        "group_norm", {"groups": num_groups}, x=grouped, weight=weight, bias=bias, eps=epsilon
    )


def l2_norm(x, axis=-1, p=2):
    only(p == 2)
    return rows("l2_norm")(x, axis)


SAME = (
    "abs acos asin atan ceil cos cosh erf exp floor log mish neg relu round sigmoid sign sin sinh"
)
# By the module that holds the cases.
ADAPTERS = {
    **{name: unary(name) for name in f"{SAME} softplus sqrt tan tanh elu hardswish".split()},
    **{name: binary(name) for name in ("add", "sub", "mul", "div", "pow")},
    **{f"reduce{name}": reduction(name) for name in ("sum", "mean", "max", "min")},
    "reduce_log_sum_exp": reduction("logsumexp"),
    "max": binary("maximum"),
    "min": binary("minimum"),
    "reciprocal": unary("recip"),
    "leakyrelu": lambda x, alpha=0.01: run("leaky_relu", x=x, negative_slope=alpha),
    "gelu": lambda x, approximate=None: run("gelu_tanh" if approximate else "gelu", x=x),
    "clip": lambda x, low, high: run("clamp", x=x, min=float(low), max=float(high)),
    "where": lambda condition, a, b: run("where", condition=condition, a=a, b=b),
    "softmax": rows("softmax"),
    "logsoftmax": rows("log_softmax"),
    "cumsum": lambda x, axis: rows("cumsum")(x, int(axis)),
    "argmax": extreme("argmax"),
    "argmin": extreme("argmin"),
    "topk": lambda x, k, axis, largest=1: along(
        x, axis, lambda m: run("topk", {"k": k[0]}, x=m, largest=largest)["values"]
    ),
    "layernormalization": norm("layer_norm"),
    "rmsnormalization": norm("rms_norm"),
    "groupnormalization": group_norm,
    "lpnormalization": l2_norm,
    "matmul": binary("batched_matmul"),
    "gemm": gemm,
    "swiglu": binary("swiglu"),
    "swish": lambda x, alpha: only(alpha == 1) or run("silu", x=x),
    "concat": concat,
    "gather": embedding,
    "gatherelements": gather,
    "scatterelements": scatter_add,
    "pad": pad,
    "tile": lambda x, r: (
        only(x.ndim == 2) or run("repeat", x=x, row_repeats=r[0], col_repeats=r[1])
    ),
    "softmax_cross_entropy_loss": cross_entropy,
    "attention": attention,
    "rotaryembedding": rotary,
    "conv": conv,
    "maxpool": pool("max_pool2d"),
    "averagepool": pool("avg_pool2d"),
}


@cache
def cases_of(module):
    """Importing a module makes its cases. All of them together would take a minute."""
    before = len(node._NodeTestCases)
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module(f"{node.__name__}.{module}")
    return [case for case in node._NodeTestCases[before:] if "expanded" not in case.name]


def compared(module, adapter):
    count = 0
    for case in cases_of(module):
        (one,), (inputs, outputs) = case.model.graph.node, case.data_sets[0]
        if getattr(inputs[0], "dtype", None) not in ("f4", "f8", "?") or not inputs[0].size:
            continue
        keys = {key.name: get_attribute_value(key) for key in one.attribute}
        try:
            inspect.signature(adapter).bind(*inputs, **keys)
        except TypeError:
            continue
        with suppress(Inapplicable), np.errstate(all="ignore"):
            ours = adapter(*inputs, **keys)
            np.testing.assert_allclose(
                np.ravel(ours), outputs[0].ravel(), 1e-4, 1e-5, err_msg=case.name
            )
            count += 1
    return count


@pytest.mark.parametrize("module", ADAPTERS)
def test_each_case_that_applies_gives_onnxs_result(module):
    assert compared(module, ADAPTERS[module])


def test_another_op_does_not():
    with pytest.raises(AssertionError, match="test_softmax"):
        compared("softmax", rows("log_softmax"))
