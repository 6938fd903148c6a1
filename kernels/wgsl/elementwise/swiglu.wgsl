#include "../common/binary.wgsl"
#include "../common/logistic.wgsl"

fn op(a: f32, b: f32) -> f32 {
  return a * logistic(a) * b;
}
