# Each is held to its WGSL twin too.
version: 2
defaults: {backend: vulkan}
kernels:
  silu_f32_glsl:
    op: silu
    source: kernels/glsl/silu.comp
    args: [x, out, [u32(n)]]
    grid: [ceil(n / 256)]
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: silu_f32, absolute_below: 1e-5}
  softmax_f32_glsl:
    op: softmax
    source: kernels/glsl/softmax.comp
    defines: {LANES: 64}
    args: {x: x, result: out, p: {cols: cols}}
    grid: [rows]
    relative_floor: 1e-6
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: softmax_f32, absolute_below: 1e-5}
  matmul_f32_glsl:
    op: matmul
    source: kernels/glsl/matmul.comp
    args: [a, b, out, [u32(m), u32(n), u32(k)]]
    grid: [ceil(n / 64), ceil(m / 64)]
    cases: [{m: 65, n: 130, k: 1024}]
    claims:
      max_absolute: 1e-3
      max_relative: 1e-3
      bit_stable: true
      parity: {with: matmul_f32, absolute_below: 1e-3}
  softmax_backward_f32_glsl:
    op: {backward: softmax}
    source: kernels/glsl/softmax_backward.comp
    args: [out, d_out, d_x, u32(cols)]
    grid: [rows]
    claims:
      max_absolute: 1e-6
      max_normwise: 1e-5
      bit_stable: true
      parity: {with: softmax_backward_f32, absolute_below: 1e-6}
