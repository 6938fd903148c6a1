#version 450
// A tiled matrix product. A workgroup makes 64 × 64 values of `result`, and an invocation 4 × 4.

// The workgroup is SIDE × SIDE, and takes SIDE steps along k at a time.
const uint SIDE = 16;
layout(local_size_x = SIDE, local_size_y = SIDE) in;

layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Params { uint m; uint n; uint k; } p;

shared vec4 a_tile[SIDE][SIDE];
shared vec4 b_tile[SIDE][SIDE];

// Vulkan does not clamp an index. Past m or n the last value stands in, and is never stored.
// Both tiles hold zeros past the end of k: a zero in only one would not cancel a NaN in the other.
vec4 a_column(uint row, uint k) {
    const uvec4 i = min(row + uvec4(0, 1, 2, 3), p.m - 1) * p.k + k;
    return k < p.k ? vec4(a[i.x], a[i.y], a[i.z], a[i.w]) : vec4(0);
}

vec4 b_row(uint k, uint col) {
    const uvec4 i = k * p.n + min(col + uvec4(0, 1, 2, 3), p.n - 1);
    return k < p.k ? vec4(b[i.x], b[i.y], b[i.z], b[i.w]) : vec4(0);
}

void main() {
    const uvec2 lane = gl_LocalInvocationID.xy;
    const uint row = gl_GlobalInvocationID.y * 4;
    const uint col = gl_GlobalInvocationID.x * 4;

    mat4 sums = mat4(0);
    for (uint start = 0; start < p.k; start += SIDE) {
        a_tile[lane.x][lane.y] = a_column(row, start + lane.x);
        b_tile[lane.y][lane.x] = b_row(start + lane.y, col);
        barrier();
        if (row < p.m) {
            for (uint k = 0; k < SIDE; k++) {
                sums += outerProduct(b_tile[k][lane.x], a_tile[k][lane.y]);
            }
        }
        barrier();
    }
    for (uint i = 0; i < 4 && row + i < p.m; i++) {
        for (uint j = 0; j < 4 && col + j < p.n; j++) {
            result[(row + i) * p.n + col + j] = sums[i][j];
        }
    }
}
