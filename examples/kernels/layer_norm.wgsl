// A layer norm for training: it also saves each row's mean and 1 / deviation for the backward pass.
struct Meta {
    width: u32,
    epsilon: f32,
}

@group(0) @binding(0) var<storage, read> inp: array<f32>;
@group(0) @binding(1) var<storage, read> gamma: array<f32>;
@group(0) @binding(2) var<storage, read> beta: array<f32>;
@group(0) @binding(3) var<storage, read_write> normed: array<f32>;
@group(0) @binding(4) var<storage, read_write> saved_mean: array<f32>;
@group(0) @binding(5) var<storage, read_write> saved_rstd: array<f32>;
@group(0) @binding(6) var<uniform> info: Meta;

const LANES = 32u;
var<workgroup> partial: array<f32, LANES>;

fn row_mean(own: f32, lane: u32) -> f32 {
    partial[lane] = own;
    workgroupBarrier();
    var total = 0.0;
    for (var i = 0u; i < LANES; i++) {
        total += partial[i];
    }
    workgroupBarrier();
    return total / f32(info.width);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let start = group.x * info.width;

    var sum = 0.0;
    for (var i = lane; i < info.width; i += LANES) {
        sum += inp[start + i];
    }
    let mean = row_mean(sum, lane);

    var squares = 0.0;
    for (var i = lane; i < info.width; i += LANES) {
        let centred = inp[start + i] - mean;
        squares += centred * centred;
    }
    let rstd = inverseSqrt(row_mean(squares, lane) + info.epsilon);

    for (var i = lane; i < info.width; i += LANES) {
        normed[start + i] = (inp[start + i] - mean) * rstd * gamma[i] + beta[i];
    }
    if lane == 0u {
        saved_mean[group.x] = mean;
        saved_rstd[group.x] = rstd;
    }
}
