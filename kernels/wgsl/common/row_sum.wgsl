// `workgroup_reduce` as a sum, for a workgroup that takes one row.
#include "workgroup_reduce.wgsl"

const LANES = 64u;
alias Partial = f32;

fn combine(a: f32, b: f32) -> f32 {
  return a + b;
}
