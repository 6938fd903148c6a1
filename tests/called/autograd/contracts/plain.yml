version: 2
defaults: {source: kernels.py, arrays: torch-cpu, args: [x], returns: [out]}
kernels:
  ${ENTRY}_${T}:
    matrix:
      - {ENTRY: row_sum, T: f16}
      - {ENTRY: row_sum_in_its_dtype, T: f16}
    op: sum
    entry: ${ENTRY}
    dtype: ${T}
    requires: rows <= 3 and cols <= 256
    cases: [{rows: 3, cols: 256}]
    claims: {max_normwise: 1e-3, baseline: {of: refs.py:row_sum}}
  floor:
    op: floor
    entry: torch.floor
    gradients: [x]
    requires: n <= 300
    cases: [{n: 256}]
    claims: {max_normwise: 1e-6}
  relu_in_place:
    op: relu
    entry: relu_in_place
    gradients: [x]
    inplace: {out: x}
    requires: n <= 300
    cases: [{n: 256}]
    claims: {max_absolute: 0}
