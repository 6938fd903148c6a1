#version 450
// x · sigmoid(x), one element to an invocation.

layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Params { uint n; } p;

// The exponential stays at or below 1, so that it can't overflow.
float logistic(float value) {
    const float small = exp(-abs(value));
    return (value >= 0 ? 1 : small) / (1 + small);
}

void main() {
    const uint i = gl_GlobalInvocationID.x;
    if (i < p.n) {
        result[i] = x[i] * logistic(x[i]);
    }
}
