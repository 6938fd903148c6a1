// The entry point of a reduction of each row, by one workgroup.
// The including file defines `IDENTITY`, `combine` and `finish`.
#include "workgroup_reduce.wgsl"

alias Partial = f32;

struct Params {
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;
  var own: f32 = IDENTITY;
  for (var col = lane; col < p.cols; col += LANES) { own = combine(own, x[base + col]); }
  let total = workgroup_reduce(lane, own);
  if (lane == 0) { out[group.x] = finish(total, p.cols); }
}
