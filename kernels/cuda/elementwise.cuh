// Elementwise kernels give four neighbouring elements to a thread, so that every tensor moves in
// whole vectors. Launch ceil(n / 1024) blocks of 256 threads.
#pragma once

template <typename T>
struct alignas(4 * sizeof(T)) Quad {
  T at[4];
};

template <typename T>
__device__ bool aligned(const T* tensor) {
  return reinterpret_cast<size_t>(tensor) % sizeof(Quad<T>) == 0;
}

template <typename T, typename Op, typename... Quads>
__device__ Quad<T> map_quad(Op op, Quads... in) {
  return {op(in.at[0]...), op(in.at[1]...), op(in.at[2]...), op(in.at[3]...)};
}

// out[i] = op(in[i]...) for every i below n.
template <typename T, typename Op, typename... In>
__device__ void map(Op op, unsigned n, T* out, const In*... in) {
  const size_t quad = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const size_t end = 4 * quad + 4;
  if (end <= n && aligned(out) && (aligned(in) && ...)) {
    reinterpret_cast<Quad<T>*>(out)[quad] =
        map_quad<T>(op, reinterpret_cast<const Quad<In>*>(in)[quad]...);
    return;
  }
  // The tail of a tensor, or a view that starts inside a vector.
#pragma unroll 1
  for (size_t i = 4 * quad; i < end && i < n; ++i) out[i] = op(in[i]...);
}
