// A reduction over any axes of a tensor of rank 4.
// The including file defines `IDENTITY`, `combine` and `finish`.
#include "reduction.wgsl"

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

fn counts() -> Counts {
  return Counts(p.kept, p.reduced);
}

// Where in `x` an element lies, given its number among those that the chosen axes span.
fn offset(number: u32, chosen: vec4<bool>) -> u32 {
  let shape = select(vec4u(1), vec4u(p.d0, p.d1, p.d2, p.d3), chosen);
  let row = number / shape.w;
  let plane = row / shape.z;
  let at = vec4u(plane / shape.y, plane % shape.y, row % shape.z, number % shape.w);
  return ((at.x * p.d1 + at.y) * p.d2 + at.z) * p.d3 + at.w;
}

// Several axes together hold millions of terms. In blocks, most additions are to a small sum,
// and so round little.
const BLOCK = 64u;

fn fold(result: u32, first: u32, step: u32) -> f32 {
  let is_reduced = vec4<bool>(vec4u(p.axes) & vec4u(1, 2, 4, 8));
  let base = offset(result, !is_reduced);
  var own: f32 = IDENTITY;
  for (var start = first; start < p.reduced; start += BLOCK * step) {
    var block: f32 = IDENTITY;
    for (var i = start; i < min(start + BLOCK * step, p.reduced); i += step) {
      block = combine(block, x[base + offset(i, is_reduced)]);
    }
    own = combine(own, block);
  }
  return own;
}

fn store(result: u32, total: f32) {
  out[result] = finish(total, p.reduced);
}
