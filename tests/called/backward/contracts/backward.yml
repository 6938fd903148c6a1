version: 2
defaults:
  source: kernels.py
  requires: rows <= 5 and cols <= 40
  cases: [{rows: 4, cols: 32}]
  claims: {max_absolute: 1e-5}
kernels:
  ${ENTRY}:
    matrix: {ENTRY: [softmax, softmax_of_packed_gradients, softmax_through_half, softmax_diagonal]}
    op: {backward: softmax}
    entry: ${ENTRY}
    args: [out, d_out, d_x]
  relu_${NAME}:
    matrix: [{NAME: closed, AT: 0}, {NAME: halfway, AT: 0.5}, {NAME: open, AT: 1}, {NAME: too_steep, AT: 2}]
    op: {backward: relu}
    entry: relu
    args: [x, d_out, d_x, "${AT}"]
    requires: n <= 300
    cases: [{n: 256}]
  max_${HOW}:
    matrix: {HOW: [to_the_last, shared, to_every_tie]}
    op: {backward: max}
    entry: max_${HOW}
    args: [x, d_out, d_x]
    nans: none
  maximum_${NAME}:
    matrix: [{NAME: unevenly, SHARES: [0.25, 0.75]}, {NAME: twice, SHARES: [1, 1]}, {NAME: never, SHARES: [0, 0]}]
    op: {backward: maximum}
    entry: maximum
    args: [a, b, d_out, d_a, d_b, "${SHARES}"]
    requires: n <= 300
    cases: [{n: 256}]
  exp_to_${MOST}:
    matrix: {MOST: [80, 100]}
    op: {backward: exp}
    entry: exp
    args: [x, d_out, d_x, "${MOST}"]
    requires: n <= 8192
    cases: [{n: 256}]
    claims: {max_relative: 1e-5}
  l2_norm_${NAME}:
    matrix: [{NAME: cancelling, ON_ONE: 1}, {NAME: not_cancelling, ON_ONE: 0.99}]
    op: {backward: l2_norm}
    entry: l2_norm
    args: [x, d_out, d_x, eps, "${ON_ONE}"]
    requires: rows <= 448 and cols <= 8
    cases: [{rows: 448, cols: 1}]
    claims: {max_normwise: 1e-5}
  top_in_another_order:
    op: {backward: topk}
    entry: top
    args: [x, d_values, d_x]
    dtype: bf16
    requires: rows <= 3 and cols <= 600
    cases: [{rows: 3, k: 600, cols: 600}]
  ignored_labels_by_a_mask:
    op: {backward: cross_entropy}
    entry: cross_entropy
    params: {reduction: {value: none}}
    args: [logits, labels, d_out, d_logits]
    inputs: {logits: {domain: [-8, 8]}}
  padded:
    op: {backward: causal_conv1d}
    entry: causal_conv1d
    args: [weight, d_out, d_x]
    requires: batch == 1 and channels <= 2 and width <= 4 and seq <= 19
    cases: [{batch: 1, channels: 2, width: 4, seq: 19}]
  bias_alone: {op: {backward: layer_norm}, entry: bias, args: [d_out, d_bias]}
  of_a_map:
    op:
      backward: {inputs: {x: [rows, cols], gain: [cols]}, outputs: {out: [rows, cols]}, reference: refs.py:scaled_rows}
    entry: scaled_rows
    args: [x, gain, d_out, d_x, d_gain]
  of_a_formula:
    op: {backward: x * x * x}
    inputs: {x: {range: [-2, 2]}}
    entry: cubed
    args: [x, d_out, d_x]
    requires: n <= 300
    cases: [{n: 256}]
  of_a_broadcast:
    op: {backward: {like: mul, inputs: {a: [rows, cols], b: [cols]}, outputs: {out: [rows, cols]}}}
    entry: broadcast_mul
    args: [a, b, d_out, d_a, d_b]
