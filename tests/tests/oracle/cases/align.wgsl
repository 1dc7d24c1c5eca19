// A member's `@align` raises its struct's, through aliases and arrays too.
// type: rows: Row by 128
// y: 1 1 1

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
const WIDE = 32;
struct Cell { @align(WIDE) value: u32 }
alias Pair = array<Cell, 2>;
struct Row { @size(8) first: u32, cells: Pair, last: u32 }
@group(0) @binding(0) var<storage, read_write> rows: array<Row>;

@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    rows[1] = Row(1, Pair(Cell(1), Cell(1)), 1);
    y[0] = rows[1].first; y[1] = rows[1].cells[1].value; y[2] = rows[1].last;
}
