#version 450
// The gradient of each row's softmax, from the probabilities that were saved, by one workgroup.

#include "reduce.glsl"

layout(binding = 0) readonly buffer Out { float result[]; };
layout(binding = 1) readonly buffer DOut { float d_result[]; };
layout(binding = 2) writeonly buffer DX { float d_x[]; };
layout(push_constant) uniform Params { uint cols; } p;

void main() {
    const uint first = gl_WorkGroupID.x * p.cols + gl_LocalInvocationIndex;
    const uint end = (gl_WorkGroupID.x + 1) * p.cols;

    float own = 0;
    for (uint i = first; i < end; i += LANES) {
        own += result[i] * d_result[i];
    }
    const float mean = workgroup_sum(own);

    for (uint i = first; i < end; i += LANES) {
        d_x[i] = result[i] * (d_result[i] - mean);
    }
}
