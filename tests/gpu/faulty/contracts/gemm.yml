version: 1
defaults:
  backend: python
  arrays: torch
  op: matmul
  source: kernels/faults.py
  args: [a, b, out]
  cases: [{m: 512, n: 512, k: 512}]
kernels:
  f32_gemm:
    source: kernels/python/gemm.py
    entry: gemm
    claims: {max_absolute: 1e-3}
  tf32_gemm:
    entry: tf32_gemm
    claims: {max_absolute: 1e-3}
  widening_gemm:
    entry: widening_gemm
    dtype: f16
    claims:
      max_relative: 1e-3
      speedup: {over: f32_gemm, at_least: 1.5, sizes: m >= 512 and n >= 512}
