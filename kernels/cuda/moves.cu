// Moving data. Every block has 256 threads. But for the transpose, a thread writes one element.
#include "place.cuh"

constexpr unsigned TILE = 32;

// Through shared memory, so that both the reads and the writes are of neighbouring words. Launch
// one block for each tile of 32 x 32.
extern "C" __global__ void __launch_bounds__(256)
transpose_f32(const float* x, float* out, size_t rows, size_t cols, size_t pitch) {
  __shared__ float tile[TILE][TILE + 1];  // The extra column spreads one over all the banks.
  const size_t across = (cols + TILE - 1) / TILE;
  const size_t top = blockIdx.x / across * TILE, left = blockIdx.x % across * TILE;
  const unsigned lane = threadIdx.x % TILE, first = threadIdx.x / TILE, step = blockDim.x / TILE;
  for (unsigned i = first; i < TILE; i += step) {
    if (top + i < rows && left + lane < cols) tile[i][lane] = x[(top + i) * pitch + left + lane];
  }
  __syncthreads();
  for (unsigned i = first; i < TILE; i += step) {
    if (left + i < cols && top + lane < rows) out[(left + i) * rows + top + lane] = tile[lane][i];
  }
}

extern "C" __global__ void __launch_bounds__(256)
gather_f32(const float* x, const int* index, float* out, size_t rows, size_t picks,
           size_t row_stride, size_t col_stride) {
  const size_t place = own_place(), row = place / picks;
  if (row < rows) out[place] = x[row * row_stride + index[place] * col_stride];
}

// A token whose slot is negative is padding. `width` counts the elements of all its heads.
extern "C" __global__ void __launch_bounds__(256)
kv_write_f32(const float* key, const float* value, float* k_cache, float* v_cache,
             const int* slot_ids, size_t tokens, size_t width) {
  const size_t place = own_place(), token = place / width;
  if (token >= tokens || slot_ids[token] < 0) return;
  const size_t target = slot_ids[token] * width + place % width;
  k_cache[target] = key[place];
  v_cache[target] = value[place];
}

extern "C" __global__ void __launch_bounds__(256)
dequantize_i8(const signed char* q, const float* scales, float* out, size_t count, unsigned block) {
  if (const size_t place = own_place(); place < count) out[place] = q[place] * scales[place / block];
}
