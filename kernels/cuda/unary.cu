// One-input elementwise ops. Launch ceil(n / 1024) blocks of 256 threads.
#include "elementwise.cuh"
#include "extremes.cuh"

constexpr float SQRT_HALF = 0.70710678f;
constexpr float SQRT_8_OVER_PI = 1.59576912f;

// Where the exponential overflows the quotient is 0, which is right.
__device__ inline float sigmoid(float v) { return 1.0f / (1.0f + expf(-v)); }

extern "C" __global__ void __launch_bounds__(256)
neg_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return -v; }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
abs_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return fabsf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
relu_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return larger(v, 0.0f); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
sign_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return float((v > 0.0f) - (v < 0.0f)); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
step_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return float(v > 0.0f); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
sqr_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return v * v; }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
floor_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return floorf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
ceil_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return ceilf(v); }, n, out, x);
}

// roundf would send ties away from zero.
extern "C" __global__ void __launch_bounds__(256)
round_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return rintf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
sqrt_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return sqrtf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
rsqrt_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return rsqrtf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
log_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return logf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
recip_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return 1.0f / v; }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
exp_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return expf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
sin_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return sinf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
cos_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return cosf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
tanh_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return tanhf(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
erf_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return erff(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
sigmoid_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return sigmoid(v); }, n, out, x);
}

extern "C" __global__ void __launch_bounds__(256)
silu_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return v * sigmoid(v); }, n, out, x);
}

// 1 + erf(v) would cancel in the negative tail.
extern "C" __global__ void __launch_bounds__(256)
gelu_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return 0.5f * v * erfcf(-SQRT_HALF * v); }, n, out, x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
extern "C" __global__ void __launch_bounds__(256)
gelu_tanh_f32(const float* x, float* out, unsigned n) {
  map([](float v) { return v * sigmoid(SQRT_8_OVER_PI * (v + 0.044715f * v * v * v)); }, n, out, x);
}
