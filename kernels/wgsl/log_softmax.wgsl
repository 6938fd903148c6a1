// The logarithm of each row's softmax, by one workgroup. One pass finds the maximum and the sum.
#include "common/workgroup_reduce.wgsl"

struct Params {
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const LANES = 64u;
const LOWEST = -0x1.fffffep127;

// Stands for a sum of exponentials, mass * exp(peak), which itself might overflow.
struct Partial {
  peak: f32,
  mass: f32,
}

fn combine(a: Partial, b: Partial) -> Partial {
  let peak = max(a.peak, b.peak);
  return Partial(peak, a.mass * exp(a.peak - peak) + b.mass * exp(b.peak - peak));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;
  var own = Partial(LOWEST, 0);
  for (var col = lane; col < p.cols; col += LANES) {
    own = combine(own, Partial(x[base + col], 1));
  }
  let row = workgroup_reduce(lane, own);

  let log_mass = log(row.mass);
  for (var col = lane; col < p.cols; col += LANES) {
    out[base + col] = (x[base + col] - row.peak) - log_mass;
  }
}
