#include "../common/unary.wgsl"
#include "../common/logistic.wgsl"

fn op(x: f32) -> f32 {
  return logistic(x);
}
