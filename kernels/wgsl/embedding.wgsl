// Rows of a table, which may be a slice of a wider one. An invocation copies one element.
struct Params {
  tokens: u32,
  dim: u32,
  start: u32,
  pitch: u32,
}

@group(0) @binding(0) var<storage, read> weight: array<f32>;
@group(0) @binding(1) var<storage, read> indices: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

// The grid has two axes, since one holds only 65,535 workgroups.
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let place = id.y * groups.x * 256 + id.x;
  let token = place / p.dim;
  if (token < p.tokens) { out[place] = weight[p.start + indices[token] * p.pitch + place % p.dim]; }
}
