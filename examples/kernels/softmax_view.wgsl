// Softmax of short rows that lie anywhere in their buffers. A thread takes one row.
struct View { rows: u32, cols: u32, x_offset: u32, x_pitch: u32, out_offset: u32, out_pitch: u32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> view: View;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= view.rows { return; }
  let source = view.x_offset + id.x * view.x_pitch;
  let result = view.out_offset + id.x * view.out_pitch;

  var peak = x[source];
  for (var i = 1u; i < view.cols; i++) { peak = max(peak, x[source + i]); }
  var total = 0.0;
  for (var i = 0u; i < view.cols; i++) { total += exp(x[source + i] - peak); }
  for (var i = 0u; i < view.cols; i++) { out[result + i] = exp(x[source + i] - peak) / total; }
}
