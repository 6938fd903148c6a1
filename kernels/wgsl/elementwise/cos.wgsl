#include "../common/unary.wgsl"
#include "../common/sine.wgsl"

// cos(x) = sin(x + π/2), where the quarter turn joins the reduction and so is never rounded.
fn op(x: f32) -> f32 {
  let half_turns = ceil(x * INVERSE_PI);
  return negated_if_odd(reduced_sine(x, half_turns - 0.5), half_turns);
}
