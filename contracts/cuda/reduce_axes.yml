version: 2
defaults:
  backend: cuda
  source: kernels/cuda/reduce_axes.cu
  args: [x, out, u32(d0), u32(d1), u32(d2), u32(d3), u32(axes), u32(reduced)]
  grid: [kept]
  block: [256]
kernels:
  sum_axes_f32_cuda:
    op: sum_axes
    entry: sum_axes_f32
    claims: {max_absolute: 5e-4, max_relative: 5e-4, bit_stable: true}
  mean_axes_f32_cuda:
    op: mean_axes
    entry: mean_axes_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  max_axes_f32_cuda:
    op: max_axes
    entry: max_axes_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  min_axes_f32_cuda:
    op: min_axes
    entry: min_axes_f32
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
