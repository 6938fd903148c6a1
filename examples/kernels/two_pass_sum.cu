// A sum in two launches of one template: many blocks leave a partial sum each, and one block for
// each row adds those up. There are no atomics, so the result is the same on every run.

template <typename T, unsigned BlockSize>
__global__ void sum_pass(const T* __restrict__ input, T* __restrict__ output, int length) {
  extern __shared__ unsigned char raw[];
  T* sums = reinterpret_cast<T*>(raw);
  const T* row = input + size_t{blockIdx.y} * length;

  T own = 0;
  for (int i = blockIdx.x * BlockSize + threadIdx.x; i < length; i += gridDim.x * BlockSize) {
    own += row[i];
  }
  sums[threadIdx.x] = own;
  for (unsigned active = BlockSize / 2; active > 0; active /= 2) {
    __syncthreads();
    if (threadIdx.x < active) sums[threadIdx.x] += sums[threadIdx.x + active];
  }
  if (threadIdx.x == 0) output[blockIdx.y * gridDim.x + blockIdx.x] = sums[0];
}
