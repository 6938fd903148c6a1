version: 2
kernels:
  layer_norm_forward:
    backend: wgpu
    # The catalogue's tensors, shapes and stress, with two more outputs.
    op:
      like: layer_norm
      outputs: {mean: [rows], rstd: [rows]}
      reference: kernels/layer_norm.py:reference
    source: kernels/layer_norm.wgsl
    args:
      inp: x
      gamma: weight
      beta: bias
      normed: out
      saved_mean: mean
      saved_rstd: rstd
      info: {width: cols, epsilon: eps}
    grid: [rows]
    cases: [{rows: 16, cols: 768}]
    claims:
      max_relative: {out: 1e-4, mean: 1e-6, rstd: 1e-5}
      bit_stable: true
