# Reductions of each row.
version: 2
defaults:
  backend: wgpu
  preprocess: c
  args: [x, out, [u32(rows), u32(cols)]]
  grid: [rows if cols >= 256 else ceil(rows / 256)]
kernels:
  sum_f32:
    op: sum
    source: kernels/wgsl/reduce/sum.wgsl
    claims: {max_absolute: 5e-4, max_relative: 5e-4, bit_stable: true}
  mean_f32:
    op: mean
    source: kernels/wgsl/reduce/mean.wgsl
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  max_f32:
    op: max
    source: kernels/wgsl/reduce/max.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  min_f32:
    op: min
    source: kernels/wgsl/reduce/min.wgsl
    claims: {max_absolute: 0, max_relative: 0, bit_stable: true}
  argmax_f32:
    op: argmax
    source: kernels/wgsl/reduce/argmax.wgsl
    claims: {bit_stable: true}
