// A matrix of 4-bit weights times a vector. One workgroup computes one row.

// 32 weights, eight to a word from the low bits up. A weight is scale * (nibble - 8).
struct Block {
    scale: f32,
    nibbles: array<u32, 4>,
}

@group(0) @binding(0) var<storage, read> weights: array<Block>;
@group(0) @binding(1) var<storage, read> vector: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
@group(0) @binding(3) var<uniform> blocks_per_row: u32;

const LANES = 32u;
var<workgroup> partial: array<f32, LANES>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var sum = 0.0;
    for (var b = 0u; b < blocks_per_row; b++) {
        let block = &weights[group.x * blocks_per_row + b];
        let nibble = extractBits((*block).nibbles[lane / 8u], lane % 8u * 4u, 4u);
        sum += (*block).scale * (f32(nibble) - 8.0) * vector[b * LANES + lane];
    }
    partial[lane] = sum;
    for (var reach = LANES / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if lane < reach {
            partial[lane] += partial[lane + reach];
        }
    }
    if lane == 0u {
        result[group.x] = partial[0];
    }
}
