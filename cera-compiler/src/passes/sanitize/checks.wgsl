// The sanitizer's checks. `mod.rs` puts in front of this text the constants of
// `cera_contract::state`, those that differ between kernels, and `cera_load_bindings`.
//
// Each access leaves a *tag* in the shadow of its cell, and then looks for a *rival* there: the tag
// of another invocation that nothing orders with it. As both leave a tag before they look, the later
// of two finds the earlier, whichever that is. A tag ends in the mark of its site.
//
// - A *near* tag is an epoch, which is the time between two barriers, and a local index. Its rivals
//   have its epoch and another index. Workgroup memory has these.
// - A *far* tag is an invocation's number. Its rivals are all others. Buffers have these. In a
//   kernel with storage barriers they have both, and a far tag's rivals are in other workgroups.
//
// A cell keeps its last writer. Readers may be many, and a *crowd* of two words keeps the highest
// and the lowest: if anyone but the writer has read, one of those two is not the writer. In
// `x[i] = x[i] + x[i + 1]`, cell 5 has the readers 4 and 5. If 4 comes first, 5 finds it as the
// lowest. If 5 comes first, 4 finds it as the writer.
//
// Drivers inline these at every access, and compile memory operations slowly. So the host's words
// are read once, and a fault waits in a variable until the invocation ends.

const MARKS = (1 << MARK_BITS) - 1;
const LOCALS = (1 << LOCAL_BITS) - 1;
const EPOCH_SHIFT = MARK_BITS + LOCAL_BITS;
const LAST_EPOCH = 0xffffffff >> EPOCH_SHIFT;
// The far tag of a write that races with nothing. Those of invocations are above it.
const NOBODY = 1;
// Added to the kind of a fault whose detail is a far tag.
const FAR = 256;

@group(0) @binding(STATE_INDEX) var<storage, read_write> cera_state: array<atomic<u32>>;

var<private> cera_bindings: array<u32, BINDING_WORDS * BINDING_COUNT>;
var<private> cera_has_unwritten: bool;
var<private> cera_threads: u32;
var<private> cera_group: u32;
var<private> cera_local: u32;
var<private> cera_storage_epoch: u32;
var<private> cera_shared_epoch: u32;
// The bits of a far tag's mark: none if the invocations' numbers need them.
var<private> cera_far_bits: u32;
// The first of the far tags that are no rivals, and how many those are.
var<private> cera_friends: vec2<u32>;
// The first word and the cells of this workgroup's shadow, and the first word of its arrivals.
// They are zero if it has no slot.
var<private> cera_shadow: u32;
var<private> cera_shadow_cells: u32;
var<private> cera_arrivals: u32;
var<private> cera_arrived: array<u32, max(BARRIER_COUNT, 1)>;
// The first fault's kind, site, index and detail. After one, offsets may lie outside the shadows.
var<private> cera_fault: vec4<u32>;

fn cera_word(at: u32) -> u32 {
    return atomicLoad(&cera_state[at]);
}

fn cera_binding(binding: u32, word: u32) -> u32 {
    return cera_bindings[BINDING_WORDS * binding + word];
}

fn cera_number(local: u32) -> u32 {
    return cera_group * cera_threads + local;
}

fn cera_far_tag(local: u32) -> u32 {
    return (cera_number(local) + NOBODY + 1u) << cera_far_bits;
}

fn cera_begin(id: vec3<u32>, count: vec3<u32>, local: u32, has_unwritten: u32) {
    cera_has_unwritten = has_unwritten != 0u;
    cera_load_bindings();
    cera_threads = cera_word(THREADS);
    cera_group = (id.z * count.y + id.y) * count.x + id.x;
    cera_local = local;
    cera_storage_epoch = 1u;
    cera_shared_epoch = 1u;
    if cera_number(local) == 0u {
        atomicStore(&cera_state[GRID], count.x);
        atomicStore(&cera_state[GRID + 1], count.y);
        atomicStore(&cera_state[GRID + 2], count.z);
    }

    let groups = count.x * count.y * count.z;
    cera_far_bits = select(0u, MARK_BITS, groups * cera_threads < (0x80000000u >> MARK_BITS));
    let friends = select(vec2(0u, cera_threads), vec2(local, 1u), CELL_WORDS == 1);
    cera_friends = vec2(cera_far_tag(friends.x), friends.y << cera_far_bits);

    if SHARED_CELL_WORDS + BARRIER_COUNT == 0 { return; }
    let slots = cera_word(SLOTS);
    let from_end = groups - 1u - cera_group;
    let first_half = cera_group < slots / 2u;
    if first_half || from_end < slots - slots / 2u {
        let slot = select(slots - 1u - from_end, cera_group, first_half);
        cera_shadow_cells = cera_word(SHARED_CELLS);
        cera_shadow = cera_word(SHARED_BASE) + SHARED_CELL_WORDS * slot * cera_shadow_cells;
        cera_arrivals = cera_word(ARRIVALS) + 2u * BARRIER_COUNT * slot;
    }
}

