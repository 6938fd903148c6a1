# Reductions over any axes.
version: 2
defaults:
  backend: wgpu
  preprocess: c
  args: [x, out, [u32(d0), u32(d1), u32(d2), u32(d3), u32(axes), u32(kept), u32(reduced)]]
  grid: [kept if reduced >= 256 else ceil(kept / 256)]
kernels:
  sum_axes_f32:
    op: sum_axes
    source: kernels/wgsl/reduce/sum_axes.wgsl
    claims: {max_absolute: 5e-4, max_relative: 5e-4, bit_stable: true}
  mean_axes_f32:
    op: mean_axes
    source: kernels/wgsl/reduce/mean_axes.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  max_axes_f32:
    op: max_axes
    source: kernels/wgsl/reduce/max_axes.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  min_axes_f32:
    op: min_axes
    source: kernels/wgsl/reduce/min_axes.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
