# Elementwise ops of one input.
version: 2
defaults:
  backend: wgpu
  preprocess: c
  args: [x, out, [u32(n)]]
  grid: [ceil(n / 256)]
kernels:
  neg_f32:
    op: neg
    source: kernels/wgsl/elementwise/neg.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  abs_f32:
    op: abs
    source: kernels/wgsl/elementwise/abs.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  relu_f32:
    op: relu
    source: kernels/wgsl/elementwise/relu.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  sign_f32:
    op: sign
    source: kernels/wgsl/elementwise/sign.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  step_f32:
    op: step
    source: kernels/wgsl/elementwise/step.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  sqr_f32:
    op: sqr
    source: kernels/wgsl/elementwise/sqr.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  floor_f32:
    op: floor
    source: kernels/wgsl/elementwise/floor.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  ceil_f32:
    op: ceil
    source: kernels/wgsl/elementwise/ceil.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  round_f32:
    op: round
    source: kernels/wgsl/elementwise/round.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  sqrt_f32:
    op: sqrt
    source: kernels/wgsl/elementwise/sqrt.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  rsqrt_f32:
    op: rsqrt
    source: kernels/wgsl/elementwise/rsqrt.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  log_f32:
    op: log
    source: kernels/wgsl/elementwise/log.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  recip_f32:
    op: recip
    source: kernels/wgsl/elementwise/recip.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  exp_f32:
    op: exp
    source: kernels/wgsl/elementwise/exp.wgsl
    claims: {max_absolute: 1e-4, max_relative: 1e-5, bit_stable: true}
  sin_f32:
    op: sin
    source: kernels/wgsl/elementwise/sin.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  cos_f32:
    op: cos
    source: kernels/wgsl/elementwise/cos.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  tanh_f32:
    op: tanh
    source: kernels/wgsl/elementwise/tanh.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  erf_f32:
    op: erf
    source: kernels/wgsl/elementwise/erf.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  sigmoid_f32:
    op: sigmoid
    source: kernels/wgsl/elementwise/sigmoid.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  silu_f32:
    op: silu
    source: kernels/wgsl/elementwise/silu.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  gelu_f32:
    op: gelu
    source: kernels/wgsl/elementwise/gelu.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  gelu_tanh_f32:
    op: gelu_tanh
    source: kernels/wgsl/elementwise/gelu_tanh.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
