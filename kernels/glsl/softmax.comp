#version 450
// The softmax of each row, by one workgroup. A value of -inf masks its place.

#include "reduce.glsl"

layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Params { uint cols; } p;

void main() {
    const uint base = gl_WorkGroupID.x * p.cols;
    const uint lane = gl_LocalInvocationIndex;

    // Subtracting the row's maximum keeps every exponential at or below 1.
    float peak = x[base];
    for (uint col = lane; col < p.cols; col += LANES) {
        peak = max(peak, x[base + col]);
    }
    peak = workgroup_max(peak);

    float total = 0;
    for (uint col = lane; col < p.cols; col += LANES) {
        total += exp(x[base + col] - peak);
    }
    total = workgroup_sum(total);

    for (uint col = lane; col < p.cols; col += LANES) {
        result[base + col] = exp(x[base + col] - peak) / total;
    }
}
