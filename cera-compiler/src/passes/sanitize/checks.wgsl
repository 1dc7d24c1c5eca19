// The sanitizer's checks. The constants of `cera_contract::state` are put in front of this text,
// with STATE_INDEX, CELL_WORDS and SHARED_CELL_SIZE.
//
// An epoch is the time between two barriers. A tag is an epoch and a local invocation index, so
// two different tags of one epoch are two invocations that nothing orders.

const LOCAL_BITS = 11;
// The local index in a tag that several invocations have left.
const MANY = 2047;

@group(0) @binding(STATE_INDEX) var<storage, read_write> cera_state: array<atomic<u32>>;

var<private> cera_grid_size: vec3<u32>;
var<private> cera_group: u32;
var<private> cera_local: u32;
var<private> cera_storage_epoch: u32;
var<private> cera_shared_epoch: u32;
// The first word of this workgroup's shadow, or 0 if it has none.
var<private> cera_shadow: u32;
// After a fault, offsets may lie outside the shadows.
var<private> cera_failed: bool;

fn cera_word(at: u32) -> u32 {
    return atomicLoad(&cera_state[at]);
}

fn cera_begin(id: vec3<u32>, count: vec3<u32>, local: u32) {
    cera_grid_size = count;
    cera_group = (id.z * count.y + id.y) * count.x + id.x;
    cera_local = local;
    cera_storage_epoch = 1u;
    cera_shared_epoch = 1u;

    let slots = cera_word(SHARED_SLOTS);
    let from_end = count.x * count.y * count.z - 1u - cera_group;
    let first_half = cera_group < slots / 2u;
    if first_half || from_end < slots - slots / 2u {
        let slot = select(slots - 1u - from_end, cera_group, first_half);
        cera_shadow = cera_word(SHARED_BASE) + 2u * slot * cera_word(SHARED_CELLS);
    }
}

fn cera_barrier(orders_storage: u32, orders_shared: u32) {
    cera_storage_epoch += orders_storage;
    cera_shared_epoch += orders_shared;
}

fn cera_number(group: u32, local: u32) -> u32 {
    return group * cera_word(THREADS) + local;
}

fn cera_report(kind: u32, site: u32, index: u32, detail: u32) {
    cera_failed = true;
    if atomicExchange(&cera_state[CLAIMED], 1u) == 0u {
        atomicStore(&cera_state[KIND], kind);
        atomicStore(&cera_state[SITE], site);
        atomicStore(&cera_state[INDEX], index);
        atomicStore(&cera_state[DETAIL], detail);
        atomicStore(&cera_state[INVOCATION], cera_number(cera_group, cera_local));
        atomicStore(&cera_state[GRID], cera_grid_size.x);
        atomicStore(&cera_state[GRID + 1], cera_grid_size.y);
    }
}

fn cera_index(site: u32, index: u32, len: u32) {
    if index >= len {
        cera_report(OUT_OF_BOUNDS, site, index, len);
    }
}

// The host says how long a buffer is, since what is bound may be padded.
fn cera_buffer_index(site: u32, index: u32, binding: u32) {
    if index >= cera_word(BINDINGS + 2u * binding) {
        cera_report(OUT_OF_BOUNDS, site, index, cera_word(BINDINGS + 2u * binding));
    }
}

fn cera_tag(epoch: u32) -> u32 {
    return (epoch << LOCAL_BITS) | cera_local;
}

fn cera_unordered(tag: u32, mine: u32) -> bool {
    return (tag != mine) & ((tag ^ mine) <= MANY);
}

// Uses `size` bytes of a buffer at `offset`. A cell holds its last writer: as one number, or, in a
// kernel with storage barriers, as a workgroup and a tag.
fn cera_buffer(site: u32, binding: u32, cell_size: u32, offset: u32, size: u32, writes: bool, alone: bool, needs_value: bool) {
    let base = cera_word(BINDINGS + 1u + 2u * binding);
    let owner = 1u + select(cera_group, cera_number(cera_group, cera_local), CELL_WORDS == 1);
    let mine = cera_tag(cera_storage_epoch);
    for (var byte = offset; (byte < offset + size) & !cera_failed; byte += cell_size) {
        let at = base + byte / cell_size * CELL_WORDS;
        var last = 0u;
        if writes { last = atomicExchange(&cera_state[at], owner); } else { last = cera_word(at); }
        var other = select(last, 0u, last == owner);
        if CELL_WORDS == 2 {
            var tag = 0u;
            if writes { tag = atomicExchange(&cera_state[at + 1u], mine); } else { tag = cera_word(at + 1u); }
            if (other != 0u) | cera_unordered(tag, mine) {
                other = 1u + cera_number(select(other, owner, other == 0u) - 1u, tag & MANY);
            }
        }
        if needs_value & (last == 0u) {
            cera_report(UNWRITTEN_READ, site, byte, 0u);
        } else if alone & (other != 0u) {
            cera_report(BUFFER_RACE, site, byte, other);
        }
    }
}

// Uses `size` bytes at `offset` of the workgroup variable that starts at `start`. A cell holds the
// tag of its last write and that of its last read.
fn cera_shared(site: u32, start: u32, offset: u32, size: u32, writes: bool) {
    let mine = cera_tag(cera_shared_epoch);
    for (var byte = offset; (byte < offset + size) & !cera_failed; byte += SHARED_CELL_SIZE) {
        let cell = (start + byte) / SHARED_CELL_SIZE;
        if (cera_shadow == 0u) | (cell >= cera_word(SHARED_CELLS)) {
            return;
        }
        let at = cera_shadow + 2u * cell;
        var written = 0u;
        var read = mine;
        if writes {
            written = atomicExchange(&cera_state[at], mine);
            read = cera_word(at + 1u);
        } else {
            let before = atomicMax(&cera_state[at + 1u], mine);
            if cera_unordered(before, mine) {
                atomicMax(&cera_state[at + 1u], mine | MANY);
            }
            written = cera_word(at);
        }
        if cera_unordered(written, mine) {
            cera_report(AFTER_SHARED_WRITE, site, byte, 1u + cera_number(cera_group, written & MANY));
        } else if cera_unordered(read, mine) {
            let reader = 1u + cera_number(cera_group, read & MANY);
            cera_report(AFTER_SHARED_READ, site, byte, select(reader, 0u, (read & MANY) == MANY));
        }
    }
}
