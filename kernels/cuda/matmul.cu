// out[m, n] = a[m, k] b[k, n]. A block of 256 threads computes a tile of 64 x 64, and each thread
// 4 x 4 of it in registers. Launch a grid of ceil(n / 64) x ceil(m / 64).
#include "matrix.cuh"

constexpr unsigned TILE = 64;
constexpr unsigned DEPTH = 16;  // how much of k is in shared memory at a time
constexpr unsigned SIDE = 16;   // the threads form a square
constexpr unsigned OWN = TILE / SIDE;

extern "C" __global__ void __launch_bounds__(256)
matmul_f32(const float* a, const float* b, float* out, unsigned m, unsigned n, unsigned k) {
  __shared__ float a_tile[TILE][DEPTH];
  __shared__ float b_tile[DEPTH][TILE];
  const unsigned top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  // A thread's rows and columns lie SIDE apart, so neighbouring threads touch neighbouring words.
  const unsigned row = threadIdx.x / SIDE, col = threadIdx.x % SIDE;

  float sum[OWN][OWN] = {};
  for (unsigned start = 0; start < k; start += DEPTH) {
    for (unsigned i = threadIdx.x; i < TILE * DEPTH; i += SIDE * SIDE) {
      a_tile[i / DEPTH][i % DEPTH] = load_or_zero(a, m, k, top + i / DEPTH, start + i % DEPTH);
      b_tile[i / TILE][i % TILE] = load_or_zero(b, k, n, start + i / TILE, left + i % TILE);
    }
    __syncthreads();
    for (unsigned d = 0; d < DEPTH; ++d) {
      for (unsigned i = 0; i < OWN; ++i) {
        for (unsigned j = 0; j < OWN; ++j) {
          sum[i][j] += a_tile[row + i * SIDE][d] * b_tile[d][col + j * SIDE];
        }
      }
    }
    __syncthreads();
  }

  for (unsigned i = 0; i < OWN; ++i) {
    for (unsigned j = 0; j < OWN; ++j) {
      store_inside(out, m, n, top + row + i * SIDE, left + col + j * SIDE, sum[i][j]);
    }
  }
}
