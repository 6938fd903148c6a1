version: 2
kernels:
  rope_f32_cuda:
    backend: cuda
    op: rope
    source: kernels/cuda/rope.cu
    entry: rope_f32
    args: [x, cos_table, sin_table, out, u32(outer), u32(seq), u32(dim), u32(interleaved)]
    grid: [ceil(outer * seq * dim / 512)]
    block: [256]
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: rope_cpu, absolute_below: 1e-5}
