version: 2
defaults:
  backend: cuda
  source: kernels/cuda/training.cu
  grid: [ceil(n / 256)]
  block: [256]
  claims: {max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}
kernels:
  swiglu_backward_f32_cuda:
    op: {backward: swiglu}
    entry: swiglu_backward_f32
    args: [a, b, d_out, d_a, d_b, n]
  adamw_f32_cuda:
    op: adamw
    entry: adamw_f32
    let: {size: lr / (1 - beta1 ** step), debias: 1 / (1 - beta2 ** step)}
    args: [param, grad, exp_avg, exp_avg_sq, n, [1 - lr * weight_decay, 1 - beta1, 1 - beta2, size, debias, eps]]
    inplace: {param_out: param, exp_avg_out: exp_avg, exp_avg_sq_out: exp_avg_sq}
  merge_attention_f32_cuda:
    op: merge_attention
    entry: merge_attention_f32
    args: [a, lse_a, b, lse_b, out, lse, tokens * heads, dim]
    grid: [ceil(tokens * heads * dim / 256)]
