// Two-input elementwise ops. Launch ceil(n / 1024) blocks of 256 threads.
#include "elementwise.cuh"
#include "extremes.cuh"

// It has the divisor's sign. fmodf is exact, where u - v * floor(u / v) is wrong near multiples.
__device__ inline float floored_remainder(float u, float v) {
  const float rest = fmodf(u, v);
  if (rest == 0.0f) return copysignf(0.0f, v);
  return (rest < 0.0f) == (v < 0.0f) ? rest : rest + v;
}

extern "C" __global__ void __launch_bounds__(256)
add_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return u + v; }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
sub_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return u - v; }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
mul_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return u * v; }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
div_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return u / v; }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
rem_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return floored_remainder(u, v); }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
maximum_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return larger(u, v); }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
minimum_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return smaller(u, v); }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
pow_f32(const float* a, const float* b, float* out, unsigned n) {
  map([](float u, float v) { return powf(u, v); }, n, out, a, b);
}
