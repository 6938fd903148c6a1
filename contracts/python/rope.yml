version: 2
kernels:
  rope_cpu:
    backend: python
    op: rope
    source: kernels/python/rope.py
    entry: rope
    args: [x, cos_table, sin_table, out, u32(interleaved)]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
