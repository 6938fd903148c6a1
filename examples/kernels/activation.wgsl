// One source for several ops and element types. The host picks them with -D.
#ifdef HALF
enable f16;
#define ELEMENT f16
#else
#define ELEMENT f32
#endif

#include "activation_math.wgsl"

struct Params {
    count: u32,
    slope: f32,
}

@group(0) @binding(0) var<storage, read> src: array<ELEMENT>;
@group(0) @binding(1) var<storage, read_write> dst: array<ELEMENT>;
@group(1) @binding(0) var<uniform> params: Params;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.count {
        return;
    }
    let v = f32(src[id.x]);
#ifdef OP_relu
    dst[id.x] = ELEMENT(max(v, 0.0));
#endif
#ifdef OP_silu
    dst[id.x] = ELEMENT(v * logistic(v));
#endif
#ifdef OP_quick_gelu
    dst[id.x] = ELEMENT(v * logistic(params.slope * v));
#endif
}
