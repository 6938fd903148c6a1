// Rotary position embedding, from tables of cosines and sines. An invocation turns a pair.

struct Params {
  outer: u32,
  seq: u32,
  dim: u32,
  interleaved: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> cos_table: array<f32>;
@group(0) @binding(2) var<storage, read> sin_table: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let pairs = p.dim / 2;
  let row = id.x / pairs;
  if (row >= p.outer * p.seq) { return; }

  let pair = id.x % pairs;
  let cols = select(vec2u(pair, pair + pairs), vec2u(2 * pair, 2 * pair + 1), bool(p.interleaved));
  let at = row * p.dim + cols;
  let angle = (row % p.seq) * pairs + pair;
  let cosine = cos_table[angle];
  let sine = sin_table[angle];
  let first = x[at.x];
  let second = x[at.y];
  out[at.x] = first * cosine - second * sine;
  out[at.y] = first * sine + second * cosine;
}
