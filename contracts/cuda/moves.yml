version: 2
defaults:
  backend: cuda
  source: kernels/cuda/moves.cu
  block: [256]
  claims: {max_absolute: 0, bit_stable: true}
kernels:
  transpose_f32_cuda:
    op: transpose
    entry: transpose_f32
    args: [x, out, rows, cols, "stride(x, 0)"]
    grid: [ceil(rows / 32) * ceil(cols / 32)]
  gather_f32_cuda:
    op: gather
    entry: gather_f32
    args: [x, index, out, rows, picks, "stride(x, 0)", "stride(x, 1)"]
    grid: [ceil(rows * picks / 256)]
  kv_write_f32_cuda:
    op: kv_write
    entry: kv_write_f32
    args: [key, value, k_cache, v_cache, slot_ids, tokens, heads * dim]
    inplace: {k_out: k_cache, v_out: v_cache}
    grid: [ceil(tokens * heads * dim / 256)]
  dequantize_i8_cuda:
    op: dequantize
    entry: dequantize_i8
    args: [q, scales, out, rows * cols, block]
    grid: [ceil(rows * cols / 256)]
    claims: {max_ulp: 0.5, bit_stable: true}
