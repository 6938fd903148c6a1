#include "../common/unary.wgsl"

// WGSL's round takes ties to even.
fn op(x: f32) -> f32 {
  return round(x);
}
