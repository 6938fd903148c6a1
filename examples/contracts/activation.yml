version: 2
defaults:
  backend: wgpu
  source: kernels/activation.wgsl
  preprocess: c
  # The shader's own names. Groups, types and padding come from its declarations.
  args: {src: x, dst: out, params: {count: n, slope: 1.702}}
  grid: [ceil(n / 128)]
  cases: [{n: 4096}]
kernels:
  ${OP}_f32:
    matrix: {OP: [relu, silu]}
    op: ${OP}
    defines: {"OP_${OP}": 1, WG_SIZE: 128}
    claims: {max_absolute: 1e-5, max_relative: 1e-5}
  quick_gelu_f16:
    op: {formula: x * sigmoid(1.702 * x)}
    dtype: f16
    defines: {OP_quick_gelu: 1, HALF: 1, WG_SIZE: 128}
    inputs: {x: {range: [-8, 8]}}
    claims: {max_relative: 1e-3}
