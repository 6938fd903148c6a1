#include "../common/unary.wgsl"
#include "../common/erfc.wgsl"

// From the tail of the normal distribution, since 1 + erf(x) cancels for negative x.
fn op(x: f32) -> f32 {
  let tail = 0.5 * erfc_of_magnitude(x * sqrt(0.5));
  return x * select(tail, 1 - tail, x > 0);
}
