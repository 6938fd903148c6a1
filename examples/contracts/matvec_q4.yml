version: 2
kernels:
  matvec_q4:
    backend: wgpu
    op:
      inputs: {w: [rows, cols], x: [cols]}
      outputs: {out: [rows]}
      reference: kernels/q4.py:matvec
    source: kernels/matvec_q4.wgsl
    args: [w, x, out, u32(cols // 32)]
    grid: [rows]
    inputs:
      # The reference gets the decoded weights, so the claims are about the kernel's arithmetic
      # and not about what quantising loses.
      w:
        range: [-1, 1]
        domain: [-100, 100]
        encode: kernels/q4.py:encode
        decode: kernels/q4.py:decode
      x: {range: [-1, 1], domain: [-6e4, 6e4]}
    requires: cols % 32 == 0
    cases: [{rows: 64, cols: 1024}]
    claims: {max_absolute: 1e-4, max_relative: 1e-4, bit_stable: true}
