version: 2
defaults:
  op: max
  source: kernels.py
  args: [x, out]
  layouts: [dense]
  nans: none
  cases: [{rows: 4, cols: 32}]
  claims: {max_absolute: 0}
kernels:
  ${ENTRY}:
    matrix: {ENTRY: [sound, short_counter, capped_grid, float_count, two_tails, past_the_grid]}
    entry: ${ENTRY}
    op: {like: max, reference: refs.py:top, shapes: [{rows: 4, cols: 32}], hard: [{rows: 4, cols: 7}]}
  short_counter_as_promised:
    entry: short_counter
    requires: cols <= 65536 and rows <= 3
    cases: [{rows: 2, cols: 32}]
