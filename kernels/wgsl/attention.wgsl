// Scaled dot-product attention with an online softmax, which never stores a whole row of scores.
// A workgroup makes LANES columns of one query's output, and takes the keys LANES at a time.

struct Params {
  q_len: u32,
  kv_len: u32,
  dim: u32,
  scale: f32,
  causal: u32,
}

@group(0) @binding(0) var<storage, read> q: array<f32>;
@group(0) @binding(1) var<storage, read> k: array<f32>;
@group(0) @binding(2) var<storage, read> v: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const LANES = 64u;
const LOWEST = -0x1.fffffep127;
var<workgroup> scores: array<f32, LANES>;

fn score(query: u32, key: u32) -> f32 {
  var total = 0.0;
  for (var d = 0u; d < p.dim; d++) { total += q[query * p.dim + d] * k[key * p.dim + d]; }
  return total * p.scale;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let col = group.x * LANES + lane;
  let query = group.z * p.q_len + group.y;

  // Under a causal mask the last query sees every key, and each before it one fewer.
  let hidden = select(0, p.q_len - 1 - group.y, bool(p.causal));
  let first = group.z * p.kv_len;
  let end = first + p.kv_len - hidden;

  // `mass` and `total` are sums of exp(score - peak), and shrink whenever the peak rises.
  var peak = LOWEST;
  var mass = 0.0;
  var total = 0.0;
  for (var start = first; start < end; start += LANES) {
    let count = min(LANES, end - start);
    if (lane < count) { scores[lane] = score(query, start + lane); }
    workgroupBarrier();

    if (col < p.dim) {
      let earlier = peak;
      for (var i = 0u; i < count; i++) { peak = max(peak, scores[i]); }
      let decay = exp(earlier - peak);
      mass *= decay;
      total *= decay;
      for (var i = 0u; i < count; i++) {
        let weight = exp(scores[i] - peak);
        mass += weight;
        total += weight * v[(start + i) * p.dim + col];
      }
    }
    workgroupBarrier();
  }
  if (col < p.dim) { out[query * p.dim + col] = total / mass; }
}
