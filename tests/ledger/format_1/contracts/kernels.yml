version: 1
defaults: {backend: python, op: neg, source: kernels.py, args: [x, out], requires: n <= 64}
kernels:
  failing:
    entry: off_by_one
    claims: {max_absolute: {out: 0}, parity: {with: passing, absolute_below: 1e-2}}
    waive: {memory: callers expect it}
  passing:
    entry: neg
    inputs: {x: {range: [[-8, -1], [1, 8]], edges: [0], domain: [-1e4, 1e4]}}
    claims: {max_absolute: 0, max_relative: 1e-5, max_ulp: 1, bit_stable: true}
