// Makes a sweep's inputs and judges its outputs, a block at a time, by the rules of errors.py.
//
// cuda_source.py defines INPUTS, OUTPUT, FORMULA and the constants in capitals. No header is
// included, since each would add to the time that a cold check takes.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__

// ---- Dtypes: `bits` gives the pattern that has an ordinal, and `value` what a pattern means.

template <typename B>
struct Float {
  using Bits = B;
  static constexpr bool is_float = true;
  static INLINE Bits bits(u32 ordinal) {
    return ordinal ^ (int(ordinal) >> 31 & Bits(~0u) >> 1);
  }
};

INLINE float half_to_float(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

struct F32 : Float<u32> {
  static INLINE double value(Bits bits) { return __uint_as_float(bits); }
};
struct BF16 : Float<u16> {
  static INLINE double value(Bits bits) { return __uint_as_float(u32(bits) << 16); }
};
struct F16 : Float<u16> {
  static INLINE double value(Bits bits) { return half_to_float(bits); }
};
struct F8E5M2 : Float<u8> {
  static INLINE double value(Bits bits) { return half_to_float(bits << 8); }
};
struct F8E4M3 : Float<u8> {
  static INLINE double value(Bits bits) {
    const u16 rest = bits & 0x7f;
    return 256 * half_to_float(rest == 0x7f ? 0x7fff : (bits & 0x80) << 8 | rest << 7);
  }
};

template <typename B, typename Number>
struct Integer {
  using Bits = B;
  static constexpr bool is_float = false;
  static INLINE Bits bits(u32 ordinal) { return ordinal; }
  static INLINE double value(Bits bits) { return Number(bits); }
};

using I8 = Integer<u8, signed char>;
using I16 = Integer<u16, short>;
using I32 = Integer<u32, int>;
using U8 = Integer<u8, u8>;
using U16 = Integer<u16, u16>;
using U32 = Integer<u32, u32>;
using BOOL = U8;

template <typename T>
struct alignas(4 * sizeof(T)) Quad {
  T at[4];
};

// ---- The order of the inputs, as in space.py.

// From the offset `first` on, an input's ordinal is its offset plus `shift`.
template <u32 first, u32 shift>
struct Span {
  static INLINE void apply(u32 offset, u32& ordinal) {
    if (first == 0 || offset >= first) ordinal = offset + shift;
  }
};

template <typename Type, int min_exponent, u64 stride, u64 count, typename... Spans>
struct Input {
  using Bits = typename Type::Bits;

  static INLINE Bits bits(u32 place) {
    u32 offset = 0, ordinal = 0;
    if constexpr (count > 1) offset = place / u32(stride);
    if constexpr (stride * count < TOTAL) offset %= u32(count);
    (Spans::apply(offset, ordinal), ...);
    return Type::bits(ordinal);
  }

  static INLINE double value(u32 place) { return Type::value(bits(place)); }

  static INLINE bool subnormal(double x) {
    return Type::is_float && x != 0 && fabs(x) < __hiloint2double((1023 + min_exponent) << 20, 0);
  }

  // Past the block's `real` places, the last of them is repeated.
  static INLINE void fill(void* tensor, u32 start, u32 index, u32 real) {
    Quad<Bits> quad;
    for (u32 k = 0; k < 4; ++k) quad.at[k] = bits(start + min(index + k, real - 1));
    static_cast<Quad<Bits>*>(tensor)[index / 4] = quad;
  }
};

struct Arguments {
  void* inputs[INPUT_COUNT];
  void* output;
  double params[PARAM_COUNT];
  u32 length;  // of a block
  u32 blocks;
  u32 first;  // block
  u32 step;   // from one block to the next, modulo `blocks`
};

template <typename... Each>
struct Inputs {
  static INLINE void fill(const Arguments& a, u32 start, u32 index, u32 real) {
    int i = 0;
    (Each::fill(a.inputs[i++], start, index, real), ...);
  }

  // Gives a bit for each input that is subnormal.
  static INLINE u32 values(u32 place, double* x) {
    u32 i = 0, tiny = 0;
    ((x[i] = Each::value(place), tiny |= Each::subnormal(x[i]) << i, ++i), ...);
    return tiny;
  }
};

using Swept = Inputs<INPUTS>;
using Out = OUTPUT;

// ---- The reference. These are the primitives that C lacks, or defines otherwise than NumPy.

INLINE double maximum(double a, double b) { return a > b || a != a ? a : b; }
INLINE double minimum(double a, double b) { return a < b || a != a ? a : b; }
INLINE double power(double a, double b) { return b == 2 ? a * a : pow(a, b); }

INLINE double modulo(double a, double b) {
  const double rest = fmod(a, b);
  return rest == 0 ? copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE double formula(const double* x, const double* params) { FORMULA }

// ---- Errors.

INLINE double infinity() { return __hiloint2double(0x7ff00000, 0); }

INLINE double absolute_error(double got, double expected) {
  if constexpr (!Out::is_float) {
    const double wanted = IS_BOOL ? trunc(expected) != 0 : trunc(expected);
    return LOWEST <= wanted && wanted <= LARGEST && got != wanted ? infinity() : 0;
  } else {
    double error = fabs(got - expected);
    if (FLUSH && got == 0) error = maximum(error - LARGEST_SUBNORMAL, 0);
    if (error < infinity()) return error;
    if (got != got) {
      const bool agree = expected != expected || (!HAS_INFINITY && fabs(expected) >= OVERFLOWS);
      return agree ? 0 : infinity();
    }
    const double toward = got == infinity() ? expected : got == -infinity() ? -expected : 0;
    if (toward >= OVERFLOWS) return 0;
    return toward >= LAST_BINADE ? LAST_BINADE - (toward - LAST_BINADE) : infinity();
  }
}

enum Metric { ABSOLUTE, RELATIVE, ULP, METRICS };

INLINE constexpr bool claimed(int metric) { return CLAIMED >> metric & 1; }

// What an absolute error is divided by. It is finite even where the reference is not.
INLINE double unit(int metric, double expected) {
  if (metric == ABSOLUTE || !Out::is_float) return 1;
  if (metric == RELATIVE) {
    const int high = min(__double2hiint(expected) & 0x7fffffff, 0x7fefffff);
    const double size = __hiloint2double(high, __double2loint(expected));
    return size > FLOOR ? size : FLOOR;
  }
  const int exponent = max(__double2hiint(expected) & 0x7ff00000, (1023 + MIN_EXPONENT) << 20);
  return __hiloint2double(exponent - (FRACTION_BITS << 20), 0);
}

// Whether an output is plainly below every bar. Nearly all are, and this is all that they cost.
INLINE bool harmless(double got, double expected, const double* bar) {
  const double error = fabs(got - expected);
  bool below = Out::is_float & (claimed(ABSOLUTE) ? error <= bar[ABSOLUTE] : error < infinity());
  if (claimed(RELATIVE)) {
    below &= (error <= __dmul_rd(bar[RELATIVE], fabs(expected))) |
             (error <= __dmul_rd(bar[RELATIVE], FLOOR));
  }
  if (claimed(ULP)) below &= error <= __dmul_rd(bar[ULP], unit(ULP, expected));
  return below;
}

// Of the answers with and without each subnormal input flushed, the one that `got` is closest to.
INLINE double reference(u32 place, double got, const double* params) {
  double x[INPUT_COUNT];
  const u32 subnormal = Swept::values(place, x), tiny = FLUSH ? subnormal : 0;
  double expected = formula(x, params);
#pragma unroll 1
  for (u32 group = 1; group <= tiny; ++group) {
    if (group & ~tiny) continue;
    double flushed[INPUT_COUNT];
    for (int i = 0; i < INPUT_COUNT; ++i) flushed[i] = group >> i & 1 ? x[i] * 0 : x[i];
    const double other = formula(flushed, params);
    if (absolute_error(got, other) < absolute_error(got, expected)) expected = other;
  }
  return expected;
}

// ---- Nominating.

struct alignas(16) Candidate {
  double figure;
  u32 place;
  u32 got;

  // The order is total, so the winner does not depend on who ran first.
  INLINE bool beats(const Candidate& other) const {
    return figure > other.figure || (figure == other.figure && place < other.place);
  }
};

// Each warp keeps its own, so nothing is contended.
struct Sheet {
  u64 judged;
  u32 block;  // that the tensors hold
  Candidate worst[METRICS];
};

constexpr u32 WARP = 32, EVERY_LANE = ~0u;

// A warp enters one candidate from each lane, and raises the bar that later ones must reach.
__device__ __noinline__ void nominate(double error, double unit, u32 place, u32 got,
                                      Candidate* worst, double* bar) {
  Candidate best{error < infinity() ? error / unit : error, place, got};
  if (!__any_sync(EVERY_LANE, best.figure > 0 && best.beats(*worst))) return;
  for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
    const Candidate other{__shfl_xor_sync(EVERY_LANE, best.figure, distance),
                        __shfl_xor_sync(EVERY_LANE, best.place, distance),
                        __shfl_xor_sync(EVERY_LANE, best.got, distance)};
    if (other.beats(best)) best = other;
  }
  if (threadIdx.x % WARP == 0) {
    *worst = best;
    // The bar stays finite and a little low, so that rounding never hides a tie.
    const double low = __dmul_rd(fmin(best.figure, 1e300), 1 - 0x1p-40);
    if (low > *bar) atomicMax(reinterpret_cast<u64*>(bar), __double_as_longlong(low));
  }
  __syncwarp();
}

// How many of a block's elements are places of the sweep.
INLINE u32 real_length(const Arguments& a, u32 block) {
  return min(a.length - 1, u32(TOTAL - 1) - block * a.length) + 1;
}

// The last quad may reach into the guard band.
INLINE void prepare(const Arguments& a, u32 block, u32 index) {
  if constexpr (!INPLACE) {
    constexpr auto poison = Out::Bits(POISON * 0x01010101u);
    static_cast<Quad<Out::Bits>*>(a.output)[index / 4] = {poison, poison, poison, poison};
  }
  Swept::fill(a, block * a.length, index, real_length(a, block));
}

// Prepares the first block.
extern "C" __global__ void __launch_bounds__(THREADS) begin(Arguments a, Sheet* sheets, double*) {
  const u32 thread = blockIdx.x * THREADS + threadIdx.x;
  if (thread % WARP == 0) sheets[thread / WARP] = {0, a.first};
  for (u32 index = 4 * thread; index < a.length; index += 4 * THREADS * gridDim.x) {
    prepare(a, a.first, index);
  }
}

// Judges the block that the kernel has just run on, and prepares the next in the same pass.
// Inputs are worked out again from their places, so the kernel can't have touched them.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
advance(Arguments a, Sheet* sheets, double* bars) {
  const u32 thread = blockIdx.x * THREADS + threadIdx.x, lane = thread % WARP;
  const u32 stride = 4 * THREADS * gridDim.x;
  const auto outputs = static_cast<const Quad<Out::Bits>*>(a.output);
  Quad<Out::Bits> coming{};
  if (4 * thread < a.length) coming = outputs[thread];

  Sheet& sheet = sheets[thread / WARP];
  const u32 block = sheet.block, start = block * a.length, real = real_length(a, block);
  const u32 next = block >= a.blocks - a.step ? block - (a.blocks - a.step) : block + a.step;
  double bar[METRICS];
  for (int m = 0; m < METRICS; ++m) bar[m] = bars[m];

  u32 judged = 0;
  // A warp stays together, since it nominates together.
  for (u32 index = 4 * thread; index - 4 * lane < a.length; index += stride) {
    const auto quad = coming;
    if (index + stride < a.length) coming = outputs[(index + stride) / 4];
    if (index < a.length) prepare(a, next, index);

    double error[4], expected[4];
    bool calm = true, exact = true;
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
      expected[k] = reference(start + index + k, Out::value(quad.at[k]), a.params);
      calm &= harmless(Out::value(quad.at[k]), expected[k], bar);
    }
    judged += min(4, max(0, int(real - index)));
    if (__all_sync(EVERY_LANE, calm)) continue;

#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
      error[k] = index + k < real ? absolute_error(Out::value(quad.at[k]), expected[k]) : 0;
      exact &= error[k] == 0;
    }
    if (__all_sync(EVERY_LANE, exact)) continue;

#pragma unroll
    for (int m = 0; m < METRICS; ++m) {
      if (!claimed(m)) continue;
#pragma unroll
      for (u32 k = 0; k < 4; ++k) {
        const double divisor = unit(m, expected[k]);
        if (__any_sync(EVERY_LANE, error[k] > __dmul_rd(bar[m], divisor))) {
          nominate(error[k], divisor, start + index + k, quad.at[k], &sheet.worst[m], &bars[m]);
        }
      }
      bar[m] = __ldcg(&bars[m]);
    }
  }

  for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
    judged += __shfl_xor_sync(EVERY_LANE, judged, distance);
  }
  if (lane == 0) {
    atomicAdd(&sheet.judged, u64(judged));  // Unlike +=, this does not wait for the old value.
    sheet.block = next;
  }
}
