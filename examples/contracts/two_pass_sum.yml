version: 2
kernels:
  two_pass_sum:
    backend: cuda
    op: sum
    source: kernels/two_pass_sum.cu
    let: {blocks: "min(64, ceil(cols / 512))"}
    scratch: {partial: {shape: [rows, blocks], dtype: f32}}
    steps:
      - entry: "sum_pass<float, 256>"
        args: [x, partial, i32(cols)]
        grid: [blocks, rows]
        block: [256]
        shared: 256 * 4
      - entry: "sum_pass<float, 64>"
        args: [partial, out, i32(blocks)]
        grid: [1, rows]
        block: [64]
        shared: 64 * 4
    claims: {max_absolute: 5e-4, max_relative: 5e-4, bit_stable: true}
