// The exponent is never positive, so nothing overflows.
fn logistic(v: f32) -> f32 {
    let small = exp(-abs(v));
    return select(small, 1.0, v >= 0.0) / (1.0 + small);
}
