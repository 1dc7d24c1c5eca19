// A pointer to a part of a variable is passed to a function.
// y: 1 12 13 7

@group(0) @binding(1) var<storage, read_write> y: array<u32>;

struct Pair { first: u32, rest: array<u32, 2> }
var<private> kept = array(5u, 6u);

fn raise(value: ptr<function, u32>) -> u32 { *value += 10; return *value; }
fn raise_last(pair: ptr<function, Pair>) -> u32 { return raise(&(*pair).rest[1]); }
fn step_up(value: ptr<private, u32>) { *value += 1; }

@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    var pair = Pair(1, array(2, 3));
    raise(&pair.rest[zero]);
    y[2] = raise_last(&pair);
    step_up(&kept[zero + 1]);
    y[0] = pair.first; y[1] = pair.rest[0]; y[3] = kept[1];
}
