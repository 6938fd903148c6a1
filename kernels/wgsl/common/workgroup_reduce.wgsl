// A reduction over a workgroup, in a fixed order.
// The including file defines `LANES`, `Partial` and `combine`.

var<workgroup> partials: array<Partial, LANES>;

// Every lane must call this, and every lane gets the result.
fn workgroup_reduce(lane: u32, own: Partial) -> Partial {
  partials[lane] = own;
  for (var stride = LANES / 2; stride > 0; stride /= 2) {
    workgroupBarrier();
    if (lane < stride) { partials[lane] = combine(partials[lane], partials[lane + stride]); }
  }
  return workgroupUniformLoad(&partials[0]);
}
