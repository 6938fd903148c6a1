version: 2
defaults:
  source: kernels.py
  args: [x, out]
  cases: [{rows: 3, cols: 9}]
  claims: {max_absolute: 1e-3}
kernels:
  ${NAME}_max:
    matrix: {NAME: [sound, skipping, aligned_skipping, tiled_skipping]}
    op: max
    entry: ${NAME}_max
  contained_max: {op: max, entry: skipping_max, nans: contain}
  flagged_max:
    op: {like: max, reference: "references.py:largest", params: {fast: [false, true]}}
    entry: flagged_max
    args: [x, out, fast]
  leaking_sum: {op: sum, entry: leaking_sum, nans: contain}
  ${NAME}_argmax:
    matrix: {NAME: [sound, skipping]}
    op: argmax
    entry: ${NAME}_argmax
  sum_of_numbers: {op: {like: sum, reference: "references.py:sum_of_numbers"}, entry: plain_sum}
  finite_sum: {op: {like: sum, reference: "references.py:finite_sum"}, entry: plain_sum}

  in_place_relu: {op: relu, entry: sound_relu, inplace: {out: x}, cases: [{n: 9}]}
  ${NAME}_relu:
    matrix: {NAME: [silent, checked]}
    op: relu
    entry: ${NAME}_relu
    cases: [{n: 9}]
    requires: n <= 64
  sign: {op: sign, entry: sign, cases: [{n: 9}]}
  one_sided_maximum: {op: maximum, entry: one_sided_maximum, args: [a, b, out], cases: [{n: 9}]}
  quantise:
    op: {inputs: {x: [rows, cols]}, outputs: {out: [rows, cols]}, reference: "references.py:quantised"}
    dtype: {out: i8}
    entry: quantise
  unpack:
    op: {inputs: {x: [rows, cols]}, outputs: {out: [rows, cols]}, reference: "references.py:same"}
    inputs: {x: {encode: "references.py:encode", decode: "references.py:decode"}}
    entry: unpack
  skipping_attention:
    op: attention
    entry: skipping_attention
    args: [q, k, v, out, scale, causal]
    cases: [{heads: 2, q_len: 5, kv_len: 5, dim: 4}]
    requires: q_len <= 8 and kv_len <= 70 and dim <= 8
  gate:
    op: {formula: "where(x > 0, dy, 0)"}
    inputs: {x: {range: [-1, 1]}, dy: {range: [-1, 1]}}
    entry: gate
    args: [x, dy, out]
    cases: [{n: 9}]
    nans: none

  ${NAME}_prefix:
    matrix: {NAME: [selecting, weighing, lowering]}
    op:
      inputs: {x: [rows, cols], used: {shape: [rows], role: index}}
      outputs: {out: [rows]}
      reference: references.py:prefix_max
    dtype: {used: i32}
    inputs: {used: {range: [0, 5]}}
    entry: ${NAME}_prefix
    args: [x, used, out]
