#include "../common/binary.wgsl"

// The remainder with the divisor's sign. Each subtraction is exact, unlike a - b * floor(a / b).
fn op(a: f32, b: f32) -> f32 {
  let divisor = abs(b);
  var rest = abs(a);
  for (var shift = frexp(a).exp - frexp(b).exp; shift >= 0; shift--) {
    let multiple = ldexp(divisor, shift);
    if (rest >= multiple) { rest -= multiple; }
  }
  if (rest > 0 && sign(a) != sign(b)) { rest = divisor - rest; }
  return sign(b) * rest;
}
