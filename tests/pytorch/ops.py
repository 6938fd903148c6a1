"""The catalogue's ops in PyTorch, each by the catalogue's names. None reads the catalogue's code.

Those in `COMPOSED` are no single op of PyTorch's, and are put together from its parts.
"""

import torch
from torch.nn import functional as F

torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False

COMPOSED = {
    *("cbrt", "swiglu", "geglu", "kv_write", "add_rms_norm", "grouped_matmul", "scaled_matmul"),
    *("quantized_matmul", "quantize", "dequantize", "rope", "rope_positions", "paged_attention"),
    *("merge_attention", "moe_route", "ssm_scan"),
}
OPS = {}


def call(op, **names):
    """The entry of every kernel. Indices come back as i32."""
    results = OPS[op](**names)
    if isinstance(results, dict):
        return tuple(one.int() if one.dtype == torch.int64 else one for one in results.values())
    return results.int() if results.dtype == torch.int64 else results


def op(function):
    OPS[function.__name__.strip("_")] = function
    return function


def plain(function, *more):
    """Its tensors go by position, and its parameters by name."""

    def called(any_tie=False, **names):
        tensors = [names.pop(name) for name in ("x", "a", "b") if name in names]
        return function(*tensors, *more, **names)

    return called


for name in (
    *("neg", "abs", "relu", "sign", "floor", "ceil", "round", "trunc", "sqrt", "rsqrt", "log"),
    *("exp", "exp2", "expm1", "log2", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "erf", "erfc", "sigmoid", "clamp"),
    *("add", "sub", "mul", "div", "maximum", "minimum", "pow", "matmul"),
):
    OPS[name] = plain(getattr(torch, name))
for name in ("silu", "gelu", "softplus", "elu", "leaky_relu", "mish", "hardsigmoid", "hardswish"):
    OPS[name] = plain(getattr(F, name))
for name in ("sum", "mean", "cumsum", "logsumexp", "softmax", "log_softmax", "argmax", "argmin"):
    OPS[name] = plain(getattr(torch, name), -1)
for name, f in {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}.items():
    OPS[f"{name}_axes"] = lambda x, axes, keepdim, f=f: f(
        x, [axis for axis in range(4) if axes >> axis & 1], keepdim
    )

OPS |= {
    "sqr": lambda x: torch.square(x),
    "recip": lambda x: torch.reciprocal(x),
    "step": lambda x: torch.heaviside(x.detach(), x.new_zeros(())) + x.sign() * 0,
    "copy": lambda x: x.clone(),
    "cbrt": lambda x: x.sign() * x.abs() ** (1 / 3),
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "rem": lambda a, b: torch.remainder(a, b),
    "swiglu": lambda a, b: F.silu(a) * b,
    "geglu": lambda a, b, approximate: F.gelu(a, approximate="tanh" if approximate else "none") * b,
    "where": lambda condition, a, b: torch.where(condition, a, b),
    # One of these gives a tie's gradient to one element, and `*_axes` share it.
    "max": lambda x: x.max(-1).values,
    "min": lambda x: x.min(-1).values,
    "var": lambda x, correction: x.var(-1, correction=correction),
    "argsort": lambda x, descending: x.argsort(-1, descending),
    "topk": lambda x, k, largest: dict(
        zip(("values", "indices"), x.topk(k, -1, largest), strict=True)
    ),
    "transpose": lambda x: x.T.contiguous(),
    "concat": lambda a, b: torch.cat([a, b], 1),
    "pad": lambda x, left, right, top, bottom, value: F.pad(
        x, (left, right, top, bottom), value=value
    ),
    "repeat": lambda x, row_repeats, col_repeats: x.repeat(row_repeats, col_repeats),
    "embedding": lambda weight, indices, padding_idx: F.embedding(indices, weight, padding_idx),
    "gather": lambda x, index: x.gather(1, index.long()),
    "scatter_add": lambda x, index, src: x.scatter_add(1, index.long(), src),
    "rms_norm": lambda x, eps, weight=None: F.rms_norm(x, x.shape[1:], weight, eps),
    "layer_norm": lambda x, eps, weight=None, bias=None: F.layer_norm(
        x, x.shape[1:], weight, bias, eps
    ),
    "l2_norm": lambda x, eps: F.normalize(x, dim=-1, eps=eps),
    "group_norm": lambda x, groups, eps, weight=None, bias=None: torch.group_norm(
        x, groups, weight, bias, eps
    ),
    "linear": lambda x, weight, bias=None: F.linear(x, weight, bias),
    "batched_matmul": lambda a, b: torch.bmm(a, b),
    "kl_div": lambda x, target, reduction, log_target: F.kl_div(
        x, target, reduction=reduction, log_target=log_target
    ),
    "conv2d": lambda x, weight, bias=None, **params: F.conv2d(x, weight, bias, **params),
    "max_pool2d": lambda x, **params: F.max_pool2d(x, **params),
    "avg_pool2d": lambda x, **params: F.avg_pool2d(x, **params),
}


@op
def kv_write(key, value, k_cache, v_cache, slot_ids):
    kept = slot_ids >= 0
    slots = slot_ids[kept].long()
    return {
        "k_out": k_cache.index_copy(0, slots, key[kept]),
        "v_out": v_cache.index_copy(0, slots, value[kept]),
    }


@op
def add_rms_norm(x, residual, eps, weight=None):
    return {"out": OPS["rms_norm"](x + residual, eps, weight), "residual_out": x + residual}


@op
def cross_entropy(logits, labels, softcap=None, **params):
    capped = softcap * torch.tanh(logits / softcap) if softcap else logits
    return F.cross_entropy(capped, labels, **params)


