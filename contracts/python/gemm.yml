# The gate for half precision: FP16 must stay close to FP32, and be worth having.
version: 2
defaults:
  backend: python
  arrays: torch
  op: matmul
  source: kernels/python/gemm.py
  entry: gemm
  args: [a, b, out]
  # With inputs in ±1, rounding the output to f16 alone costs more than 1e-2.
  inputs: {a: {range: [-0.25, 0.25]}, b: {range: [-0.25, 0.25]}}
  cases:
    - {m: 16, n: 1024, k: 1024}
    - {m: 512, n: 512, k: 512}
    - {m: 1024, n: 1024, k: 1024}
    - {m: 512, n: 512, k: 4096}
kernels:
  gemm_f32_cublas:
    claims: {max_absolute: 1e-4, max_relative: 1e-4, bit_stable: true}
  gemm_f16_cublas:
    dtype: f16
    claims:
      max_absolute: 4e-3  # half a unit in the last place of an f16 below 16
      max_relative: 1e-3
      bit_stable: true
      parity: {with: gemm_f32_cublas, absolute_below: 1e-2}
      speedup: {over: gemm_f32_cublas, at_least: 1.5, sizes: m >= 512 and n >= 512}
