// The mean of each row of a half-precision tensor. The sum is kept in f32, where it can't overflow.
enable f16;

#include "../common/reduction.wgsl"

alias Partial = f32;

struct Params {
  rows: u32,
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f16>;
@group(0) @binding(1) var<storage, read_write> out: array<f16>;
@group(0) @binding(2) var<uniform> p: Params;

fn counts() -> Counts {
  return Counts(p.rows, p.cols);
}

fn combine(a: f32, b: f32) -> f32 {
  return a + b;
}

fn fold(row: u32, first: u32, step: u32) -> f32 {
  var own = 0.0;
  for (var col = first; col < p.cols; col += step) { own += f32(x[row * p.cols + col]); }
  return own;
}

fn store(row: u32, total: f32) {
  out[row] = f16(total / f32(p.cols));
}
