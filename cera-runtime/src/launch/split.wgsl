// Reads an indirect workgroup count, and gives it to one of two dispatches: that of the plain
// kernel, or that of the folded one. The other gets no workgroups.

struct Split {
    // What the folded kernel reads.
    asked: vec4<u32>,
    plain: vec4<u32>,
    folded: vec4<u32>,
    // The device's most workgroups on an axis.
    limit: u32,
    // The most workgroups in all that can be folded.
    most: u32,
    ticket: u32,
    // 1 if the folded kernel gets any count, as a launch on views has no other.
    always: u32,
}

// The count is the last three words.
@group(0) @binding(0) var<storage, read> words: array<u32>;
@group(0) @binding(1) var<storage, read_write> split: Split;
@group(0) @binding(2) var<storage, read_write> alarm: CeraAlarm;

fn div_ceil(a: u32, b: u32) -> u32 {
    return (a - 1u) / b + 1u;
}

// `Folded::grid`, with zeros for none. No axis is zero.
fn fold(asked: vec3<u32>) -> vec3<u32> {
    let most = split.most;
    if asked.x > most || asked.y > most / asked.x || asked.z > most / (asked.x * asked.y) {
        return vec3(0u);
    }
    let total = asked.x * asked.y * asked.z;
    let z = div_ceil(div_ceil(total, split.limit), split.limit);
    let y = div_ceil(div_ceil(total, z), split.limit);
    let x = div_ceil(div_ceil(total, z), y);
    let wraps = x * y * z - 1u < total - 1u;
    return select(vec3(x, y, z), vec3(0u), z > split.limit || wraps);
}

@compute @workgroup_size(1)
fn split_count() {
    let end = arrayLength(&words);
    let asked = vec3(words[end - 3u], words[end - 2u], words[end - 1u]);
    let largest = max(asked.x, max(asked.y, asked.z));
    split.asked = vec4(asked, 0u);
    let is_plain = largest <= split.limit && split.always == 0u;
    split.plain = select(vec4(0u), vec4(asked, 0u), is_plain);
    split.folded = vec4(0u);
    if !is_plain && all(asked > vec3(0u)) {
        let grid = fold(asked);
        split.folded = vec4(grid, 0u);
        if grid.x == 0u {
            atomicStore(&alarm.ticket, split.ticket);
            atomicStore(&alarm.count, largest);
            atomicAdd(&alarm.raised, 1u);
        }
    }
}
