version: 2
defaults:
  op: sub
  source: sub.wgsl
  buffers: {ab: [a, b]}
  args: [ab, out, [n, offset(a), offset(b), offset(out)]]
  grid: [ceil(n / 64)]
  requires: n <= 70000
  cases: [{n: 1000}]
  claims: {max_ulp: 0.5}
kernels:
  shared: {}
  shared_${ENTRY}:
    matrix: {ENTRY: [wrong_offset, rounded_offset]}
    entry: ${ENTRY}
  shared_and_aligned: {entry: rounded_offset, requires: n <= 70000 and offset(a) % 4 == 0}
