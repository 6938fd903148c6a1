version: 1
defaults:
  backend: cuda
  source: kernels/faults.cu
  op: neg
  args: [x, out, u32(n)]
  grid: [ceil(n / 256)]
  block: [256]
  claims: {max_absolute: 0}
kernels:
  wrong_on_one_input:
    op: exp
    entry: wrong_on_one_input
    inputs: {x: {range: all}}
    claims: {max_ulp: 2}
  writes_past_the_end:
    entry: writes_past_the_end
  atomic_sum:
    op: sum
    entry: atomic_sum
    args: [x, out, u32(cols)]
    grid: [ceil(cols / 256), rows]
    zeroed: [out]
    cases: [{rows: 4, cols: 65536}]
    claims: {max_absolute: 2e-2, bit_stable: true}
  fast_math_exp:
    op: exp
    source: kernels/cuda/unary.cu
    entry: exp_f32
    grid: [ceil(n / 1024)]
    flags: [--use_fast_math]
    claims: {max_ulp: 2}
  open_guard:
    source: kernels/cuda/unary.cu
    entry: neg_f32
    grid: [ceil(n / 1024)]
    claims:
      max_absolute: 0
      guard:
        check: kernels/open_guard.py:check
        enabled: 89 <= cc < 100
        warmup: kernels/open_guard.py:warmup

  # These run in a command of their own, in this order.
  fatal_1_illegal_address:
    entry: illegal_address
  fatal_2_endless_loop:
    entry: endless_loop
  fatal_3_survivor:
    source: kernels/cuda/unary.cu
    entry: neg_f32
    grid: [ceil(n / 1024)]
