version: 2
kernels:
  fp8_prefill_cuda:
    backend: cuda
    op: matmul
    dtype: {a: f8e4m3, b: f8e4m3, out: f32}
    source: kernels/cuda/fp8_prefill.cu
    entry: fp8_prefill
    args: [a, b, out, u32(m), u32(n), u32(k)]
    grid: [ceil(n / 64), ceil(m / 64)]
    block: [128]
    devices: 89 <= cc < 100
    cases:
      - {m: 21, n: 1024, k: 1024}
      - {m: 127, n: 1024, k: 4096}
      - {m: 512, n: 1024, k: 1024}
    claims:
      max_absolute: 1e-3
      max_relative: 1e-3
      bit_stable: true
      guard:
        check: kernels/cuda/fp8_guard.py:check
        enabled: 89 <= cc < 100
        warmup: kernels/cuda/fp8_guard.py:warmup
