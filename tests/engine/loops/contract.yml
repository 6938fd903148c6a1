version: 1
defaults:
  op: {inputs: {x: [n]}, outputs: {out: [1]}, reference: "refs.py:total"}
  source: sum.wgsl
  preprocess: c
  args: [x, out, u32(n)]
  grid: [1]
  cases: [{n: 64}]
  requires: n <= 1025
  claims: {max_absolute: 1e-3}
kernels:
  square: {defines: {TURNS: "n", BIAS: 0}}
  wrong: {defines: {TURNS: "n", BIAS: 1}}
  stated: {defines: {TURNS: "n", BIAS: 0}, cases: [{n: 300}]}
  endless: {defines: {TURNS: 0, BIAS: 0}, cases: [{n: 300}]}
  endless_if_odd: {defines: {TURNS: "1 - n % 2", BIAS: 0}}
  endless_past_a_tile: {defines: {TURNS: "n <= 256", BIAS: 0}}
  endless_on_values: {defines: {TURNS: "abs(sum) < 1e4", BIAS: 0}, requires: n == 256, cases: [{n: 256}],
                      inputs: {x: {domain: [-6e4, 6e4]}}}
