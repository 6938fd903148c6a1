// SiLU of a half-precision tensor, worked out in f32 and rounded once.
enable f16;

#include "../common/logistic.wgsl"

struct Params {
  n: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f16>;
@group(0) @binding(1) var<storage, read_write> out: array<f16>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < p.n) {
    let value = f32(x[id.x]);
    out[id.x] = f16(value * logistic(value));
  }
}
