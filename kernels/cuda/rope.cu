// Rotary position embedding from tables. A thread turns one pair, so launch
// ceil(outer * seq * dim / 512) blocks of 256 threads.

extern "C" __global__ void __launch_bounds__(256)
rope_f32(const float* x, const float* cos_table, const float* sin_table, float* out,
         unsigned outer, unsigned seq, unsigned dim, unsigned interleaved) {
  const unsigned pairs = dim / 2;
  const size_t thread = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const size_t row = thread / pairs;
  const unsigned pair = thread % pairs;
  if (row >= size_t{outer} * seq) return;

  const size_t angle = row % seq * pairs + pair;
  const float cosine = cos_table[angle], sine = sin_table[angle];
  const size_t first = row * dim + (interleaved ? 2 * pair : pair);
  const size_t second = first + (interleaved ? 1 : pairs);
  const float u = x[first], v = x[second];
  out[first] = u * cosine - v * sine;
  out[second] = u * sine + v * cosine;
}
