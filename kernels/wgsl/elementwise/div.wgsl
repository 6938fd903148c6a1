#include "../common/binary.wgsl"

// WGSL promises a quotient only for divisors up to 2^126: past that, 1 / b may be flushed to 0.
fn op(a: f32, b: f32) -> f32 {
  let scale = select(1.0, 0.25, abs(b) > 0x1p126);
  return (a * scale) / (b * scale);
}
