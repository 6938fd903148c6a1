#include "../common/unary.wgsl"

fn op(x: f32) -> f32 {
  return max(x, 0);
}
