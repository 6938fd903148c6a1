// A tiled matrix product. A workgroup makes 64 × 128 values of `out`, and an invocation 4 × 8.

struct Params {
  m: u32,
  n: u32,
  k: u32,
}

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

// The workgroup is SIDE × SIDE, and takes SIDE steps along k at a time.
const SIDE = 16u;

struct Strip {
  left: vec4f,
  right: vec4f,
}

var<workgroup> a_tile: array<array<vec4f, SIDE>, SIDE>;
var<workgroup> b_tile: array<array<Strip, SIDE>, SIDE>;

// Both tiles hold zeros past the end of k: a zero in only one would not cancel a NaN in the other.
// What is read past m or n only reaches sums that are never stored.
fn a_column(row: u32, k: u32) -> vec4f {
  if (k >= p.k) { return vec4f(); }
  let i = (row + vec4u(0, 1, 2, 3)) * p.k + k;
  return vec4f(a[i.x], a[i.y], a[i.z], a[i.w]);
}

fn b_row(k: u32, col: u32) -> vec4f {
  if (k >= p.k) { return vec4f(); }
  let i = k * p.n + col;
  return vec4f(b[i], b[i + 1], b[i + 2], b[i + 3]);
}

fn outer(column: vec4f, row: vec4f) -> mat4x4f {
  return mat4x4f(column.x * row, column.y * row, column.z * row, column.w * row);
}

fn store(row: u32, col: u32, block: mat4x4f) {
  for (var i = 0u; i < 4 && row + i < p.m; i++) {
    for (var j = 0u; j < 4 && col + j < p.n; j++) { out[(row + i) * p.n + col + j] = block[i][j]; }
  }
}

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) lane: vec3u) {
  let row = id.y * 4;
  let col = id.x * 8;
  var left = mat4x4f();
  var right = mat4x4f();
  for (var start = 0u; start < p.k; start += SIDE) {
    a_tile[lane.x][lane.y] = a_column(row, start + lane.x);
    b_tile[lane.y][lane.x] = Strip(b_row(start + lane.y, col), b_row(start + lane.y, col + 4));
    workgroupBarrier();
    if (row < p.m) {
      for (var k = 0u; k < SIDE; k++) {
        let column = a_tile[k][lane.y];
        let strip = b_tile[k][lane.x];
        left += outer(column, strip.left);
        right += outer(column, strip.right);
      }
    }
    workgroupBarrier();
  }
  store(row, col, left);
  store(row, col + 4, right);
}
