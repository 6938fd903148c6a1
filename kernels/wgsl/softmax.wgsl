// The softmax of each row, by one workgroup. A value of -inf masks its place.

struct Params {
  rows: u32,
  cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const LANES = 64u;
var<workgroup> partials: array<f32, LANES>;

fn workgroup_max(lane: u32, own: f32) -> f32 {
  partials[lane] = own;
  for (var stride = LANES / 2; stride > 0; stride /= 2) {
    workgroupBarrier();
    if (lane < stride) { partials[lane] = max(partials[lane], partials[lane + stride]); }
  }
  return workgroupUniformLoad(&partials[0]);
}

fn workgroup_sum(lane: u32, own: f32) -> f32 {
  partials[lane] = own;
  for (var stride = LANES / 2; stride > 0; stride /= 2) {
    workgroupBarrier();
    if (lane < stride) { partials[lane] += partials[lane + stride]; }
  }
  return workgroupUniformLoad(&partials[0]);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let base = group.x * p.cols;

  // Subtracting the row's maximum keeps every exponential at or below 1.
  var peak = x[base];
  for (var col = lane; col < p.cols; col += LANES) { peak = max(peak, x[base + col]); }
  peak = workgroup_max(lane, peak);

  var total = 0.0;
  for (var col = lane; col < p.cols; col += LANES) { total += exp(x[base + col] - peak); }
  total = workgroup_sum(lane, total);

  for (var col = lane; col < p.cols; col += LANES) {
    out[base + col] = exp(x[base + col] - peak) / total;
  }
}
