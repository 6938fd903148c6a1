version: 2
defaults:
  op: {formula: 2 * x}
  inputs: {x: {range: [-1, 1], domain: [-100, 100]}}
  source: double.comp
  args: [x, out, [n, offset(x), "stride(x, 0)"]]
  grid: [ceil(n / 8)]
  requires: n <= 300
  cases: [{n: 64}]
  claims: {max_absolute: 1e-6}
kernels:
  sound:
    claims: {max_absolute: 1e-6, bit_stable: true, speedup: {over: slow, at_least: 1.5}}
  slow: {defines: {SLOW: 1}, requires: n == 64, layouts: [dense]}
  binary: {source: double.spv}
  in_place: {inplace: {out: x}, args: [x, out, [n, 0, 1]]}
  two_steps:
    op: {formula: 4 * x}
    scratch: {half: {shape: [n], dtype: f32}}
    steps: [{args: [x, half, [n, 0, 1]]}, {args: [half, out, [n, 0, 1]]}]
  half: {dtype: f16, defines: {T: float16_t}}
  needle: {dtype: f16, defines: {T: float16_t, NEEDLE: 1}}
  writes_after: {defines: {WRITES_AFTER: 1}}
  writes_before: {defines: {WRITES_BEFORE: 1}}
  reads_before: {defines: {READS_BEFORE: 1}}
  ignores_stride: {defines: {IGNORES_STRIDE: 1}}
  endless: {defines: {ENDLESS: 1}}
  crashes: {defines: {CRASHES: 1}}
  does_not_compile: {defines: {T: flaot}}
  lacks_a_feature: {subgroup_size: 1}
  wrong_args: {args: [x, out, [n]]}
