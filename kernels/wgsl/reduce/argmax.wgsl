// The first index of each row's largest value.
#include "../common/reduction.wgsl"

struct Partial {
  value: f32,
  col: u32,
}

struct Params {
  rows: u32,
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<i32>;
@group(0) @binding(2) var<uniform> p: Params;

fn counts() -> Counts {
  return Counts(p.rows, p.cols);
}

fn combine(a: Partial, b: Partial) -> Partial {
  if (b.value > a.value || (b.value == a.value && b.col < a.col)) { return b; }
  return a;
}

fn fold(row: u32, first: u32, step: u32) -> Partial {
  let base = row * p.cols;
  var own = Partial(x[base + first], first);
  for (var col = first + step; col < p.cols; col += step) {
    own = combine(own, Partial(x[base + col], col));
  }
  return own;
}

fn store(row: u32, best: Partial) {
  out[row] = i32(best.col);
}
