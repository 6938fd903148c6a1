# Gated activations, a lookup, and a backward pass.
version: 2
defaults:
  backend: wgpu
  preprocess: c
  claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
kernels:
  swiglu_f32:
    op: swiglu
    source: kernels/wgsl/elementwise/swiglu.wgsl
    args: [a, b, out, [u32(n)]]
    grid: [ceil(n / 256)]
  hardswish_f32:
    op: hardswish
    source: kernels/wgsl/elementwise/hardswish.wgsl
    args: [x, out, [u32(n)]]
    grid: [ceil(n / 256)]
  embedding_f32:
    op: embedding
    source: kernels/wgsl/embedding.wgsl
    dtype: {indices: u32}
    let: {groups: ceil(tokens * dim / 256)}
    args: [weight, indices, out, [tokens, dim, offset(weight), "stride(weight, 0)"]]
    grid: ["min(groups, 4096)", ceil(groups / 4096)]
    claims: {max_absolute: 0, bit_stable: true}
  l2_norm_f32:
    op: l2_norm
    source: kernels/wgsl/l2_norm.wgsl
    args: [x, out, [u32(cols), f32(eps)]]
    grid: [rows]
  softmax_backward_f32:
    op: {backward: softmax}
    source: kernels/wgsl/softmax_backward.wgsl
    args: [out, d_out, d_x, u32(cols)]
    grid: [rows]
    claims: {max_absolute: 1e-6, max_normwise: 1e-5, bit_stable: true}
