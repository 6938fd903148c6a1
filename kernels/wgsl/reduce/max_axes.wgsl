#include "../common/axes.wgsl"

const IDENTITY = -0x1.fffffep127;

fn combine(a: f32, b: f32) -> f32 {
  return max(a, b);
}

fn finish(total: f32, count: u32) -> f32 {
  return total;
}
