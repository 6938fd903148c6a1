// Steps of training and decoding. Every block has 256 threads, and a thread takes one element.
#include "place.cuh"

// Both gradients of silu(a) * b.
extern "C" __global__ void __launch_bounds__(256)
swiglu_backward_f32(const float* a, const float* b, const float* d_out, float* d_a, float* d_b,
                    size_t n) {
  const size_t i = own_place();
  if (i >= n) return;
  // Each of the two halves is formed by itself, since 1 - open would cancel.
  const float open = 1.0f / (1.0f + expf(-a[i])), shut = 1.0f / (1.0f + expf(a[i]));
  d_a[i] = d_out[i] * b[i] * open * (1.0f + a[i] * shut);
  d_b[i] = d_out[i] * a[i] * open;
}

// In place. The host works out what is the same for every element, in double precision.
struct Step {
  float kept;                     // 1 - lr * weight_decay
  float first_rate, second_rate;  // 1 - beta
  float size;                     // lr / (1 - beta1^step)
  float second_debias;            // 1 / (1 - beta2^step)
  float eps;
};

extern "C" __global__ void __launch_bounds__(256)
adamw_f32(float* param, const float* grad, float* exp_avg, float* exp_avg_sq, size_t n, Step step) {
  const size_t i = own_place();
  if (i >= n) return;
  const float first = exp_avg[i] += step.first_rate * (grad[i] - exp_avg[i]);
  const float second = exp_avg_sq[i] += step.second_rate * (grad[i] * grad[i] - exp_avg_sq[i]);
  param[i] = param[i] * step.kept - step.size * first / (sqrtf(second * step.second_debias) + step.eps);
}

// Attention over two sets of keys, from its result over each.
extern "C" __global__ void __launch_bounds__(256)
merge_attention_f32(const float* a, const float* lse_a, const float* b, const float* lse_b,
                    float* out, float* lse, size_t rows, size_t dim) {
  const size_t i = own_place(), row = i / dim;
  if (row >= rows) return;
  const float top = fmaxf(lse_a[row], lse_b[row]);
  const float mass_a = expf(lse_a[row] - top), mass_b = expf(lse_b[row] - top);
  out[i] = (a[i] * mass_a + b[i] * mass_b) / (mass_a + mass_b);
  if (i % dim == 0) lse[row] = top + logf(mass_a + mass_b);
}
