"""PyTorch's own ops, in the catalogue's terms."""

import torch
from torch.nn import functional

torch.backends.cuda.matmul.allow_tf32 = False

NAMES = {
    "sqr": torch.square,
    "recip": torch.reciprocal,
    "rem": torch.remainder,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "step": lambda x: torch.heaviside(x, x.new_zeros(())),
    "max": torch.amax,
    "min": torch.amin,
}


def find(name):
    return NAMES.get(name) or getattr(torch, name)


def call(name, *tensors):
    return find(name)(*tensors)


def along_rows(name, x):
    result = find(name)(x, -1)
    return result if result.is_floating_point() else result.int()


def along_axes(name, x, axes, keepdim):
    return find(name)(x, [axis for axis in range(4) if axes >> axis & 1], bool(keepdim))


def rms_norm(x, weight, eps):
    return functional.rms_norm(x, weight.shape, weight, eps)


def layer_norm(x, weight, bias, eps):
    return functional.layer_norm(x, weight.shape, weight, bias, eps)


def attention(q, k, v, scale, causal):
    # PyTorch's `is_causal` aligns the first query with the first key, and the catalogue the last.
    q_len, kv_len = q.shape[1], k.shape[1]
    mask = q.new_ones(q_len, kv_len, dtype=torch.bool).tril(kv_len - q_len) if causal else None
    return functional.scaled_dot_product_attention(q, k, v, mask, scale=scale)
