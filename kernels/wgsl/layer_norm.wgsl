// Each row with a mean of 0 and a variance of 1, then a weight and a bias, by one workgroup.
#include "common/workgroup_reduce.wgsl"

struct Params {
  cols: u32,
  eps: f32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const LANES = 64u;
alias Partial = f32;

fn combine(a: f32, b: f32) -> f32 {
  return a + b;
}

// Measured from the row's first value, a mean that dwarfs the spread costs the spread no digits.
fn shifted(base: u32, col: u32) -> f32 {
  return x[base + col] - x[base];
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;
  var total = 0.0;
  for (var col = lane; col < p.cols; col += LANES) { total += shifted(base, col); }
  let mean = workgroup_reduce(lane, total) / f32(p.cols);

  // A second pass, since E[x²] - mean² cancels.
  var squares = 0.0;
  for (var col = lane; col < p.cols; col += LANES) {
    let deviation = shifted(base, col) - mean;
    squares += deviation * deviation;
  }
  let scale = inverseSqrt(workgroup_reduce(lane, squares) / f32(p.cols) + p.eps);

  for (var col = lane; col < p.cols; col += LANES) {
    out[base + col] = (shifted(base, col) - mean) * scale * weight[col] + bias[col];
  }
}
