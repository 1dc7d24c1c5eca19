//! WGSL that naga alone would refuse.

use crate::support::Folder;

const HEADER: &str = "// binding 0: y  u32, write  [4]\n// Dispatch: 1 workgroup\n";

#[test]
fn what_the_standard_or_older_wgpu_allows_keeps_its_meaning() {
    let folder = Folder::new();
    let code = "enable subgroups;\nrequires subgroup_id;\nvar<push_constant> limit: u32;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        fn above() -> u32 { var n = 1u; loop { if n > limit { return n; } n *= 2u; } }
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            y[i] = above() + 10 * subgroupBroadcast(i, 2) + subgroupShuffle(i, 3 - i32(i));
        }";
    folder.write("a.wgsl", format!("{HEADER}{code}"));
    folder.cera("run a.wgsl --set limit=100 --out y=y", 0);
    assert_eq!(folder.read("y").unwrap(), [151u32, 150, 149, 148].map(u32::to_le_bytes).concat());

    folder.write("a.wgsl", code.replace("n *= 2u;", "break;"));
    folder.refuses("check a.wgsl", "`return`");
}

#[test]
fn a_pointer_argument_may_lead_into_any_memory() {
    let folder = Folder::new();
    let code = "requires unrestricted_pointer_parameters;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        struct Grid { count: atomic<u32>, rows: array<array<u32, 4>, 2> }
        var<workgroup> grid: Grid;
        var<workgroup> other: array<u32, 4>;
        fn put(value: u32, to: ptr<workgroup, u32>, scale: u32) { *to = value * scale; }
        fn fill(row: ptr<workgroup, array<u32, 4>>, at: i32, scale: u32) {
            put(u32(at) + 1u, &(*row)[at], scale);
        }
        fn pick(row: ptr<workgroup, array<u32, 4>>, at: u32) -> u32 { return (*row)[at]; }
        fn count(p: ptr<workgroup, atomic<u32>>) { atomicAdd(p, 1000u); }
        fn unused(p: ptr<storage, u32, read_write>) { *p = 0u; }
        fn store(all: ptr<storage, array<u32>, read_write>, at: u32, value: u32) {
            (*all)[arrayLength(all) - 1u - at] = value;
        }
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            var side = i % 2u;
            let row = &grid.rows[side];
            side = 7u;
            fill(row, i32(i), 10u);
            fill(&other, i32(i), 1u);
            count(&grid.count);
            workgroupBarrier();
            store(&y, i, pick(&grid.rows[1], i) + pick(&other, 3u - i) + atomicLoad(&grid.count));
        }";
    folder.write("a.wgsl", format!("{HEADER}{code}"));
    let expected = [4041u32, 4002, 4023, 4004].map(u32::to_le_bytes).concat();
    for flags in ["", " --cpu"] {
        folder.cera(&format!("run a.wgsl --out y=y{flags}"), 0);
        assert_eq!(folder.read("y").unwrap(), expected);
    }
    folder.write("a.wgsl", format!("{HEADER}{}", code.replace("pick(&other,", "pick(&y,")));
    folder.refuses("check a.wgsl", "a.wgsl:");
}
