#include "../common/unary.wgsl"

// The gate is formed first, so that the largest x is not multiplied by 6 on the way.
fn op(x: f32) -> f32 {
  return select(x * saturate(x / 6 + 0.5), x, x >= 3);
}
