"""GEMMs with one fault each."""

import torch


def tf32_gemm(a, b, out):
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.mm(a, b, out=out)


def widening_gemm(a, b, out):
    """It takes FP16, but multiplies in FP32."""
    torch.backends.cuda.matmul.allow_tf32 = False
    out.copy_(a.float() @ b.float())
