#include "../common/unary.wgsl"
#include "../common/erfc.wgsl"

fn op(x: f32) -> f32 {
  return sign(x) * (1 - erfc_of_magnitude(x));
}
