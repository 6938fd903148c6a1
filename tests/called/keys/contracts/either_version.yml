version: 1
defaults:
  source: kernels.py
  claims: {max_absolute: 1e-5}
kernels:
  floor_under_stress:
    entry: gated
    op: {inputs: {x: [rows, cols], dy: [rows, cols]}, outputs: {out: [rows, cols]}, reference: refs.py:gated}
    inputs: {x: {range: [-3, 3], domain: [-100, 100]}}
    args: [x, dy, out]
    requires: rows <= 4 and cols <= 40
    cases: [{rows: 4, cols: 32}]
    claims: {max_relative: 1e-5}
  encoded_labels:
    entry: pick
    op: {like: sum, inputs: {labels: [rows]}, reference: refs.py:pick}
    dtype: {labels: i32}
    inputs:
      labels: {range: [[-100, -99], [0, cols]], encode: refs.py:padded_labels, decode: refs.py:labels_of}
    args: [x, labels, out]
    requires: rows <= 9 and cols <= 40
    cases: [{rows: 4, cols: 32}]
  undefined_reference:
    entry: log_of_sum
    op: {inputs: {x: [rows, cols]}, outputs: {out: [rows]}, reference: refs.py:log_of_sum}
    inputs: {x: {range: [1, 2], domain: [-9, 9]}}
    args: [x, out]
    requires: rows <= 4 and cols <= 40
    cases: [{rows: 4, cols: 32}]
  edges_of_a_short_tensor:
    entry: doubled_but_for_77
    op: {inputs: {x: [n, 2]}, outputs: {out: [n, 2]}, reference: refs.py:doubled}
    inputs: {x: {edges: [2, 3, 4, 5, 6, 77]}}
    args: [x, out]
    requires: n == 1
    cases: [{n: 1}]
