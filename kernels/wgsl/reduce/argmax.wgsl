// The first index of each row's largest value, by one workgroup.
#include "../common/workgroup_reduce.wgsl"

struct Params {
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<i32>;
@group(0) @binding(2) var<uniform> p: Params;

struct Partial {
  value: f32,
  col: u32,
}

fn combine(a: Partial, b: Partial) -> Partial {
  if (b.value > a.value || (b.value == a.value && b.col < a.col)) { return b; }
  return a;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;
  var own = Partial(x[base], 0);
  for (var col = lane; col < p.cols; col += LANES) {
    own = combine(own, Partial(x[base + col], col));
  }
  let best = workgroup_reduce(lane, own);
  if (lane == 0) { out[group.x] = i32(best.col); }
}
