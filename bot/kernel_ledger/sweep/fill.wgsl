// Makes a block of one input in the order of space.py, or poisons a tensor.

override WORDS: u32;  // of the tensor
override POISON: u32 = 0;
override LAST: u32 = 0;  // place of the sweep
override STRIDE: u32 = 1;
override COUNT: u32 = 0;  // 0 where no place is past it
override BITS: u32 = 32;
override IS_FLOAT: bool = false;
override SPANS: u32 = 0;

// From the offset `first` on, an input's ordinal is its offset plus `shift`.
struct Span {
  first: u32,
  shift: u32,
}

@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<storage, read> start: array<u32>;
@group(0) @binding(2) var<storage, read> spans: array<Span>;

fn bits_at(place: u32) -> u32 {
  var offset = place / STRIDE;
  if (COUNT != 0) {
    offset %= max(COUNT, 1);
  }
  var ordinal = 0u;
  for (var i = 0u; i < SPANS; i++) {
    ordinal = select(ordinal, offset + spans[i].shift, offset >= spans[i].first);
  }
  let mask = 0xffffffffu >> (32 - BITS);
  return select(ordinal, ordinal ^ (mask >> 1), IS_FLOAT && bitcast<i32>(ordinal) < 0) & mask;
}

fn word_of(id: vec3u, groups: vec3u) -> u32 {
  return id.y * groups.x * 256 + id.x;
}

@compute @workgroup_size(256)
fn inputs(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = word_of(id, groups);
  if (index >= WORDS) {
    return;
  }
  let lanes = 32 / BITS;
  var word = 0u;
  for (var lane = 0u; lane < lanes; lane++) {
    // Past the last place, its values are repeated.
    word |= bits_at(start[0] + min(index * lanes + lane, LAST - start[0])) << (lane * BITS);
  }
  words[index] = word;
}

@compute @workgroup_size(256)
fn poison(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = word_of(id, groups);
  if (index < WORDS) {
    words[index] = POISON;
  }
}
