version: 2
defaults:
  op: sum
  source: kernels.py
  args: [x, out]
  requires: rows <= 9 and cols <= 40
  cases: [{rows: 4, cols: 32}]
  claims: {max_absolute: 1e-5}
kernels:
  ${ENTRY}:
    matrix: {ENTRY: [sound, packed_rows, unit_step, packed_output, declining, always_wrong]}
    entry: ${ENTRY}
  ${ENTRY}_into_views:
    matrix: {ENTRY: [sound, packed_output, clearing_its_gaps]}
    entry: ${ENTRY}
    layouts: {out: [strided]}
  unit_step_as_promised: {entry: unit_step, requires: "rows <= 9 and cols <= 40 and stride(x, 1) == 1"}
  packed_rows_as_promised: {entry: packed_rows, layouts: [dense]}
