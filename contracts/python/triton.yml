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
