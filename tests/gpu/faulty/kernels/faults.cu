// Each kernel here has one fault, which its name gives.

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void wrong_on_one_input(const float* x, float* out, unsigned n) {
  const unsigned i = thread_index();
  if (i < n) out[i] = x[i] == 0x1.3c0ca6p-77f ? 1.00001f : expf(x[i]);
}

extern "C" __global__ void writes_past_the_end(const float* x, float* out, unsigned n) {
  const unsigned i = thread_index();
  if (i <= n) out[i] = i < n ? -x[i] : 0.0f;
}

extern "C" __global__ void illegal_address(const float* x, float* out, unsigned n) {
  const unsigned i = thread_index();
  if (i < n) out[i + (size_t{1} << 44)] = -x[i];
}

// It waits for a value that nothing writes. The read is volatile, so the loop is not compiled away.
extern "C" __global__ void endless_loop(const volatile float* x, float* out, unsigned n) {
  const unsigned i = thread_index();
  if (i >= n) return;
  while (x[i] != 12345.0f) {
  }
  out[i] = -x[i];
}

extern "C" __global__ void atomic_sum(const float* x, float* out, unsigned cols) {
  const unsigned i = thread_index();
  if (i < cols) atomicAdd(&out[blockIdx.y], x[size_t{blockIdx.y} * cols + i]);
}
