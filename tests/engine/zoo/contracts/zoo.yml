version: 1
defaults:
  source: kernels.py
  op: neg
  args: [x, out]
  requires: n <= 4096
  claims: {max_absolute: 1e-5, bit_stable: true}
kernels:
  ${NAME}:
    entry: ${NAME}
    matrix:
      NAME: [neg, all_nan, one_wrong_element, rarely_unstable, writes_past_the_end,
             writes_before_the_start, accumulates, changes_its_input, tampers_with_numpy, slow,
             raises, crashes, needs_a_package, sees_no_token]
  noisy: {entry: noisy, claims: {max_relative: 0.05}, relative_floor: 1e-30}
  zeroed: {entry: accumulates, zeroed: [out]}
  in_place: {entry: in_place, args: [x], inplace: {out: x}}
  waived: {entry: changes_its_input, waive: {memory: callers expect it, stress: no longer needed}}
  flushes_unasked: {entry: flushes, claims: {max_ulp: 0}}
  flushes_as_agreed: {entry: flushes, claims: {max_ulp: 0}, flush_subnormals: true}
  wrong_on_one_half: {entry: wrong_on_one_half, dtype: f16}
  empty_claim: {entry: neg, claims: {max_absolute: 8}}
  never_finite: {entry: all_nan, op: log, inputs: {x: {range: [-2, -1], domain: [-2, -1]}}}
  lenient_claim: {entry: neg, claims: {max_relative: 0.02}}
  quick_gelu:
    entry: quick_gelu
    op: {formula: x * sigmoid(1.702 * x)}
    inputs: {x: {range: [-6, 6]}}
  naive_rem: {entry: naive_rem, op: rem, args: [a, b, out]}
  wide_${ENTRY}:
    matrix: {ENTRY: [add, add_through_a_double]}
    entry: ${ENTRY}
    op: add
    args: [a, b, out]
    dtype: i64
    inputs: {a: {range: [0x1p60, 0x1p61]}}
    claims: {}
  reference_${NAME}:
    matrix: {NAME: [raises, single_precision, wrong_shape, changes_its_input]}
    entry: neg
    op: {like: neg, reference: "references.py:${NAME}"}

  parity_within_${BITS}:
    matrix: {BITS: [0, 2]}
    entry: one_ulp_off
    claims: {parity: {with: neg, max_distance: "${BITS}"}}
  speedup_${NAME}:
    matrix: {NAME: [neg, slow]}
    entry: ${NAME}
    cases: [{n: 10}, {n: 2000}]
    claims: {max_absolute: 0, speedup: {over: slow, at_least: 3, sizes: n > 1000}}
  speedup_on_no_case:
    entry: neg
    claims: {max_absolute: 0, speedup: {over: slow, at_least: 3, sizes: n > 5000}}
  guard_${CHECK}_${WARMUP}:
    matrix: {CHECK: [gate, open_ended_gate], WARMUP: [warm_up, eager_warm_up]}
    entry: crashes
    devices: 89 <= cc < 100
    claims:
      max_absolute: 0
      guard:
        check: kernels.py:${CHECK}
        enabled: 89 <= cc < 100
        warmup: kernels.py:${WARMUP}
