// Normalisation of each row. Launch one block of 256 threads for each row.
#include "block.cuh"

__device__ inline float square(float v) { return v * v; }

extern "C" __global__ void __launch_bounds__(256)
rms_norm_f32(const float* x, const float* weight, float* out, unsigned cols, float eps) {
  x = own_row(x, cols);
  out = own_row(out, cols);
  const float squares = reduce<Sum>(cols, [=](unsigned i) { return square(x[i]); });
  const float scale = rsqrtf(squares / cols + eps);
  for (unsigned i = threadIdx.x; i < cols; i += BLOCK) out[i] = x[i] * scale * weight[i];
}

extern "C" __global__ void __launch_bounds__(256)
layer_norm_f32(const float* x, const float* weight, const float* bias, float* out, unsigned cols,
               float eps) {
  x = own_row(x, cols);
  out = own_row(out, cols);
  // Measured from the row's first element, a small spread survives a large mean.
  const float origin = x[0];
  const float mean = reduce<Sum>(cols, [=](unsigned i) { return x[i] - origin; }) / cols;
  const auto centred = [=](unsigned i) { return x[i] - origin - mean; };
  const float squares = reduce<Sum>(cols, [=](unsigned i) { return square(centred(i)); });
  const float scale = rsqrtf(squares / cols + eps);
  for (unsigned i = threadIdx.x; i < cols; i += BLOCK) {
    out[i] = centred(i) * scale * weight[i] + bias[i];
  }
}

// The sum takes the residual's place, as a transformer's block wants it.
extern "C" __global__ void __launch_bounds__(256)
add_rms_norm_f32(const float* x, float* residual, const float* weight, float* out, unsigned cols,
                 float eps) {
  x = own_row(x, cols);
  residual = own_row(residual, cols);
  out = own_row(out, cols);
  const float squares = reduce<Sum>(cols, [=](unsigned i) { return square(residual[i] += x[i]); });
  const float scale = rsqrtf(squares / cols + eps);
  for (unsigned i = threadIdx.x; i < cols; i += BLOCK) out[i] = residual[i] * scale * weight[i];
}
