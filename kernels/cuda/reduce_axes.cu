// Reductions over any axes of x[d0, d1, d2, d3]. Bit i of `axes` reduces d_i, and `reduced` is the
// product of those sizes. Launch one block of 256 threads for each element of `out`.
#include "block.cuh"

// Several axes together run to millions of terms, over which a running sum in f32 drifts.
struct WideSum {
  static __device__ double identity() { return 0.0; }
  static __device__ double combine(double a, double b) { return a + b; }
};

struct Shape {
  unsigned size[4];

  // Where in x the index-th element lies, counting along the chosen axes alone.
  __device__ size_t offset(unsigned index, unsigned chosen) const {
    size_t offset = 0, stride = 1;
#pragma unroll
    for (int axis = 3; axis >= 0; --axis) {
      if (chosen >> axis & 1) {
        offset += index % size[axis] * stride;
        index /= size[axis];
      }
      stride *= size[axis];
    }
    return offset;
  }
};

template <typename Op>
__device__ float reduce_axes(const float* x, Shape shape, unsigned axes, unsigned reduced) {
  const float* first = x + shape.offset(blockIdx.x, ~axes);
  return reduce<Op>(reduced, [=](unsigned i) { return first[shape.offset(i, axes)]; });
}

extern "C" __global__ void __launch_bounds__(256)
sum_axes_f32(const float* x, float* out, unsigned d0, unsigned d1, unsigned d2, unsigned d3,
             unsigned axes, unsigned reduced) {
  const float total = reduce_axes<WideSum>(x, {d0, d1, d2, d3}, axes, reduced);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

extern "C" __global__ void __launch_bounds__(256)
mean_axes_f32(const float* x, float* out, unsigned d0, unsigned d1, unsigned d2, unsigned d3,
              unsigned axes, unsigned reduced) {
  const float total = reduce_axes<WideSum>(x, {d0, d1, d2, d3}, axes, reduced);
  if (threadIdx.x == 0) out[blockIdx.x] = total / reduced;
}

extern "C" __global__ void __launch_bounds__(256)
max_axes_f32(const float* x, float* out, unsigned d0, unsigned d1, unsigned d2, unsigned d3,
             unsigned axes, unsigned reduced) {
  const float largest = reduce_axes<Max>(x, {d0, d1, d2, d3}, axes, reduced);
  if (threadIdx.x == 0) out[blockIdx.x] = largest;
}

extern "C" __global__ void __launch_bounds__(256)
min_axes_f32(const float* x, float* out, unsigned d0, unsigned d1, unsigned d2, unsigned d3,
             unsigned axes, unsigned reduced) {
  const float smallest = reduce_axes<Min>(x, {d0, d1, d2, d3}, axes, reduced);
  if (threadIdx.x == 0) out[blockIdx.x] = smallest;
}
