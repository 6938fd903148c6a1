version: 2
defaults:
  backend: cuda
  source: kernels/cuda/binary.cu
  args: [a, b, out, u32(n)]
  grid: [ceil(n / 1024)]
  block: [256]
kernels:
  add_f32_cuda:
    op: add
    entry: add_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  sub_f32_cuda:
    op: sub
    entry: sub_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  mul_f32_cuda:
    op: mul
    entry: mul_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  div_f32_cuda:
    op: div
    entry: div_f32
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: div_f32, max_distance: 4}
  rem_f32_cuda:
    op: rem
    entry: rem_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  maximum_f32_cuda:
    op: maximum
    entry: maximum_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  minimum_f32_cuda:
    op: minimum
    entry: minimum_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  pow_f32_cuda:
    op: pow
    entry: pow_f32
    claims: {max_absolute: 1e-4, max_relative: 1e-5, bit_stable: true}
