@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> n: u32;

// Once for each turn, it adds the row up again. TURNS of 0 never ends.
@compute @workgroup_size(1)
fn main() {
    var turn = 0u;
    var sum = 0.0;
    loop {
        sum = 0.0;
        for (var i = 0u; i < n; i++) { sum += x[i]; }
        turn++;
        if turn == u32(TURNS) { break; }
    }
    out[0] = sum + BIAS;
}
