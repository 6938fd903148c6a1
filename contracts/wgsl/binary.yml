# Elementwise ops of two inputs.
version: 2
defaults:
  backend: wgpu
  preprocess: c
  args: [a, b, out, [u32(n)]]
  grid: [ceil(n / 256)]
kernels:
  add_f32:
    op: add
    source: kernels/wgsl/elementwise/add.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  sub_f32:
    op: sub
    source: kernels/wgsl/elementwise/sub.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  mul_f32:
    op: mul
    source: kernels/wgsl/elementwise/mul.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  div_f32:
    op: div
    source: kernels/wgsl/elementwise/div.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  rem_f32:
    op: rem
    source: kernels/wgsl/elementwise/rem.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  maximum_f32:
    op: maximum
    source: kernels/wgsl/elementwise/maximum.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  minimum_f32:
    op: minimum
    source: kernels/wgsl/elementwise/minimum.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  pow_f32:
    op: pow
    source: kernels/wgsl/elementwise/pow.wgsl
    claims: {max_absolute: 1e-4, max_relative: 1e-5, bit_stable: true}
