# CUDA's own functions on all 2^32 inputs, against the bounds that its programming guide states.
version: 2
defaults:
  backend: cuda
  source: kernels/cuda/unary.cu
  args: [x, out, u32(n)]
  grid: [ceil(n / 1024)]
  block: [256]
  inputs: {x: {range: all}}
kernels:
  exp_all_cuda:
    op: exp
    entry: exp_f32
    claims: {max_ulp: 2, bit_stable: true}
  log_all_cuda:
    op: log
    entry: log_f32
    claims: {max_ulp: 1, bit_stable: true}
  sin_all_cuda:
    op: sin
    entry: sin_f32
    claims: {max_ulp: 2, bit_stable: true}
  tanh_all_cuda:
    op: tanh
    entry: tanh_f32
    claims: {max_ulp: 2, bit_stable: true}
