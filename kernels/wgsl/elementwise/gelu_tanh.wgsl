#include "../common/unary.wgsl"
#include "../common/logistic.wgsl"

// (1 + tanh(u)) / 2 = logistic(2u), which does not cancel for negative u.
fn op(x: f32) -> f32 {
  const ROOT_8_OVER_PI = 1.595769122;
  return x * logistic(ROOT_8_OVER_PI * x * (1 + 0.044715 * x * x));
}
