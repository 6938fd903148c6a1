// Two-input ops in 16 bits, correctly rounded. Launch ceil(n / 1024) blocks of 256 threads.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "elementwise.cuh"

extern "C" __global__ void __launch_bounds__(256)
add_f16(const __half* a, const __half* b, __half* out, unsigned n) {
  map([](__half u, __half v) { return __hadd(u, v); }, n, out, a, b);
}

extern "C" __global__ void __launch_bounds__(256)
mul_bf16(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* out, unsigned n) {
  map([](__nv_bfloat16 u, __nv_bfloat16 v) { return __hmul(u, v); }, n, out, a, b);
}
