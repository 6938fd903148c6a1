version: 2
defaults:
  backend: cuda
  source: kernels/cuda/norm.cu
  grid: [rows]
  block: [256]
kernels:
  rms_norm_f32_cuda:
    op: rms_norm
    entry: rms_norm_f32
    args: [x, weight, out, u32(cols), f32(eps)]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  layer_norm_f32_cuda:
    op: layer_norm
    entry: layer_norm_f32
    args: [x, weight, bias, out, u32(cols), f32(eps)]
    claims: {max_absolute: 1e-4, max_relative: 1e-4, bit_stable: true}
  add_rms_norm_f32_cuda:
    op: add_rms_norm
    entry: add_rms_norm_f32
    args: [x, residual, weight, out, u32(cols), f32(eps)]
    inplace: {residual_out: residual}
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
