// Both operands lie in one buffer.
struct Places { n: u32, a: u32, b: u32, out: u32 }

@group(0) @binding(0) var<storage, read> ab: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> at: Places;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x < at.n {
    out[at.out + id.x] = ab[at.a + id.x] - ab[at.b + id.x];
  }
}

@compute @workgroup_size(64)
fn wrong_offset(@builtin(global_invocation_id) id: vec3u) {
  if id.x < at.n {
    out[at.out + id.x] = ab[at.out + id.x] - ab[at.b + id.x];
  }
}

@compute @workgroup_size(64)
fn rounded_offset(@builtin(global_invocation_id) id: vec3u) {
  if id.x < at.n {
    out[at.out + id.x] = ab[at.a / 4 * 4 + id.x] - ab[at.b + id.x];
  }
}
