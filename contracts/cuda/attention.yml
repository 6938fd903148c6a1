version: 2
kernels:
  attention_f32_cuda:
    backend: cuda
    op: attention
    source: kernels/cuda/attention.cu
    entry: attention_f32
    args: [q, k, v, out, u32(q_len), u32(kv_len), u32(dim), f32(scale), u32(causal)]
    grid: [q_len, heads]
    block: [256]
    claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
