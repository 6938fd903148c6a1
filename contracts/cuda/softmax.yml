version: 2
defaults:
  backend: cuda
  source: kernels/cuda/softmax.cu
  args: [x, out, u32(cols)]
  grid: [rows]
  block: [256]
kernels:
  softmax_f32_cuda:
    op: softmax
    entry: softmax_f32
    relative_floor: 1e-6  # with a floor of 1, a wide row that is 5% off everywhere would pass
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  log_softmax_f32_cuda:
    op: log_softmax
    entry: log_softmax_f32
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