@op
def adamw(param, grad, exp_avg, exp_avg_sq, beta1, beta2, step, **params):
    param, exp_avg, exp_avg_sq = (one.contiguous().clone() for one in (param, exp_avg, exp_avg_sq))
    param.grad = grad.contiguous()
    optimizer = torch.optim.AdamW([param], betas=(beta1, beta2), fused=True, **params)
    count = torch.tensor(step - 1.0, device=param.device)
    optimizer.state[param] = {"step": count, "exp_avg": exp_avg, "exp_avg_sq": exp_avg_sq}
    optimizer.step()
    return {"param_out": param, "exp_avg_out": exp_avg, "exp_avg_sq_out": exp_avg_sq}


@op
def moe_route(x, k, renormalize):
    weights, indices = x.softmax(-1).topk(k)
    weights = weights / weights.sum(-1, keepdim=True) if renormalize else weights
    return {"weights": weights, "indices": indices}


@op
def grouped_matmul(a, b, offsets):
    groups = torch.bucketize(torch.arange(len(a), device=a.device), offsets, right=True)
    return torch.einsum("mk,mkn->mn", a, b[groups])


@op
def scaled_matmul(a, b, scale_a, scale_b, rowwise, bias=None):
    product = (a.to(scale_a.dtype) * scale_a[:, None]) @ (b.to(scale_b.dtype) * scale_b)
    return product if bias is None else product + bias


@op
def quantize(x, block, q_max):
    scales = F.max_pool1d(x.abs(), block) / q_max
    q = (x / scales.repeat_interleave(block, 1)).nan_to_num(0).round()
    return {"q": q.to(torch.int8), "scales": scales}


@op
def dequantize(q, scales, block, q_max):
    return q * scales.repeat_interleave(block, 1)


@op
def quantized_matmul(x, q, scales, block, q_max):
    return F.linear(x, dequantize(q, scales, block, q_max))


def turned(x, positions, theta, interleaved):
    """As complex numbers."""
    dim = x.shape[-1]
    steps = theta ** (-torch.arange(0, dim, 2, dtype=torch.float64, device=x.device) / dim)
    turns = torch.exp(1j * positions[..., None] * steps)
    pairs = x.unflatten(-1, (-1, 2)) if interleaved else x.unflatten(-1, (2, -1)).mT
    pairs = torch.view_as_real(torch.view_as_complex(pairs.double().contiguous()) * turns)
    return (pairs if interleaved else pairs.mT).flatten(-2).to(x.dtype)


@op
def rope(x, theta, offset, interleaved, **_tables):
    return turned(x, offset + torch.arange(x.shape[1], device=x.device), theta, interleaved)


@op
def rope_positions(x, positions, theta, rotary_dim, interleaved, **_tables):
    front = turned(x[..., :rotary_dim], positions[:, None], theta, interleaved)
    return torch.cat([front, x[..., rotary_dim:]], -1)


@op
def attention(q, k, v, scale, causal):
    return gqa_attention(q[None], k[None], v[None], scale, causal, lse=False)[0]


@op
def gqa_attention(
    q, k, v, scale, causal, window=None, softcap=None, mask=None, bias=None, lse=True
):
    # PyTorch's `is_causal` aligns the first query with the first key, and the catalogue the last.
    lag = k.shape[2] - q.shape[2]
    allowed = q.new_ones(q.shape[2], k.shape[2], dtype=torch.bool)
    allowed = allowed.tril(lag) if causal else allowed
    allowed = allowed.triu(lag - window + 1).tril(lag + window - 1) if window else allowed
    added = allowed if mask is None else allowed & mask[:, None]
    if bias is not None or lse:
        added = added.to(q.dtype).log() + (0 if bias is None else bias[:, None])
    if lse:
        scores = q @ k.repeat_interleave(q.shape[1] // k.shape[1], 1).mT * scale
        added = added + (softcap * torch.tanh(scores / softcap) - scores if softcap else 0)
    plain = not (causal or window or lse) and mask is None and bias is None
    out = F.scaled_dot_product_attention(
        q, k, v, None if plain else added, scale=scale, enable_gqa=q.shape[1] != k.shape[1]
    )
    return {"out": out, "lse": (scores + added).logsumexp(-1)} if lse else out


@op
def paged_attention(q, k_cache, v_cache, page_table, lengths, scale, softcap):
    parts = []
    for query, pages, length in zip(q, page_table, lengths, strict=True):
        k, v = (cache[pages].flatten(0, 1)[:length].transpose(0, 1) for cache in (k_cache, v_cache))
        parts.append(
            gqa_attention(query[None, :, None], k[None], v[None], scale, False, None, softcap)
        )
    return {name: torch.cat([one[name][:, :, 0] for one in parts]) for name in ("out", "lse")}


@op
def merge_attention(a, lse_a, b, lse_b):
    share = torch.sigmoid(lse_a - lse_b)[..., None]
    return {"out": torch.lerp(b, a, share), "lse": torch.logaddexp(lse_a, lse_b)}


@op
def causal_conv1d(x, weight, silu, bias=None):
    out = F.conv1d(F.pad(x, (weight.shape[1] - 1, 0)), weight[:, None], bias, groups=len(weight))
    return F.silu(out) if silu else out


@op
def ssm_scan(x, b, c, dt, a, d=None, state_in=None):
    state, outs = 0 if state_in is None else state_in, []
    for t in range(x.shape[-1]):
        step = dt[..., t, None]
        state = torch.exp(step * a) * state + step * b[:, None, :, t] * x[..., t, None]
        outs.append(torch.einsum("bcs,bs->bc", state, c[..., t]))
    return {"out": torch.stack(outs, -1) + (0 if d is None else d[:, None] * x), "state_out": state}
