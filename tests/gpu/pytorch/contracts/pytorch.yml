# Every op of the catalogue that PyTorch has, with the catalogue's usual claims. It has no rope.
version: 2
defaults:
  source: ops.py
  arrays: torch
  returns: [out]
  claims: {max_absolute: 1e-5, max_relative: 1e-5}
kernels:
  exact_${OP}:
    matrix: {OP: [neg, abs, relu, sign, step, floor, ceil, round]}
    op: ${OP}
    entry: call
    args: [{value: "${OP}"}, x]
    claims: {max_absolute: 0}
  unary_${OP}:
    matrix: {OP: [sqr, sqrt, rsqrt, log, recip, sin, cos, tanh, erf, sigmoid, silu, gelu, gelu_tanh]}
    op: ${OP}
    entry: call
    args: [{value: "${OP}"}, x]
  exp:
    op: exp
    entry: call
    args: [{value: exp}, x]
    claims: {max_absolute: 1e-4, max_relative: 1e-5}
  binary_${OP}:
    matrix: {OP: [add, sub, mul, div, rem, maximum, minimum]}
    op: ${OP}
    entry: call
    args: [{value: "${OP}"}, a, b]
  pow:
    op: pow
    entry: call
    args: [{value: pow}, a, b]
    claims: {max_absolute: 1e-4, max_relative: 1e-5}
  rows_${OP}:
    matrix:
      - {OP: sum, TOL: 5e-4}
      - {OP: mean, TOL: 1e-5}
      - {OP: max, TOL: 0}
      - {OP: min, TOL: 0}
      - {OP: argmax, TOL: 0}
      - {OP: softmax, TOL: 1e-5}
      - {OP: log_softmax, TOL: 1e-5}
    op: ${OP}
    entry: along_rows
    args: [{value: "${OP}"}, x]
    claims: {max_absolute: "${TOL}"}
  axes_${OP}:
    matrix: [{OP: sum, TOL: 5e-4}, {OP: mean, TOL: 1e-5}, {OP: max, TOL: 0}, {OP: min, TOL: 0}]
    op: ${OP}_axes
    entry: along_axes
    args: [{value: "${OP}"}, x, axes, keepdim]
    claims: {max_absolute: "${TOL}"}
  matmul:
    op: matmul
    entry: call
    args: [{value: matmul}, a, b]
    claims: {max_absolute: 1e-3, max_relative: 1e-3}
  rms_norm: {op: rms_norm, entry: rms_norm, args: [x, weight, eps]}
  layer_norm:
    op: layer_norm
    entry: layer_norm
    args: [x, weight, bias, eps]
    claims: {max_absolute: 1e-4, max_relative: 1e-4}
  attention: {op: attention, entry: attention, args: [q, k, v, scale, causal]}
