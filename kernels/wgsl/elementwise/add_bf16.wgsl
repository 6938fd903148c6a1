// The sum of two bfloat16 tensors. WGSL has no such type, so each word holds two values.

struct Params {
  n: u32,
}

@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read> b: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

// A bfloat16 is the upper half of an f32.
fn widen(word: u32) -> vec2f {
  return bitcast<vec2f>(vec2u(word << 16, word & 0xffff0000));
}

// Rounds to the nearest, with ties to even.
fn narrow(values: vec2f) -> u32 {
  let bits = bitcast<vec2u>(values);
  let odd = extractBits(bits, 16, 1);
  let halves = (bits + 0x7fff + odd) >> vec2u(16);
  return halves.x | (halves.y << 16);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (2 * id.x < p.n) { out[id.x] = narrow(widen(a[id.x]) + widen(b[id.x])); }
}
