#include "../common/rows.wgsl"

const IDENTITY = 0.0;

fn combine(a: f32, b: f32) -> f32 {
  return a + b;
}

fn finish(total: f32, count: u32) -> f32 {
  return total / f32(count);
}
