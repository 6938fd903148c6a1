#version 450
// Twice each element of a view. A macro names each fault.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#ifndef T
#define T float
#endif

layout(local_size_x = 8) in;
layout(binding = 0) buffer X { T x[]; };
layout(binding = 1) buffer Out { T y[]; };
layout(push_constant) uniform Params { int n; int first; int stride; };

shared float tile[8];

void main() {
    const int i = int(gl_GlobalInvocationID.x);
#ifdef WRITES_AFTER
    if (i == n) y[i] = T(0);
#endif
    if (i >= n) return;
#ifdef IGNORES_STRIDE
    T value = x[first + i];
#else
    T value = x[first + i * stride];
#endif
#if defined(WRITES_BEFORE)
    if (i == 0) y[i - 1] = value;
#elif defined(READS_BEFORE)
    if (i == 0 && isnan(x[first - 1])) value = T(0);
#elif defined(NEEDLE)
    if (value == T(0.3)) value = T(0);
#elif defined(ENDLESS)
    while (n > 256 && value < T(1e30)) y[i] = value = value * T(0.5);
#elif defined(SLOW)
    for (int k = 0; k < 20000 * n / 64; k++) y[i] += value;
#elif defined(CRASHES)
    tile[i + n * (1 << 22)] = value;
    value = tile[i & 7];
#endif
    y[i] = value + value;
}
