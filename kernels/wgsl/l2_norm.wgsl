// Each row over its length, by one workgroup.
#include "common/row_sum.wgsl"

struct Params {
  cols: u32,
  eps: f32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;
  var squares = 0.0;
  for (var col = lane; col < p.cols; col += LANES) { squares += x[base + col] * x[base + col]; }
  let size = max(sqrt(workgroup_reduce(lane, squares)), p.eps);

  for (var col = lane; col < p.cols; col += LANES) { out[base + col] = x[base + col] / size; }
}
