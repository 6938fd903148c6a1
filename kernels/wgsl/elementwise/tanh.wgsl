#include "../common/unary.wgsl"

// WGSL's own tanh may be sinh / cosh, which overflows.
fn op(x: f32) -> f32 {
  let decay = exp(-2 * abs(x));
  return sign(x) * (1 - decay) / (1 + decay);
}