fn cera_end() {
    if cera_fault.x != 0u && atomicExchange(&cera_state[CLAIMED], 1u) == 0u {
        let tag = cera_fault.w;
        var other = vec2(cera_number((tag >> MARK_BITS) & LOCALS), tag & MARKS);
        if cera_fault.x >= FAR {
            other = vec2((tag >> cera_far_bits) - NOBODY - 1u, extractBits(tag, 0u, cera_far_bits));
        }
        atomicStore(&cera_state[KIND], cera_fault.x % FAR);
        atomicStore(&cera_state[SITE], cera_fault.y >> MARK_BITS);
        atomicStore(&cera_state[INDEX], cera_fault.z);
        atomicStore(&cera_state[DETAIL], select(other.x, tag, cera_fault.x == OUT_OF_BOUNDS));
        atomicStore(&cera_state[MARK], other.y);
        atomicStore(&cera_state[INVOCATION], cera_number(cera_local));
    }
}

fn cera_barrier(orders_storage: u32, orders_shared: u32) {
    cera_storage_epoch += orders_storage;
    cera_shared_epoch += orders_shared;
}

// Comes before a barrier, as a driver may never resume those who wait there in vain. The host then
// compares the two words: all have arrived equally often if the sum is the most, times their number.
fn cera_arrive(barrier: u32) {
    if cera_arrivals == 0u { return; }
    let at = cera_arrivals + 2u * barrier;
    cera_arrived[barrier] = min(cera_arrived[barrier] + 1u, MOST_ARRIVALS);
    atomicAdd(&cera_state[at], 1u);
    atomicMax(&cera_state[at + 1u], (cera_arrived[barrier] << LOCAL_BITS) | cera_local);
}

// `site` is a place among the sites, above the bits of its mark.
fn cera_note(found: bool, kind: u32, site: u32, index: u32, detail: u32) {
    cera_fault = select(cera_fault, vec4(kind, site, index, detail), found & (cera_fault.x == 0u));
}

fn cera_index(site: u32, index: u32, len: u32) {
    cera_note(index >= len, OUT_OF_BOUNDS, site, index, len);
}

// The host says how long a buffer is, since what is bound may be padded.
fn cera_len(binding: u32) -> u32 {
    return cera_binding(binding, LEN);
}

fn cera_near_tag(epoch: u32, site: u32) -> u32 {
    return (epoch << EPOCH_SHIFT) | (cera_local << MARK_BITS) | (site & MARKS);
}

fn cera_is_rival(far: bool, tag: u32, mine: u32) -> bool {
    // An empty word is no tag, also when it is mirrored.
    if far { return (tag - 2u < 0xfffffffdu) & (tag - cera_friends.x >= cera_friends.y); }
    return ((tag ^ mine) >> MARK_BITS) - 1u < LOCALS;
}

// Turns the lowest tag of a crowd into the highest, and back.
fn cera_mirror(far: bool, tag: u32) -> u32 {
    return tag ^ select(LOCALS << MARK_BITS, 0xffffffffu, far);
}

fn cera_join(crowd: u32, far: bool, mine: u32) {
    atomicMax(&cera_state[crowd], mine);
    atomicMax(&cera_state[crowd + 1u], cera_mirror(far, mine));
}

fn cera_search(crowd: u32, far: bool, mine: u32, kind: u32, site: u32, byte: u32) {
    let highest = cera_word(crowd);
    let lowest = cera_mirror(far, cera_word(crowd + 1u));
    let tag = select(lowest, highest, cera_is_rival(far, highest, mine));
    cera_note(cera_is_rival(far, tag, mine), kind, site, byte, tag);
}

