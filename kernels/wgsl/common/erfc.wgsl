// 1 - erf(|x|), within 1.5e-7: Abramowitz and Stegun, formula 7.1.26.
fn erfc_of_magnitude(x: f32) -> f32 {
  let t = 1 / (1 + 0.3275911 * abs(x));
  let tail = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
  return t * (0.254829592 + t * (-0.284496736 + t * tail)) * exp(-x * x);
}
