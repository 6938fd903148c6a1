# These are tried only past a lower index limit.
version: 2
defaults:
  op: {backward: rms_norm}
  source: kernels.py
  entry: norm
  cases: [{rows: 4, cols: 32}]
  claims: {max_normwise: 1e-5}
kernels:
  wrapped_offset: {op: max, entry: wrapped_offset, args: [x, out], claims: {max_absolute: 0}}
  norm: {args: [x, weight, d_out, d_x, d_weight]}
  wrapped_norm: {args: [x, weight, d_out, d_x, d_weight, 1048576]}
  norm_both_ways:
    op: rms_norm
    source: in_torch.py
    arrays: torch-cpu
    args: [x, weight]
    returns: [out]
    gradients: [x, weight]
