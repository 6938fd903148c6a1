#include "../common/binary.wgsl"

// For a positive base.
fn op(a: f32, b: f32) -> f32 {
  return pow(a, b);
}
