#include "../common/unary.wgsl"

// WGSL's own step gives 1 at 0.
fn op(x: f32) -> f32 {
  return f32(x > 0);
}
