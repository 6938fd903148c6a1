# Where PyTorch 2.11 on CUDA does not keep version 2's promises. `faults.py` shows each in plain torch.

# Overflow on the way to a finite result.
hardswish: {inputs: {x: {domain: [-1.0e+37, 1.0e+37]}}}
gelu_tanh: {inputs: {x: {domain: [-1.0e+19, 1.0e+19]}}}

# Sums that are kept in bf16, and a result that is saved in it.
cumsum_bf16: {requires: cols <= 128}
gather_bf16: {requires: picks <= 64}
scatter_add_bf16: {requires: picks <= 64}
logsumexp_bf16: {requires: cols <= 64, inputs: {x: {range: [-1, 1], domain: [-4, 4]}}}

# Gradients that cancel where the mean is large.
group_norm: {inputs: {x: {domain: [-1000, 1000]}}}
attention_f32: {inputs: {q: {domain: [-8, 8]}, k: {domain: [-8, 8]}}}

# The fused kernels take any pointer for an aligned one, and count in 32 bits.
attention:
  layouts: [dense, padded, strided, permuted, broadcast]
  requires: heads * (q_len + kv_len) * (dim + 7) < 2147483648

# With padding, its gradient is wrong for channels-last tensors. And it counts in 32 bits.
avg_pool2d:
  layouts: [dense, offset, padded, strided, broadcast]
  requires: batch * channels * (height + 1) * (width + 1) < 2147483648

# Convolutions read outside tensors that are past 2³¹ elements.
conv2d:
  requires: >-
    groups * c_out * c_in * kernel_h * kernel_w < 2147483648
    and batch * groups * (c_in + c_out) * (height + 2) * (width + 2) < 2147483648
causal_conv1d:
  requires: channels * width < 2147483648 and batch * channels * (seq + width) < 2147483648
