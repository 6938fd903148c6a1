version: 2
defaults:
  op: {like: rms_norm, reference: refs.py:rms_norm, arrays: torch, hard: [{rows: 4, cols: 7}]}
  source: kernels.py
  entry: RmsNorm.apply
  arrays: torch-cpu
  dtype: bf16
  params: {eps: 1e-5}
  args: [x, weight, eps, {value: "${FAULT}"}]
  returns: [out]
  gradients: [x, weight]
  requires: rows <= 4 and cols <= 7
  cases: [{rows: 4, cols: 7}]
  claims: {max_normwise: 8e-3}
kernels:
  ${FAULT}:
    matrix: {FAULT: [sound, narrow]}
    requires: rows <= 256 and cols <= 16
    cases: [{rows: 256, cols: 16}]
    claims: {max_normwise: 8e-3, baseline: {within: 2}}
  ${SHORT}:
    matrix: {SHORT: [packed, frozen, overwriting]}
    args: [x, weight, eps, {value: "${SHORT}"}]
  ${FAULT}_as_agreed: {matrix: {FAULT: [overwriting]}, inplace: {d_x: d_out}}
  detached: {matrix: {FAULT: [sound]}, entry: detached}
