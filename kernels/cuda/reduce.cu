// Reductions of each row. Launch one block of 256 threads for each row.
#include "block.cuh"

template <typename Op>
__device__ float reduce_row(const float* x, unsigned cols) {
  const float* row = own_row(x, cols);
  return reduce<Op>(cols, [=](unsigned i) { return row[i]; });
}

extern "C" __global__ void __launch_bounds__(256)
sum_f32(const float* x, float* out, unsigned cols) {
  const float total = reduce_row<Sum>(x, cols);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

extern "C" __global__ void __launch_bounds__(256)
mean_f32(const float* x, float* out, unsigned cols) {
  const float total = reduce_row<Sum>(x, cols);
  if (threadIdx.x == 0) out[blockIdx.x] = total / cols;
}

extern "C" __global__ void __launch_bounds__(256)
max_f32(const float* x, float* out, unsigned cols) {
  const float largest = reduce_row<Max>(x, cols);
  if (threadIdx.x == 0) out[blockIdx.x] = largest;
}

extern "C" __global__ void __launch_bounds__(256)
min_f32(const float* x, float* out, unsigned cols) {
  const float smallest = reduce_row<Min>(x, cols);
  if (threadIdx.x == 0) out[blockIdx.x] = smallest;
}

struct Candidate {
  float value;
  unsigned index;
};

// Of equal values the first wins, so the identity loses even to minus infinity. NaN beats any number.
struct ArgMax {
  static __device__ Candidate identity() { return {Max::identity(), ~0u}; }
  static __device__ Candidate combine(Candidate a, Candidate b) {
    if (isnan(a.value) || isnan(b.value)) {
      return isnan(b.value) && (!isnan(a.value) || b.index < a.index) ? b : a;
    }
    return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
  }
};

__device__ inline Candidate exchange(Candidate own, unsigned distance) {
  return {exchange(own.value, distance), exchange(own.index, distance)};
}

extern "C" __global__ void __launch_bounds__(256)
argmax_f32(const float* x, int* out, unsigned cols) {
  const float* row = own_row(x, cols);
  const Candidate best = reduce<ArgMax>(cols, [=](unsigned i) { return Candidate{row[i], i}; });
  if (threadIdx.x == 0) out[blockIdx.x] = best.index;
}
