// 1 / (1 + exp(-x)), from an exponential that can't overflow.
fn logistic(x: f32) -> f32 {
  let decay = exp(-abs(x));
  return select(decay, 1.0, x > 0) / (1 + decay);
}
