version: 2
kernels:
  matmul_f32_cuda:
    backend: cuda
    op: matmul
    source: kernels/cuda/matmul.cu
    entry: matmul_f32
    args: [a, b, out, u32(m), u32(n), u32(k)]
    grid: [ceil(n / 64), ceil(m / 64)]
    block: [256]
    claims: {max_absolute: 1e-3, max_relative: 1e-3, bit_stable: true}
