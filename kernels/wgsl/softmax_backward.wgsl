// The gradient of each row's softmax, from the probabilities that were saved, by one workgroup.
#include "common/row_sum.wgsl"

@group(0) @binding(0) var<storage, read> out: array<f32>;
@group(0) @binding(1) var<storage, read> d_out: array<f32>;
@group(0) @binding(2) var<storage, read_write> d_x: array<f32>;
@group(0) @binding(3) var<uniform> cols: u32;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * cols;
  var own = 0.0;
  for (var at = base + lane; at < base + cols; at += LANES) { own += out[at] * d_out[at]; }
  let mean = workgroup_reduce(lane, own);

  for (var at = base + lane; at < base + cols; at += LANES) { d_x[at] = out[at] * (d_out[at] - mean); }
}
