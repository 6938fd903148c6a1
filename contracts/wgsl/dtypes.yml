# Other dtypes than f32.
version: 2
defaults: {backend: wgpu}
kernels:
  silu_f16:
    op: silu
    dtype: f16
    source: kernels/wgsl/elementwise/silu_f16.wgsl
    preprocess: c
    args: [x, out, [u32(n)]]
    grid: [ceil(n / 256)]
    # WGSL lets f16(x) round either way, which is 1 ULP, and x has a small error of its own.
    claims: {max_ulp: 1.01, bit_stable: true}
  mean_f16:
    op: mean
    dtype: f16
    source: kernels/wgsl/reduce/mean_f16.wgsl
    preprocess: c
    args: [x, out, [u32(rows), u32(cols)]]
    grid: [rows if cols >= 256 else ceil(rows / 256)]
    relative_floor: 1e-3
    claims: {max_absolute: 5e-4, max_relative: 1.1e-3, bit_stable: true}
  add_bf16:
    op: add
    dtype: bf16
    source: kernels/wgsl/elementwise/add_bf16.wgsl
    args: [a, b, out, [u32(n)]]
    grid: [ceil(n / 512)]
    claims: {max_ulp: 0.5, bit_stable: true}
  add_i32:
    op: add
    dtype: i32
    source: kernels/wgsl/elementwise/add_i32.wgsl
    args: [a, b, out, [u32(n)]]
    grid: [ceil(n / 256)]
    claims: {bit_stable: true}
