// out[m, n] = a[m, k] b[k, n] on the tensor cores, from FP8 (e4m3) inputs to f32. A block of 128
// threads computes a tile of 64 x 64, and each warp 16 rows of it. Launch a grid of
// ceil(n / 64) x ceil(m / 64), and only where fp8_guard.py allows it.
#include <cuda_fp8.h>

#include "matrix.cuh"

constexpr unsigned BLOCK = 128;
constexpr unsigned TILE = 64;
constexpr unsigned MMA_M = 16, MMA_N = 8, MMA_K = 32;
constexpr unsigned PITCH = MMA_K + 16;  // puts the words that a warp reads in 32 different banks

using Line = __nv_fp8_e4m3[PITCH];

__device__ inline unsigned four_at(const Line& line, unsigned k) {
  return *reinterpret_cast<const unsigned*>(&line[k]);
}

// One 16 x 8 x 32 product. Both operands run along k. With group = lane / 4, a lane gives rows
// `group` and `group + 8` of a and column `group` of b, and gets two neighbours in each such row.
__device__ inline float4 mma(const Line* a_rows, const Line* b_cols, unsigned lane) {
  float4 product = {};
#if __CUDA_ARCH__ >= 890
  const unsigned group = lane / 4, low = lane % 4 * 4, high = low + MMA_K / 2;
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %10, %10, %10};"
      : "=f"(product.x), "=f"(product.y), "=f"(product.z), "=f"(product.w)
      : "r"(four_at(a_rows[group], low)), "r"(four_at(a_rows[group + 8], low)),
        "r"(four_at(a_rows[group], high)), "r"(four_at(a_rows[group + 8], high)),
        "r"(four_at(b_cols[group], low)), "r"(four_at(b_cols[group], high)), "f"(0.0f));
#else
  __trap();  // Older devices have no FP8 tensor cores.
#endif
  return product;
}

extern "C" __global__ void __launch_bounds__(128)
fp8_prefill(const __nv_fp8_e4m3* a, const __nv_fp8_e4m3* b, float* out, unsigned m, unsigned n,
            unsigned k) {
  __shared__ alignas(4) Line a_rows[TILE];
  __shared__ alignas(4) Line b_cols[TILE];
  const unsigned top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  const unsigned lane = threadIdx.x % 32, warp_top = threadIdx.x / 32 * MMA_M;

  float4 sum[TILE / MMA_N] = {};
  for (unsigned start = 0; start < k; start += MMA_K) {
    for (unsigned i = threadIdx.x; i < TILE * MMA_K; i += BLOCK) {
      a_rows[i / MMA_K][i % MMA_K] = load_or_zero(a, m, k, top + i / MMA_K, start + i % MMA_K);
      b_cols[i % TILE][i / TILE] = load_or_zero(b, k, n, start + i / TILE, left + i % TILE);
    }
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < TILE / MMA_N; ++j) {
      // A tensor core may keep fewer bits than f32 while it adds, so the long sum is made here.
      const float4 part = mma(a_rows + warp_top, b_cols + j * MMA_N, lane);
      sum[j] = {sum[j].x + part.x, sum[j].y + part.y, sum[j].z + part.z, sum[j].w + part.w};
    }
    __syncthreads();
  }

#pragma unroll
  for (unsigned j = 0; j < TILE / MMA_N; ++j) {
    const unsigned row = top + warp_top + lane / 4, col = left + j * MMA_N + lane % 4 * 2;
    store_inside(out, m, n, row, col, sum[j].x);
    store_inside(out, m, n, row, col + 1, sum[j].y);
    store_inside(out, m, n, row + 8, col, sum[j].z);
    store_inside(out, m, n, row + 8, col + 1, sum[j].w);
  }
}
