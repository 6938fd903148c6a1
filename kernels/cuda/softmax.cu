// Softmax of each row. Launch one block of 256 threads for each row.
#include "block.cuh"

struct Normaliser {
  float peak;   // the row's maximum, which keeps every exponential at or below 1
  float total;  // the sum of exp(x - peak)
};

__device__ inline Normaliser normaliser(const float* row, unsigned cols) {
  const float peak = reduce<Max>(cols, [=](unsigned i) { return row[i]; });
  return {peak, reduce<Sum>(cols, [=](unsigned i) { return expf(row[i] - peak); })};
}

extern "C" __global__ void __launch_bounds__(256)
softmax_f32(const float* x, float* out, unsigned cols) {
  x = own_row(x, cols);
  out = own_row(out, cols);
  const auto [peak, total] = normaliser(x, cols);
  for (unsigned i = threadIdx.x; i < cols; i += BLOCK) out[i] = expf(x[i] - peak) / total;
}

extern "C" __global__ void __launch_bounds__(256)
log_softmax_f32(const float* x, float* out, unsigned cols) {
  x = own_row(x, cols);
  out = own_row(out, cols);
  const auto [peak, total] = normaliser(x, cols);
  const float log_total = logf(total);
  // The peak goes first: added to a large one, the logarithm would be rounded away.
  for (unsigned i = threadIdx.x; i < cols; i += BLOCK) out[i] = (x[i] - peak) - log_total;
}
