// The mean of each row of a half-precision tensor. The sum is kept in f32, where it can't overflow.
enable f16;

#include "../common/workgroup_reduce.wgsl"

struct Params {
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f16>;
@group(0) @binding(1) var<storage, read_write> out: array<f16>;
@group(0) @binding(2) var<uniform> p: Params;

alias Partial = f32;

fn combine(a: f32, b: f32) -> f32 {
  return a + b;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;
  var own = 0.0;
  for (var col = lane; col < p.cols; col += LANES) { own += f32(x[base + col]); }
  let total = workgroup_reduce(lane, own);
  if (lane == 0) { out[group.x] = f16(total / f32(p.cols)); }
}
