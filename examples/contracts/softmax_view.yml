# The launch passes offsets and row pitches, so slices are tried.
version: 2
kernels:
  softmax_view:
    op: softmax
    source: kernels/softmax_view.wgsl
    args: [x, out, [rows, cols, offset(x), stride(x, 0), offset(out), stride(out, 0)]]
    grid: [ceil(rows / 64)]
    requires: cols <= 256
    relative_floor: 1e-6
    claims: {max_absolute: 1e-5, max_relative: 1e-5}
