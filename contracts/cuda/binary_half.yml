# Correct rounding, on all 2^32 pairs of inputs.
version: 2
defaults:
  backend: cuda
  source: kernels/cuda/binary_half.cu
  args: [a, b, out, u32(n)]
  grid: [ceil(n / 1024)]
  block: [256]
  inputs: {a: {range: all}, b: {range: all}}
  claims: {max_ulp: 0.5, bit_stable: true}
kernels:
  add_f16_cuda:
    op: add
    dtype: f16
    entry: add_f16
  mul_bf16_cuda:
    op: mul
    dtype: bf16
    entry: mul_bf16
