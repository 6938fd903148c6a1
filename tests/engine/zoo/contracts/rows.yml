version: 1
defaults:
  source: kernels.py
  op: softmax
  args: [x, out]
  cases: [{rows: 4, cols: 512}]
  requires: rows <= 12 and cols <= 2101
  claims: {max_absolute: 1e-5}
kernels:
  softmax: {entry: softmax}
  softmax_in_blocks: {entry: softmax_in_blocks}
  softmax_in_a_narrow_domain: {entry: softmax_without_its_max, inputs: {x: {domain: [-30, 30]}}}
  min_reads_too_far: {entry: min_reads_too_far, op: min}
  last_argmax: {entry: last_argmax, op: argmax, claims: {}}
  half_sum_in_lanes: {entry: half_sum_in_lanes, op: sum, dtype: f16, claims: {max_relative: 0.05}}
  welford:
    entry: welford
    op: layer_norm
    args: [x, out, eps]
    requires: rows <= 12 and 2 <= cols <= 2101
    claims: {max_absolute: 1e-4}
  moments:
    entry: moments
    op:
      inputs: {x: [rows, cols]}
      outputs: {mean: [rows], square: [rows]}
      reference: references.py:moments
    args: [x]
    returns: [mean, _, square]
    claims: {max_absolute: {mean: 1e-6, square: 1e-6}}
