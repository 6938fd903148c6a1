"""cuBLAS GEMM through PyTorch, in the dtype of its tensors."""

import torch


def gemm(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> None:
    # These hold for the whole process and other code may change them, so each call sets them.
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.mm(a, b, out=out)
