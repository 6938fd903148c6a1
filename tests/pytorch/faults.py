"""What `narrower.yml` gives up, in plain torch on a GPU: each result, and float64's on the CPU.

python -m tests.pytorch.faults [NAME...]

The last three leave the CUDA context broken, so name them one at a time.
"""

import sys
from functools import partial

import torch
from torch.nn import functional as F

F32, BF16 = torch.float32, torch.bfloat16
ones, full = torch.ones, torch.full


def gradient(function, x, *more):
    x = x.requires_grad_()
    out = function(x, *more)
    sent = torch.arange(out.numel()).double().cos().reshape(out.shape).float()
    return torch.autograd.grad(out, x, sent.to(out))[0]


def first(x, count):
    return x.new_zeros(count, dtype=torch.int64)


def gathered(x):
    return torch.autograd.grad(x.requires_grad_().gather(0, first(x, 1024)).sum(), x)[0]


def channels_last_pool(x):
    x = x.contiguous(memory_format=torch.channels_last) if x.is_cuda else x
    return gradient(F.avg_pool2d, x, 3, 2, 1)


def unaligned_attention(x):
    q = x[1:].view(1, 2, 64, 16)
    return F.scaled_dot_product_attention(q, q, q)


def long_attention(q):
    """Every head is the same, so the last one's gradient is the first's."""
    heads = 34821 if q.is_cuda else 1
    keys = torch.linspace(-1, 1, 512 * 128).to(q).view(512, 128).repeat(1, heads, 1, 1)
    q = q.repeat(1, heads, 1, 1).requires_grad_()
    return torch.autograd.grad(F.scaled_dot_product_attention(q, keys, keys).sum(), q)[0][0, -1]


def many_filters(x):
    weight = x.new_ones(3_961_293 if x.is_cuda else 1, 64, 3, 3).requires_grad_()
    out = F.conv2d(x.requires_grad_(), weight, weight.new_zeros(len(weight)), dilation=2)
    return torch.autograd.grad(out.sum(), (x, weight))[1][-1]


def wide_convolution(x):
    channels = 570_425_457 if x.is_cuda else 4
    x = x.repeat(1, channels, 1).requires_grad_()
    weight = x.detach().view(channels, 1, 4).requires_grad_()
    out = F.conv1d(x, weight, x.new_zeros(channels), groups=channels)
    return torch.autograd.grad(out.sum(), (x, weight))[1][-1]


torch.manual_seed(0)
NEAR_100 = 100 + torch.rand(1, 2, 21, 128) / 512
FAULTS = {
    "hardswish": (F32, F.hardswish, full([1], 1e38)),
    "gelu_tanh": (F32, partial(gradient, partial(F.gelu, approximate="tanh")), full([1], 2e19)),
    "cumsum": (BF16, partial(torch.cumsum, dim=1), full([2, 8153], 0.3)),
    "gather": (BF16, gathered, ones(1)),
    "scatter_add": (BF16, lambda x: x[:1].scatter_add(0, first(x, 1024), x), ones(1024)),
    "logsumexp": (BF16, lambda x: gradient(torch.logsumexp, x, 1), full([1, 8192], -59904.0)),
    "group_norm": (
        F32,
        lambda w: gradient(lambda w: F.group_norm(w.new_full((2, 8, 64), 6e4), 2, w, eps=1e-6), w),
        ones(8),
    ),
    "attention": (
        F32,
        lambda x: gradient(F.scaled_dot_product_attention, x[:, :, :3].clone(), x, x * 512 % 1),
        NEAR_100,
    ),
    "avg_pool2d": (F32, channels_last_pool, ones(2, 2, 2, 3)),
    "long_attention": (F32, long_attention, ones(128) / 8),
    "many_filters": (F32, many_filters, ones(1, 64, 14, 14)),
    "unaligned_attention": (F32, unaligned_attention, torch.rand(2049)),
    "wide_convolution": (BF16, wide_convolution, ones(4)),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or list(FAULTS)[:-3]:
        dtype, function, x = FAULTS[name]
        right = function(x.to(dtype).double()).flatten()
        try:
            got = function(x.to("cuda", dtype)).cpu().flatten()
        except RuntimeError as error:
            print(f"{name}: {str(error).splitlines()[0]}")
        else:
            worst = (got - right).abs().nan_to_num(torch.inf).argmax()
            print(f"{name}: {got[worst].item():.6g}, and not {right[worst].item():.6g}")
