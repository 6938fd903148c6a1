version: 2
kernels:
  rms_norm_f32_triton:
    backend: python
    arrays: torch
    op: rms_norm
    source: kernels/python/rms_norm_triton.py
    entry: rms_norm
    args: [x, weight, out, f32(eps)]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  cross_entropy_bf16_triton:
    op: cross_entropy
    source: kernels/python/cross_entropy_triton.py
    entry: cross_entropy
    arrays: torch
    dtype: bf16
    args: [logits, labels, ignore_index, reduction]
    returns: [out]
    gradients: [logits]
    claims: {max_normwise: 8e-3, bit_stable: true}
