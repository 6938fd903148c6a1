// A launch whose result is known: it reads, computes and writes in more than one workgroup.

@group(0) @binding(0) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  values[id.x] = 3u * values[id.x] + id.x + 1u;
}
