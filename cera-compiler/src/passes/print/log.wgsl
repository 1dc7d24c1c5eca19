// What prints and asserts call. The constants of `cera_contract::print::log` are put in front of
// this text, with LOG_INDEX, RECORDS (the first record's word) and RECORD_WORDS.

@group(0) @binding(LOG_INDEX) var<storage, read_write> cera_log: array<atomic<u32>>;

var<private> cera_invocation: u32;
var<private> cera_sides: vec2<u32>;
// The lines that this invocation has recorded.
var<private> cera_lines: u32;
// Where the next word of the line at hand goes. It is 0 if that line is dropped.
var<private> cera_cursor: u32;
var<private> cera_failed: bool;

fn cera_log_begin(id: vec3<u32>, count: vec3<u32>) {
    cera_sides = count.xy * vec2(atomicLoad(&cera_log[SIZE]), atomicLoad(&cera_log[SIZE + 1]));
    cera_invocation = (id.z * cera_sides.y + id.y) * cera_sides.x + id.x;
}

// Only the device knows the grid of an indirect launch.
fn cera_log_sides() {
    atomicStore(&cera_log[SIDES], cera_sides.x);
    atomicStore(&cera_log[SIDES + 1], cera_sides.y);
}

fn cera_assert(site: u32, holds: u32) {
    if holds == 0u && !cera_failed {
        cera_failed = true;
        atomicMax(&cera_log[FAILURES + site], max(~cera_invocation, 1u));
        cera_log_sides();
    }
}

fn cera_print_u32(word: u32) {
    if cera_cursor != 0u {
        atomicStore(&cera_log[cera_cursor], word);
        cera_cursor++;
    }
}

// Starts a line. Its values follow, each by the function for its type.
fn cera_print(site: u32) {
    if atomicAdd(&cera_log[TOTAL], 1u) == 0xffffffffu {
        atomicAdd(&cera_log[TOTAL + 1], 1u);
    }
    cera_cursor = 0u;
    let capacity = atomicLoad(&cera_log[CAPACITY]);
    // A full log is not added to, so that its count cannot wrap.
    if (cera_invocation <= atomicLoad(&cera_log[LAST]))
        & (cera_lines < atomicLoad(&cera_log[LINES]))
        & (atomicLoad(&cera_log[USED]) < capacity) {
        let record = atomicAdd(&cera_log[USED], 1u);
        cera_cursor = select(0u, RECORDS + record * RECORD_WORDS, record < capacity);
        cera_lines++;
        cera_log_sides();
    }
    cera_print_u32(site);
    cera_print_u32(cera_invocation);
}