// Uses the cell whose last writer is in the word `writer`, and returns that one. `kind` is the fault
// of coming after a write, and the next is that of coming after a read.
fn cera_use(writer: u32, readers: u32, has_readers: bool, far: bool, mine: u32, writes: bool, kind: u32, site: u32, byte: u32) -> u32 {
    var last = 0u;
    if writes {
        last = atomicExchange(&cera_state[writer], mine);
    } else {
        if has_readers { cera_join(readers, far, mine); }
        last = cera_word(writer);
    }
    cera_note(cera_is_rival(far, last, mine), kind, site, byte, last);
    if writes & has_readers { cera_search(readers, far, mine, kind + 1u, site, byte); }
    return last;
}

// Uses the cell of a buffer that holds `byte`. Unless the access must be `alone`, it races with nothing.
fn cera_buffer(site: u32, byte: u32, cell_size: u32, binding: u32, writes: bool, alone: bool, needs_value: bool) {
    if cera_fault.x != 0u { return; }
    let cell = byte / cell_size * CELL_WORDS;
    let writer = cera_binding(binding, WRITERS) + cell;
    var last = u32(NOBODY);
    if alone {
        let has_readers = cera_binding(binding, READERS) != 0u;
        let readers = cera_binding(binding, READERS) + 2u * cell;
        let far = cera_far_tag(cera_local) | extractBits(site, 0u, cera_far_bits);
        last = cera_use(writer, readers, has_readers, true, far, writes, FAR + AFTER_BUFFER_WRITE, site, byte);
        if (CELL_WORDS == 2) & (cera_storage_epoch <= LAST_EPOCH) {
            let near = cera_near_tag(cera_storage_epoch, site);
            _ = cera_use(writer + 1u, readers + 2u, has_readers, false, near, writes, AFTER_BUFFER_WRITE, site, byte);
        }
    } else if writes {
        last = atomicMax(&cera_state[writer], NOBODY);
    } else if needs_value {
        last = cera_word(writer);
    }
    cera_note(needs_value & (last == 0u), READ_BEFORE_WRITE, site, byte, 0u);
}

// Whether one of the `cells` from `byte` on was unwritten when the launch started, and still is.
fn cera_unwritten(site: u32, byte: u32, cell_size: u32, binding: u32, cells: u32) -> bool {
    var found = false;
    if cera_has_unwritten {
        let bits = cera_binding(binding, UNWRITTEN);
        let writers = cera_binding(binding, WRITERS);
        let is_sound = (cera_fault.x == 0u) | (cera_fault.x == UNWRITTEN_READ);
        for (var step = 0u; step < select(0u, cells, is_sound & (bits != 0u)); step++) {
            let cell = byte / cell_size + step;
            let was = extractBits(cera_word(bits + cell / 32u), cell % 32u, 1u) != 0u;
            if was && (writers == 0u || cera_word(writers + cell * CELL_WORDS) == 0u) {
                cera_note(true, UNWRITTEN_READ, site, cell * cell_size, 0u);
                found = true;
            }
        }
    }
    return found;
}

fn cera_is_watched(cell: u32) -> bool {
    return (cera_fault.x == 0u) & (cell < cera_shadow_cells) & (cera_shared_epoch <= LAST_EPOCH);
}

// Uses the cell that holds `byte` of the workgroup variable whose cells start at `first`.
fn cera_shared(site: u32, byte: u32, cell_size: u32, first: u32, writes: bool) {
    let cell = first + byte / cell_size;
    if !cera_is_watched(cell) { return; }
    let at = cera_shadow + SHARED_CELL_WORDS * cell;
    let mine = cera_near_tag(cera_shared_epoch, site);
    _ = cera_use(at, at + 1u, true, false, mine, writes, AFTER_SHARED_WRITE, site, byte);
}

// The same for an atomic, whose cell has three crowds: those who load, store and update it, in that
// order. Within a crowd the order of the invocations does not matter, and between two it does.
fn cera_atomic(site: u32, byte: u32, cell_size: u32, first: u32, crowd: u32) {
    let cell = first + byte / cell_size;
    if !cera_is_watched(cell) { return; }
    let at = cera_shadow + SHARED_CELL_WORDS * cell;
    let mine = cera_near_tag(cera_shared_epoch, site);
    cera_join(at + 2u * crowd, false, mine);
    if crowd != 0u { cera_search(at, false, mine, AFTER_SHARED_READ, site, byte); }
    if crowd != 1u { cera_search(at + 2u, false, mine, AFTER_SHARED_WRITE, site, byte); }
    if crowd != 2u { cera_search(at + 4u, false, mine, AFTER_SHARED_WRITE, site, byte); }
}

// `cera_buffer` and `cera_shared`, for an access that spans several cells.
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
