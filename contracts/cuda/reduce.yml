version: 2
defaults:
  backend: cuda
  source: kernels/cuda/reduce.cu
  args: [x, out, u32(cols)]
  grid: [rows]
  block: [256]
kernels:
  sum_f32_cuda:
    op: sum
    entry: sum_f32
    claims: {max_absolute: 5e-4, max_relative: 5e-4, bit_stable: true}
  mean_f32_cuda:
    op: mean
    entry: mean_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  max_f32_cuda:
    op: max
    entry: max_f32
    claims:
      max_absolute: 0
      max_relative: 0
      bit_stable: true
      parity: {with: max_f32, max_distance: auto}
  min_f32_cuda:
    op: min
    entry: min_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  argmax_f32_cuda:
    op: argmax
    entry: argmax_f32
    claims:
      max_absolute: 0
      max_relative: 0
      bit_stable: true
      parity: {with: argmax_f32, max_distance: auto}
