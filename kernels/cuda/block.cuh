// Reductions over a warp and over a block of 256 threads. The order of operations is fixed, so
// equal inputs give equal bits.
#pragma once

#include <math_constants.h>

#include "extremes.cuh"

constexpr unsigned WARP = 32;
constexpr unsigned BLOCK = 256;
constexpr unsigned WARPS = BLOCK / WARP;
constexpr unsigned ALL_LANES = 0xffffffff;

struct Sum {
  static __device__ float identity() { return 0.0f; }
  static __device__ float combine(float a, float b) { return a + b; }
};

struct Max {
  static __device__ float identity() { return -CUDART_INF_F; }
  static __device__ float combine(float a, float b) { return larger(a, b); }
};

struct Min {
  static __device__ float identity() { return CUDART_INF_F; }
  static __device__ float combine(float a, float b) { return smaller(a, b); }
};

template <typename T>
__device__ T exchange(T value, unsigned distance) {
  return __shfl_xor_sync(ALL_LANES, value, distance);
}

// Every lane gets the result.
template <typename Op, typename T>
__device__ T warp_reduce(T value) {
  for (unsigned distance = WARP / 2; distance > 0; distance /= 2) {
    value = Op::combine(value, exchange(value, distance));
  }
  return value;
}

// Every thread must call it, and every thread gets the result.
template <typename Op, typename T>
__device__ T block_reduce(T value) {
  __shared__ T partial[WARPS];
  const unsigned lane = threadIdx.x % WARP;
  value = warp_reduce<Op>(value);
  if (lane == 0) partial[threadIdx.x / WARP] = value;
  __syncthreads();
  value = lane < WARPS ? partial[lane] : Op::identity();
  __syncthreads();  // The next call writes `partial` again.
  return warp_reduce<Op>(value);
}

// The reduction of term(0) ... term(count - 1), shared out over the block.
template <typename Op, typename Term>
__device__ auto reduce(unsigned count, Term term) {
  auto value = Op::identity();
  for (unsigned i = threadIdx.x; i < count; i += BLOCK) value = Op::combine(value, term(i));
  return block_reduce<Op>(value);
}

// This block's row of a matrix.
template <typename T>
__device__ T* own_row(T* matrix, unsigned cols) {
  return matrix + size_t{blockIdx.x} * cols;
}
