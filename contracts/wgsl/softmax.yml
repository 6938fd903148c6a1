version: 2
defaults: {backend: wgpu}
kernels:
  softmax_f32:
    op: softmax
    source: kernels/wgsl/softmax.wgsl
    args: [x, out, [u32(rows), u32(cols)]]
    grid: [rows]
    # With the default floor of 1, a wide row that is 5% off everywhere would pass.
    relative_floor: 1e-6
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
