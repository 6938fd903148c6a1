// Attention with an online softmax: the keys pass by in tiles, and the scores are never stored
// whole. Launch a grid of q_len x heads blocks of 256 threads.
#include "block.cuh"

// One warp's dot product, with neighbouring lanes on neighbouring words.
__device__ inline float warp_dot(const float* u, const float* v, unsigned dim) {
  float sum = 0.0f;
  for (unsigned d = threadIdx.x % WARP; d < dim; d += WARP) sum += u[d] * v[d];
  return warp_reduce<Sum>(sum);
}

// Element d of one query's result. Every thread must call it, even with d past the end.
__device__ inline float attend(const float* query, const float* k, const float* v, unsigned keys,
                               unsigned dim, float scale, unsigned d) {
  __shared__ float tile[BLOCK];  // the scores of a tile of keys, then their weights
  float peak = Max::identity(), total = 0.0f, mixed = 0.0f;
  for (size_t start = 0; start < keys; start += BLOCK) {
    const unsigned count = min(BLOCK, unsigned(keys - start));
    for (unsigned j = threadIdx.x / WARP; j < count; j += WARPS) {
      const float score = scale * warp_dot(query, k + (start + j) * dim, dim);
      if (threadIdx.x % WARP == 0) tile[j] = score;
    }
    __syncthreads();

    const float score = threadIdx.x < count ? tile[threadIdx.x] : Max::identity();
    const float new_peak = fmaxf(peak, block_reduce<Max>(score));
    const float weight = expf(score - new_peak);
    const float fade = expf(peak - new_peak);  // brings the earlier tiles to the new peak
    peak = new_peak;
    tile[threadIdx.x] = weight;
    total = total * fade + block_reduce<Sum>(weight);  // Its barrier also publishes the weights.

    float part = 0.0f;
    if (d < dim) {
      for (unsigned j = 0; j < count; ++j) part += tile[j] * v[(start + j) * dim + d];
    }
    mixed = mixed * fade + part;
    __syncthreads();
  }
  return mixed / total;
}

extern "C" __global__ void __launch_bounds__(256)
attention_f32(const float* q, const float* k, const float* v, float* out, unsigned q_len,
              unsigned kv_len, unsigned dim, float scale, unsigned causal) {
  const size_t head = blockIdx.y;
  const size_t row = (head * q_len + blockIdx.x) * dim;
  const size_t cache = head * kv_len * dim;
  // The causal mask is aligned so that the last query sees every key.
  const unsigned keys = causal ? kv_len - q_len + blockIdx.x + 1 : kv_len;
  // A head wider than the block takes more than one pass over the keys.
  for (unsigned first = 0; first < dim; first += BLOCK) {
    const unsigned d = first + threadIdx.x;
    const float value = attend(q + row, k + cache, v + cache, keys, dim, scale, d);
    if (d < dim) out[row + d] = value;
  }
}
