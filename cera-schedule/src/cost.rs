//! Guesses how long a schedule takes, so that only a few need be compiled and timed.
//!
//! The time of the busiest core is a sum of four parts: the instructions that it issues, its work in
//! the first cache and workgroup memory, what it pulls from the last cache, and the waits that its
//! other warps do not hide.
//!
//! The figures are a least-squares fit to the logarithms of about 4,000 times on an H100: some 60
//! kernels and shapes, none of them an odd shape of the benchmark. They are weights more than
//! latencies. On another GPU the guess is worse, and the candidates are timed there all the same.

use crate::work::Work;

const CORES: f64 = 132.0;
/// The cycles that any dispatch takes.
const LAUNCH: f64 = 4000.0;
/// For each core: the warps that issue at once, and what it can hold.
const SCHEDULERS: f64 = 4.0;
const WARP_REGISTERS: f64 = 2048.0;
const MOST_WARPS: f64 = 64.0;
const MOST_WORKGROUPS: f64 = 32.0;
const WORKGROUP_BYTES: f64 = 200e3;

pub fn cycles(work: &Work) -> f64 {
    let each = &work.each;
    let in_flight = if work.is_fenced { 1.4 * work.loaded } else { 0.49 * work.loaded.min(128.0) };
    let registers = 9.4 + 4.0 * work.state + 2.4 * work.fetched + in_flight;
    let room = [
        WARP_REGISTERS / registers.min(255.0) / work.warps,
        MOST_WARPS / work.warps,
        MOST_WORKGROUPS,
        WORKGROUP_BYTES / (work.staged_bytes + 1024.0),
    ];
    let resident = room.into_iter().fold(f64::INFINITY, f64::min).max(1.0);
    let workgroups = (work.workgroups / CORES).ceil();
    let warps = workgroups * work.warps;

    let instructions = 0.72 * each.arithmetic
        + 0.61 * (each.loads + each.stores)
        + 2.0 * each.scattered
        + 0.84 * each.shared
        + 1.7 * each.chunks
        + 1.5 * each.rounds;
    let memory = 0.28 * each.lines + 0.32 * each.turns + 2.4 * each.sectors + 0.1 * each.partial;
    // Left to itself, a driver keeps only some loads in flight.
    let is_ahead = work.is_fenced || each.chunks > 0.0;
    let waits = 1.0 + each.waits + if is_ahead { 0.0 } else { each.loads / 72.0 };
    // A long loop misses the instruction cache.
    let misses = (1.0 - 1600.0 / work.body.max(1.0)).max(0.0);
    let latency = 570.0 * waits
        + 310.0 * each.chunks
        + 8.9 * each.barriers
        + 61.0 * each.rounds
        + 2.0 * each.shared
        + (0.1 + 0.54 * misses) * instructions;
    let parts = (warps / SCHEDULERS).ceil() * instructions
        + warps * memory
        + workgroups * each.bytes / 44.0
        + (workgroups / resident).max(1.0) * latency;
    let spills = (registers - 230.0).max(0.0) / 1200.0;
    (1.0 + spills) * (1.0 + work.length / 52000.0) * parts + LAUNCH
}
