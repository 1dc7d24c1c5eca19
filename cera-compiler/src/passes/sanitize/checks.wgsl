// The sanitizer's checks. The constants of `cera_contract::state` are put in front of this text,
// with STATE_INDEX, BINDING_WORDS and CELL_WORDS.
//
// An epoch is the time between two barriers. A tag is an epoch and a local invocation index, so
// two different tags of one epoch are two invocations that nothing orders.
//
// Drivers inline these at every access, and compile memory operations slowly. So the host's words
// are read once, and a fault waits in a variable until the invocation ends.

const LOCAL_BITS = 11;
// The local index in a tag that several invocations have left.
const MANY = 2047;

@group(0) @binding(STATE_INDEX) var<storage, read_write> cera_state: array<atomic<u32>>;

var<private> cera_bindings: array<u32, BINDING_WORDS>;
var<private> cera_grid_size: vec3<u32>;
var<private> cera_threads: u32;
var<private> cera_group: u32;
var<private> cera_local: u32;
var<private> cera_storage_epoch: u32;
var<private> cera_shared_epoch: u32;
// The first word and the cells of this workgroup's shadow. It may have none.
var<private> cera_shadow: u32;
var<private> cera_shadow_cells: u32;
// The first fault's kind, site, index and detail. After one, offsets may lie outside the shadows.
var<private> cera_fault: vec4<u32>;

fn cera_word(at: u32) -> u32 {
    return atomicLoad(&cera_state[at]);
}

fn cera_begin(id: vec3<u32>, count: vec3<u32>, local: u32) {
    for (var word = 0u; word < BINDING_WORDS; word++) {
        cera_bindings[word] = cera_word(BINDINGS + word);
    }
    cera_grid_size = count;
    cera_threads = cera_word(THREADS);
    cera_group = (id.z * count.y + id.y) * count.x + id.x;
    cera_local = local;
    cera_storage_epoch = 1u;
    cera_shared_epoch = 1u;

    let slots = cera_word(SHARED_SLOTS);
    let from_end = count.x * count.y * count.z - 1u - cera_group;
    let first_half = cera_group < slots / 2u;
    if first_half || from_end < slots - slots / 2u {
        let slot = select(slots - 1u - from_end, cera_group, first_half);
        cera_shadow_cells = cera_word(SHARED_CELLS);
        cera_shadow = cera_word(SHARED_BASE) + 2u * slot * cera_shadow_cells;
    }
}

fn cera_number(group: u32, local: u32) -> u32 {
    return group * cera_threads + local;
}

fn cera_end() {
    if cera_fault.x != 0u && atomicExchange(&cera_state[CLAIMED], 1u) == 0u {
        atomicStore(&cera_state[KIND], cera_fault.x);
        atomicStore(&cera_state[SITE], cera_fault.y);
        atomicStore(&cera_state[INDEX], cera_fault.z);
        atomicStore(&cera_state[DETAIL], cera_fault.w);
        atomicStore(&cera_state[INVOCATION], cera_number(cera_group, cera_local));
        atomicStore(&cera_state[GRID], cera_grid_size.x);
        atomicStore(&cera_state[GRID + 1], cera_grid_size.y);
    }
}

fn cera_barrier(orders_storage: u32, orders_shared: u32) {
    cera_storage_epoch += orders_storage;
    cera_shared_epoch += orders_shared;
}

fn cera_note(found: bool, kind: u32, site: u32, index: u32, detail: u32) {
    cera_fault = select(cera_fault, vec4(kind, site, index, detail), found & (cera_fault.x == 0u));
}

fn cera_index(site: u32, index: u32, len: u32) {
    cera_note(index >= len, OUT_OF_BOUNDS, site, index, len);
}

// The host says how long a buffer is, since what is bound may be padded.
fn cera_buffer_index(site: u32, index: u32, binding: u32) {
    cera_index(site, index, cera_bindings[2u * binding]);
}

fn cera_tag(epoch: u32) -> u32 {
    return (epoch << LOCAL_BITS) | cera_local;
}

fn cera_unordered(tag: u32, mine: u32) -> bool {
    return (tag != mine) & ((tag ^ mine) <= MANY);
}

// Uses the cell of a buffer that holds `byte`. A cell holds its last writer: as one number, or, in
// a kernel with storage barriers, as a workgroup and a tag.
fn cera_buffer(site: u32, byte: u32, cell_size: u32, binding: u32, writes: bool, alone: bool, needs_value: bool) {
    if cera_fault.x != 0u { return; }
    let at = cera_bindings[2u * binding + 1u] + byte / cell_size * CELL_WORDS;
    let owner = 1u + select(cera_group, cera_number(cera_group, cera_local), CELL_WORDS == 1);
    var last = 0u;
    if writes { last = atomicExchange(&cera_state[at], owner); } else { last = cera_word(at); }
    var other = select(last, 0u, last == owner);
    if CELL_WORDS == 2 {
        let mine = cera_tag(cera_storage_epoch);
        var tag = 0u;
        if writes { tag = atomicExchange(&cera_state[at + 1u], mine); } else { tag = cera_word(at + 1u); }
        let writer = 1u + cera_number(select(other, owner, other == 0u) - 1u, tag & MANY);
        other = select(0u, writer, (other != 0u) | cera_unordered(tag, mine));
    }
    cera_note(needs_value & (last == 0u), UNWRITTEN_READ, site, byte, 0u);
    cera_note(alone & (other != 0u), BUFFER_RACE, site, byte, other);
}

// Uses the cell that holds `byte` of the workgroup variable whose cells start at `first`. A cell
// holds the tag of its last write and that of its last read.
fn cera_shared(site: u32, byte: u32, cell_size: u32, first: u32, writes: bool) {
    let cell = first + byte / cell_size;
    if (cera_fault.x != 0u) | (cell >= cera_shadow_cells) { return; }
    let at = cera_shadow + 2u * cell;
    let mine = cera_tag(cera_shared_epoch);
    var written = 0u;
    if writes {
        written = atomicExchange(&cera_state[at], mine);
        let read = cera_word(at + 1u);
        let reader = select(1u + cera_number(cera_group, read & MANY), 0u, (read & MANY) == MANY);
        cera_note(cera_unordered(read, mine), AFTER_SHARED_READ, site, byte, reader);
    } else {
        if cera_unordered(atomicMax(&cera_state[at + 1u], mine), mine) {
            atomicMax(&cera_state[at + 1u], mine | MANY);
        }
        written = cera_word(at);
    }
    let writer = 1u + cera_number(cera_group, written & MANY);
    cera_note(cera_unordered(written, mine), AFTER_SHARED_WRITE, site, byte, writer);
}

// The two above, for an access that spans several cells.
fn cera_buffer_run(site: u32, byte: u32, cell_size: u32, binding: u32, writes: bool, alone: bool, needs_value: bool, cells: u32) {
    for (var cell = 0u; cell < cells; cell++) {
        cera_buffer(site, byte + cell * cell_size, cell_size, binding, writes, alone, needs_value);
    }
}

fn cera_shared_run(site: u32, byte: u32, cell_size: u32, first: u32, writes: bool, cells: u32) {
    for (var cell = 0u; cell < cells; cell++) {
        cera_shared(site, byte + cell * cell_size, cell_size, first, writes);
    }
}
