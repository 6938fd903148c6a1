version: 2
defaults:
  backend: cuda
  source: kernels/cuda/unary.cu
  args: [x, out, u32(n)]
  grid: [ceil(n / 1024)]
  block: [256]
kernels:
  neg_f32_cuda:
    op: neg
    entry: neg_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  abs_f32_cuda:
    op: abs
    entry: abs_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  relu_f32_cuda:
    op: relu
    entry: relu_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  sign_f32_cuda:
    op: sign
    entry: sign_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  step_f32_cuda:
    op: step
    entry: step_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  sqr_f32_cuda:
    op: sqr
    entry: sqr_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  floor_f32_cuda:
    op: floor
    entry: floor_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  ceil_f32_cuda:
    op: ceil
    entry: ceil_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  round_f32_cuda:
    op: round
    entry: round_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  sqrt_f32_cuda:
    op: sqrt
    entry: sqrt_f32
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: sqrt_f32, max_distance: auto}
  rsqrt_f32_cuda:
    op: rsqrt
    entry: rsqrt_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  log_f32_cuda:
    op: log
    entry: log_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  recip_f32_cuda:
    op: recip
    entry: recip_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  exp_f32_cuda:
    op: exp
    entry: exp_f32
    claims: {max_absolute: 1e-4, max_relative: 1e-5, bit_stable: true}
  sin_f32_cuda:
    op: sin
    entry: sin_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  cos_f32_cuda:
    op: cos
    entry: cos_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  tanh_f32_cuda:
    op: tanh
    entry: tanh_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  erf_f32_cuda:
    op: erf
    entry: erf_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  sigmoid_f32_cuda:
    op: sigmoid
    entry: sigmoid_f32
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: sigmoid_f32, max_distance: auto}
  silu_f32_cuda:
    op: silu
    entry: silu_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  gelu_f32_cuda:
    op: gelu
    entry: gelu_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  gelu_tanh_f32_cuda:
    op: gelu_tanh
    entry: gelu_tanh_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
