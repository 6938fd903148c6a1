// A reduction of each row. The including file defines `IDENTITY`, `combine` and `finish`.
#include "reduction.wgsl"

alias Partial = f32;

struct Params {
  rows: u32,
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

fn counts() -> Counts {
  return Counts(p.rows, p.cols);
}

fn fold(row: u32, first: u32, step: u32) -> f32 {
  var own: f32 = IDENTITY;
  for (var col = first; col < p.cols; col += step) { own = combine(own, x[row * p.cols + col]); }
  return own;
}

fn store(row: u32, total: f32) {
  out[row] = finish(total, p.cols);
}
