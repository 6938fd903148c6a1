#include "../common/unary.wgsl"
#include "../common/sine.wgsl"

fn op(x: f32) -> f32 {
  let half_turns = round(x * INVERSE_PI);
  return negated_if_odd(reduced_sine(x, half_turns), half_turns);
}
