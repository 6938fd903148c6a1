#version 450
// A launch whose result is known: it reads, computes and writes in more than one workgroup.
// After a change: glslc -O known_answer.comp -o known_answer.spv

layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { uint values[]; };

void main() {
    const uint i = gl_GlobalInvocationID.x;
    values[i] = 3 * values[i] + i + 1;
}
