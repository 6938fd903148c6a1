#include "../common/unary.wgsl"

fn op(x: f32) -> f32 {
  return sign(x);
}
