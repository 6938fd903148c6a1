// The entry point of a reduction, with one result for each element of `out`. The including file
// defines `Partial`, `combine`, `counts`, `store`, and `fold(result, first, step)`, which combines
// every `step`th term of a result.
#include "workgroup_reduce.wgsl"

const LANES = 256u;

struct Counts {
  results: u32,
  terms: u32,  // in each result
}

// A result with enough terms to occupy a workgroup gets one. Any other gets an invocation.
@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  if (counts().terms >= LANES) {
    let total = workgroup_reduce(lane, fold(group.x, lane, LANES));
    if (lane == 0) { store(group.x, total); }
  } else {
    let result = group.x * LANES + lane;
    if (result < counts().results) { store(result, fold(result, 0, 1)); }
  }
}
