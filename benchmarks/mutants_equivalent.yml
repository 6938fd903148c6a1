# Surviving mutants that no correct checker could refuse, by reason. The labels are model-labelled.
# A race, or a fault that only other hardware shows, is not listed: it counts as a miss.

The two sides are never equal, or give the same result when they are:
  - "argmax.wgsl:23: if (b.value > a.value || (b.value == a.value && b.col <= a.col)) { return b; }"
  - "logistic.wgsl:4: return select(decay, 1.0, x >= 0) / (1 + decay);"
  - "div.wgsl:5: let scale = select(1.0, 0.25, abs(b) >= 0x1p126);"

The extra turn or lane adds nothing that is stored:
  - "attention.wgsl:42: for (var start = first; start < end + 1; start += LANES) {"
  - "attention.wgsl:42: for (var start = first; start <= end; start += LANES) {"
  - "attention.wgsl:47: if (col <= p.dim) {"
  - "axes.wgsl:42: for (var start = first; start <= p.reduced; start += BLOCK * step) {"
  - "matmul.wgsl:55: for (var start = 0u; start < p.k + 1; start += SIDE) {"

The count never reaches the cap:
  - "attention.wgsl:49: for (var i = 0u; i < min(count, 1024); i++) { peak = max(peak, scores[i]); }"
  - "attention.wgsl:53: for (var i = 0u; i < min(count, 1024); i++) {"

The change cancels out:
  - "attention.wgsl:23: var total = 1.0;"  # a softmax ignores a shift of every score
  - "attention.wgsl:40: var mass = 1.0;"  # the first decay is 0
  - "layer_norm.wgsl:31: for (var col = lane + 1; col < p.cols; col += LANES) { total += shifted(base, col); }"  # the first term is 0
  - "axes.wgsl:39: let is_reduced = vec4<bool>(vec4u(p.axes) & vec4u(0, 2, 4, 8));"  # the outermost length is never used
  - "div.wgsl:5: let scale = select(1.0, 0.5, abs(b) > 0x1p126);"  # both operands are scaled

The same work is shared out differently:
  - "axes.wgsl:36: const BLOCK = 63u;"
  - "axes.wgsl:36: const BLOCK = 65u;"
  - "axes.wgsl:44: for (var i = start; i < min(start - BLOCK * step, p.reduced); i += step) {"
  - "binary.wgsl:12: @compute @workgroup_size(257)"
  - "rope.wgsl:16: @compute @workgroup_size(257)"
  - "silu_f16.wgsl:14: @compute @workgroup_size(257)"
  - "matmul.wgsl:15: const SIDE = 17u;"
  - "reduction.wgsl:18: if (lane != 0) { store(group.x, total); }"
  - "reduction.wgsl:18: if (lane == 1) { store(group.x, total); }"

The result differs, but meets the contract's claims on every input:
  - "add_bf16.wgsl:20: let odd = extractBits(bits, 16, 2);"
  - "add_bf16.wgsl:21: let halves = (bits + 0x7fff - odd) >> vec2u(16);"
  - "sine.wgsl:13: let tail = 8.33300996e-3 + s * (-1.98060347e-4 + s * 2.6246737790999998e-06);"
