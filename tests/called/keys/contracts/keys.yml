version: 2
defaults:
  source: kernels.py
  entry: ${ENTRY}
  layouts: [dense]
  nans: none
  claims: {max_absolute: 1e-5}
kernels:
  ${ENTRY}:
    matrix: {ENTRY: [lookup, lookup_short_of_the_last, lookup_blind_to_repeats]}
    op:
      inputs: {table: [vocab, dim], ids: [n]}
      outputs: {out: [n, dim]}
      reference: refs.py:lookup
    dtype: {ids: i32}
    inputs: {ids: {range: [[-1, 0], [0, vocab]]}}
    args: [table, ids, out]
    requires: vocab <= 40 and dim <= 3 and n <= 40
    cases: [{vocab: 40, dim: 3, n: 32}]
  generated_${ENTRY}:
    matrix: {ENTRY: [segment_sums, segment_sums_never_empty]}
    op:
      inputs: {x: [n], ends: [segments]}
      outputs: {out: [segments]}
      reference: refs.py:segment_sums
    dtype: {ends: i32}
    inputs: {ends: {generate: refs.py:cuts}}
    args: [x, ends, out]
    requires: n <= 40 and segments <= 9
    cases: [{n: 32, segments: 4}]
  valid_${ENTRY}:
    matrix: {ENTRY: [argsort, argsort_last_tie_first, argsort_by_rank]}
    op: {inputs: {x: [rows, cols]}, outputs: {order: [rows, cols]}}
    dtype: {order: i32}
    outputs: {order: {valid: refs.py:sorts}}
    args: [x, order]
    requires: rows <= 4 and cols <= 40
    cases: [{rows: 4, cols: 32}]
    claims: {}
  packed_${ENTRY}:
    matrix: {ENTRY: [nibbles, nibbles_swapped]}
    op: &levels {inputs: {x: {shape: [n], range: [0, 1]}}, outputs: {q: [n]}, reference: refs.py:levels}
    dtype: {q: u8}
    outputs: {q: {encode: refs.py:pack, decode: refs.py:unpack}}
    args: [x, q]
    requires: n % 2 == 0 and n <= 300
    cases: [{n: 256}]
    claims: {}
  ${ENTRY}_within_${TOL}:
    matrix:
      - {ENTRY: levels_truncated, TOL: 0}
      - {ENTRY: levels_truncated, TOL: 1}
      - {ENTRY: levels_of_14, TOL: 1}
    op: *levels
    dtype: {q: u8}
    args: [x, q]
    requires: n <= 300
    cases: [{n: 256}]
    claims: {max_absolute: {q: "${TOL}"}}
  words_${ENTRY}:
    matrix: {ENTRY: [capped, capped_always_summing, capped_at_zero_for_none]}
    op: {inputs: {x: [rows, cols]}, outputs: {out: [rows]}, reference: refs.py:capped}
    params: {mode: [{value: sum}, {value: mean}], cap: [0.5, null]}
    args: [x, out, mode, cap]
    requires: rows <= 4 and cols <= 40
    cases: [{rows: 4, cols: 32}]
  floors_${ENTRY}:
    matrix: {ENTRY: [moments, moments_1_percent_off]}
    op: {inputs: {x: [rows, cols]}, outputs: {big: [rows], small: [rows]}, reference: refs.py:moments}
    args: [x, big, small]
    requires: rows <= 4 and cols <= 40
    cases: [{rows: 4, cols: 32}]
    relative_floor: {small: 1e-6}
    claims: {max_relative: 1e-5}
  let_in_a_shape:
    entry: doubled_but_for_77
    op: {inputs: {x: [wide]}, outputs: {out: [wide]}, reference: refs.py:doubled}
    let: {wide: 2 * n}
    inputs: {x: {edges: [77]}}
    args: [x, out]
    requires: n <= 40
    cases: [{n: 32}]
