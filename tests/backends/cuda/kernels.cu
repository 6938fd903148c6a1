// Kernels in the habits of other projects, for the tests of the back end.
#include <assert.h>
#include <cuda_fp16.h>
#include <stdint.h>

typedef float floatX;
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void __launch_bounds__(256)
scale(const floatX* __restrict__ x, floatX* out, uint32_t n, float by) {
  if (INDEX < n) out[INDEX] = x[INDEX] * by;
}

namespace lib {
static __global__ void count(float* out, const float* bias) { out[INDEX] = bias ? -1.0f : INDEX; }

template <typename T, unsigned BLOCK>
__global__ void __launch_bounds__(BLOCK) add(T* out, int n) {
  if (INDEX < n) out[INDEX] += BLOCK;
}
}  // namespace lib

namespace {
__global__ void hidden(float* out) { out[0] = 7; }
}  // namespace

__global__ void fill(float* out) { out[0] = 1; }
__global__ void fill(double* out) { out[0] = 2; }
__global__ void nothing() {}
__global__ void packed(const float4* a, const half2* b, uint8_t* c, void* d, int e[]) {}

enum class Mode : short { off, on };
struct Base { char tag; };
struct alignas(16) Meta : Base {
  double eps;
  float weights[2];
  half h;
  const float* x;
  bool on;
  int2 shape;
  Mode mode;
};

__global__ void unpack(char first, Meta meta, size_t last, double* out) {
  const double all[] = {double(first), double(meta.tag), meta.eps, meta.weights[1], double(meta.h),
                        meta.x[1], double(meta.on), double(meta.shape.y), double(meta.mode),
                        double(last)};
  for (int i = 0; i < 10; i++) out[i] = all[i];
}

#pragma pack(push, 2)
struct Tight { char c; int i; };
#pragma pack(pop)
struct Either { union { int i; float f; }; short s; };
struct Large { float values[1200]; };
__global__ void awkward(Tight tight, Either either) {}
__global__ void large(Large all, float* out) { out[0] = all.values[1199]; }

extern "C" __global__ void reverse(const float* x, float* out, int n) {
  extern __shared__ float staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = staged[n - 1 - i];
}

extern "C" __global__ void store(float* out, long long at) { out[at] = 0; }
extern "C" __global__ void traps(float* out, long long at) { __trap(); }
extern "C" __global__ void asserts(float* out, long long at) { assert(at == 0); }

extern "C" __global__ void wait(unsigned long long nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}

int main() { return 0; }
