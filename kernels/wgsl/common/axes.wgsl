// The entry point of a reduction over any axes of a tensor of rank 4.
// The including file defines `IDENTITY`, `combine` and `finish`.
#include "workgroup_reduce.wgsl"

alias Partial = f32;

struct Params {
  d0: u32,
  d1: u32,
  d2: u32,
  d3: u32,
  axes: u32,  // bit i is set where axis i is reduced
  kept: u32,
  reduced: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

fn strides(shape: vec4u) -> vec4u {
  return vec4u(shape.y * shape.z * shape.w, shape.z * shape.w, shape.w, 1);
}

// Where in `x` an element lies, given its number among those that the chosen axes span.
fn offset(number: u32, chosen: vec4<bool>) -> u32 {
  let shape = vec4u(p.d0, p.d1, p.d2, p.d3);
  let spanned = select(vec4u(1), shape, chosen);
  return dot(number / strides(spanned) % spanned, strides(shape));
}

// Combines every `step`th element of one reduction.
fn fold(result: u32, first: u32, step: u32) -> f32 {
  let is_reduced = vec4<bool>(vec4u(p.axes) & vec4u(1, 2, 4, 8));
  let base = offset(result, !is_reduced);
  var own: f32 = IDENTITY;
  for (var i = first; i < p.reduced; i += step) {
    own = combine(own, x[base + offset(i, is_reduced)]);
  }
  return own;
}

// A reduction that can occupy a workgroup gets one. A shorter one gets an invocation.
@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  if (p.reduced >= LANES) {
    let total = workgroup_reduce(lane, fold(group.x, lane, LANES));
    if (lane == 0) { out[group.x] = finish(total, p.reduced); }
  } else {
    let result = group.x * LANES + lane;
    if (result < p.kept) { out[result] = finish(fold(result, 0, 1), p.reduced); }
  }
}
