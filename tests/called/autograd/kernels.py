import torch


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, eps, fault=None):
        wide = x.float()
        scale = torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)
        ctx.save_for_backward(x, weight, scale)
        ctx.fault = fault
        return (wide * scale * weight).to(x.dtype)

    @staticmethod
    def backward(ctx, d_out):
        x, weight, scale = ctx.saved_tensors
        if ctx.fault == "packed":
            d_out = d_out.as_strided(d_out.shape, (d_out.shape[1], 1))
        normal, d_normal = x * scale, d_out.float() * weight
        d_x = scale * (d_normal - normal * (d_normal * normal).mean(-1, keepdim=True))
        terms = d_out * normal
        d_weight = sum(terms.to(x.dtype)) if ctx.fault == "narrow" else terms.sum(0)
        d_x = d_out.copy_(d_x) if ctx.fault == "overwriting" and d_out.is_contiguous() else d_x
        return d_x.to(x.dtype), None if ctx.fault == "frozen" else d_weight.to(x.dtype), None, None


def detached(x, weight, eps, fault):
    return RmsNorm.apply(x, weight, eps).detach()


def row_sum(x):
    return x.flip(-1).float().cumsum(-1)[:, -1].to(x.dtype)


def row_sum_in_its_dtype(x):
    return sum(x.T)


def relu_in_place(x):
    return x.relu_()
