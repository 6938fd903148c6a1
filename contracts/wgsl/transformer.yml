# The rest of a transformer's decode and prefill step.
version: 2
defaults: {backend: wgpu}
kernels:
  matmul_f32:
    op: matmul
    source: kernels/wgsl/matmul.wgsl
    args: [a, b, out, [u32(m), u32(n), u32(k)]]
    grid: [ceil(n / 128), ceil(m / 64)]
    claims: {max_absolute: 1e-3, max_relative: 1e-3, bit_stable: true}
  rms_norm_f32:
    op: rms_norm
    source: kernels/wgsl/rms_norm.wgsl
    preprocess: c
    args: [x, weight, out, [u32(cols), f32(eps)]]
    grid: [rows]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  layer_norm_f32:
    op: layer_norm
    source: kernels/wgsl/layer_norm.wgsl
    preprocess: c
    args: [x, weight, bias, out, [u32(cols), f32(eps)]]
    grid: [rows]
    claims: {max_absolute: 1e-4, max_relative: 1e-4, bit_stable: true}
  log_softmax_f32:
    op: log_softmax
    source: kernels/wgsl/log_softmax.wgsl
    preprocess: c
    args: [x, out, [u32(cols)]]
    grid: [rows]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
  rope_f32:
    op: rope
    source: kernels/wgsl/rope.wgsl
    args: [x, cos_table, sin_table, out, [u32(outer), u32(seq), u32(dim), u32(interleaved)]]
    grid: [ceil(outer * seq * dim / 512)]
    claims:
      max_absolute: 1e-5
      max_relative: 1e-5
      bit_stable: true
      parity: {with: rope_cpu, absolute_below: 1e-5}
  attention_f32:
    op: attention
    source: kernels/wgsl/attention.wgsl
    args: [q, k, v, out, [u32(q_len), u32(kv_len), u32(dim), f32(scale), u32(causal)]]
    grid: [ceil(dim / 64), q_len, heads]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
