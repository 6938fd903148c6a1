// WGSL promises its own sin and cos only within 2^-11, and only between -π and π.

const INVERSE_PI = 0.318309886;

// π in two parts. The first has 8 bits, so that its product with a count of half turns is exact.
const PI_HIGH = 3.140625;
const PI_LOW = 9.67653590e-4;

// sin(x - half_turns * π), where that angle lies within ±π/2.
fn reduced_sine(x: f32, half_turns: f32) -> f32 {
  let r = fma(-half_turns, PI_LOW, fma(-half_turns, PI_HIGH, x));
  let s = r * r;
  let tail = 8.33300996e-3 + s * (-1.98060347e-4 + s * 2.59868691e-6);
  return r + r * s * (-1.66666568e-1 + s * tail);
}

fn negated_if_odd(value: f32, count: f32) -> f32 {
  return select(value, -value, bool(i32(count) & 1));
}
