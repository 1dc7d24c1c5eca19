//! Draws loop nests, awkward shapes and schedules. The tests on a device include this file too.
//!
//! A kernel has an output for each `c0 < p.x`, `c1 < p.y` and `c2 < p.z`, and its innermost loop
//! mostly runs `p.w` times. It declares those of these buffers that it uses:
//!
//! ```text
//! a, b   long enough for any index; the header states only a's length
//! v      the same, of vec4
//! image  [p.z][p.y][p.x]      rows  [p.y][p.w]      columns  [p.w][p.x]
//! y, z   the outputs; z may be of vec4
//! ```
//!
//! On small integers, none of its floats is rounded.

use std::ops::Range;

use cera_interp::Random;
use cera_schedule::{Limits, Schedule, Scheduler};

use super::case::{Buffer, Case};

/// 1, primes, and one past a tile.
const ODD: [u32; 8] = [1, 2, 3, 5, 9, 13, 17, 33];
const WHOLE_VECTORS: [u32; 5] = [4, 8, 12, 16, 32];
/// The words that may end a schedule's name, in their order.
const MOVES: [&str; 4] = ["staged2", "staged", "fenced", "interior"];

/// Those of `CERA_SCHEDULE_SEEDS`, which is a count or `FIRST..END`, or else the first `count`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(seeds) = std::env::var("CERA_SCHEDULE_SEEDS") else { return 0..count };
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    first.parse().unwrap()..end.parse().unwrap()
}

/// A kernel, and a few of its schedules: two of no merit, and a candidate if it has any.
pub fn draw(seed: u64) -> (Case, Scheduler, Vec<Schedule>) {
    let random = &mut Random(seed);
    let case = if seed % 4 == 3 { reduction(random) } else { elementwise(random) };
    let scheduler = case.scheduler(Limits::default());
    let scheduler = scheduler.unwrap_or_else(|it| panic!("seed {seed}: {it}\n{}", case.source));
    let mut schedules =
        Vec::from_iter((0..40).filter_map(|_| schedule(random, &scheduler)).take(2));
    let mut candidates = scheduler.candidates();
    if !candidates.is_empty() {
        schedules.push(candidates.swap_remove(random.bits() as usize % candidates.len()));
    }
    (case, scheduler, schedules)
}

fn one_in(random: &mut Random, times: u64) -> bool {
    random.bits().is_multiple_of(times)
}

fn schedule(random: &mut Random, scheduler: &Scheduler) -> Option<Schedule> {
    let extents = scheduler.extents();
    let mut axes: Vec<usize> = (0..extents.len()).collect();
    let splits = (0..extents.len().min(1 + random.bits() as usize % 3)).map(|_| {
        let axis = axes.remove(random.bits() as usize % axes.len());
        let outputs = random.pick(&[1, 2, 3, 4, 4, 8]).min(extents[axis]);
        let threads = random.pick(&[1, 3, 4, 8, 64]).min(extents[axis] / outputs);
        // A name leaves out the usual run.
        let usual = if axes.len() + 1 == extents.len() { 1 } else { outputs };
        let run = Some(random.pick(&[1, 2, 4, 4]))
            .filter(|&it| outputs.is_multiple_of(it) && it != usual);
        format!("a{axis}t{threads}x{outputs}{}-", run.map_or(String::new(), |it| format!("v{it}")))
    });
    let mut name = format!("{}u{}", splits.collect::<String>(), random.pick(&[1, 2, 4, 8, 16]));
    for word in MOVES {
        let longer = format!("{name}-{word}");
        if !one_in(random, 3) && scheduler.named(&longer).is_some() {
            name = longer;
        }
    }
    scheduler.named(&name)
}

/// The integers in scope: the output's coordinates, then the counters, the innermost last.
type Names = Vec<String>;

/// A sum of some of `names`, which stays below 5000.
fn index(random: &mut Random, names: &Names) -> String {
    let terms =
        names.iter().map(|name| format!(" + {}u * {name}", random.pick(&[0, 0, 1, 1, 2, 4, 19])));
    let terms: String = terms.collect();
    format!("{}u{terms}", random.pick(&[0, 0, 1, 2, 4]))
}

/// The innermost counter, as an index below `p.w`.
fn step(names: &Names) -> &'static str {
    match names.last().map(String::as_str) {
        Some("k") => "k",
        Some("k1") => "min(k1, p.w - 1u)",
        _ => "(p.w - 1u)",
    }
}

/// The signed coordinates of a pixel near the output's own, which may lie outside the image.
fn neighbour(random: &mut Random, names: &Names) -> [String; 2] {
    ["c0", "c1"].map(|own| {
        let counter = names.get(3 + random.bits() as usize % 3).map_or("0u", String::as_str);
        format!("(i32({own}) + i32({counter}) - {})", random.bits() % 3)
    })
}

fn operand(random: &mut Random, names: &Names) -> String {
    let (buffer, at, k) = (random.pick(&["a", "a", "b"]), index(random, names), step(names));
    match random.bits() % 18 {
        0 => format!("{buffer}[clamp(i32({at}) - 9, 0, 40)]"),
        1 => format!("{buffer}[({at}) % 11u]"),
        2 => format!("{buffer}[5000u - ({at})]"),
        3 => format!("{buffer}[u32(abs(b[{at}]) * 50.0)]"),
        4 => format!("{buffer}[({at}) / {}u]", random.pick(&[2, 3, 4])),
        5 => format!("{buffer}[i32({at}) + i32(c0) - i32(c0 / 2u)]"),
        6 => format!("v[{at}].{}", random.pick(&["x", "y", "z", "w"])),
        7 => format!("v[({at}) / 4u][({at}) % 4u]"),
        8 => {
            let [x, y] = neighbour(random, names);
            let row = format!("c2 * p.y + u32(clamp({y}, 0, i32(p.y) - 1))");
            format!("image[({row}) * p.x + min(u32(max({x}, 0)), p.x - 1u)]")
        }
        9 => "image[(c2 * p.y + c1) * p.x + c0]".to_owned(),
        10..=12 => format!("rows[c1 * p.w + {k}]"),
        13..=15 => format!("columns[{k} * p.x + c0]"),
        _ => format!("{buffer}[{at}]"),
    }
}

/// A load from the image that is padded with zeros, in one of the ways that people write that.
fn padded(random: &mut Random, names: &Names, sum: &str, weight: &str) -> String {
    let [x, y] = neighbour(random, names);
    let pixel = "image[(i32(c2 * p.y) + py) * i32(p.x) + px]";
    let inside = "px >= 0 && px < i32(p.x) && py >= 0 && py < i32(p.y)";
    let load = match random.bits() % 3 {
        0 => format!("if {inside} {{ {sum} += {pixel} * {weight}; }}"),
        1 => format!("var t = 0.0; if {inside} {{ t = {pixel}; }} {sum} += t * {weight};"),
        _ => format!("if u32(px) < p.x {{ if u32(py) < p.y {{ {sum} += {pixel} * {weight}; }} }}"),
    };
    format!("{{ let px = {x}; let py = {y}; {load} }}")
}

fn statement(random: &mut Random, names: &Names, sum: &str) -> String {
    let [x, z] = [(); 2].map(|()| operand(random, names));
    let (at, k) = (index(random, names), step(names));
    match random.bits() % 16 {
        0 => format!("{sum} = max({sum}, {x} - {z});"),
        1 => {
            format!("if {x} > 0.0 {{ {sum} -= {z}; tally += 3u; }} else {{ other = {z} - other; }}")
        }
        2 => format!(
            "{{ let at = i32({at}) - 4; if at >= 0 && at < 30 {{ {sum} += a[at] * {x}; }} }}"
        ),
        3 => format!("own[({at}) % 3u] += {x};"),
        4 => format!("tally = tally * 5u + ({at}) / 3u; {sum} += {x};"),
        5 => format!("cursor += 2u; {sum} += b[cursor % 4000u];"),
        6..=8 => padded(random, names, sum, &x),
        9 => format!("quad += v[{at}] * {x};"),
        10 => format!("{sum} += dot(v[{at}], v[{}].wzyx);", index(random, names)),
        11 | 12 => format!("{sum} += rows[c1 * p.w + {k}] * columns[{k} * p.x + c0];"),
        _ => format!("{sum} += {x} * {z};"),
    }
}

fn nest(random: &mut Random, names: &mut Names, sum: &str, depth: u64) -> String {
    if depth == 0 {
        return statement(random, names, sum);
    }
    let trips = random.pick(if depth == 1 { &["p.w", "p.w", "3u"] } else { &["1u", "2u", "5u"] });
    let form = random.bits() % 8;
    let k = if trips == "p.w" && form > 1 { "k".to_owned() } else { format!("k{depth}") };
    let head = match form {
        0 => format!("for (var {k} = {trips}; {k} > 0u; {k}--) {{"),
        1 => format!("for (var {k} = c0 % 3u; {k} <= {trips}; {k} += 2u) {{"),
        2 => format!("for (var {k} = 0u; {k} != {trips}; {k}++) {{"),
        3 => format!("for (var s = -1; s < i32({trips}) - 1; s++) {{ let {k} = u32(s + 1);"),
        _ => format!("for (var {k} = 0u; {k} < {trips}; {k}++) {{"),
    };
    let skip =
        if one_in(random, 4) { format!("if {k} + c0 < 2u {{ continue; }}") } else { String::new() };
    names.push(k);
    let inner = nest(random, names, sum, depth - 1);
    let more = if one_in(random, 3) { statement(random, names, sum) } else { String::new() };
    names.pop();
    format!("{head}\n{skip} {inner}\n{more} }}")
}

/// 4 divides all of the extents but `p.z`, none of them, or some.
fn shape(random: &mut Random) -> [u32; 4] {
    let odds = random.pick(&[0, 1, 1, 2]);
    let [x, y, w] = [(); 3].map(|()| {
        if random.bits() % 2 < odds { random.pick(&ODD) } else { random.pick(&WHOLE_VECTORS) }
    });
    [x, y, random.pick(&[1, 1, 3]), w]
}

/// The buffers that `body` uses. `outputs` are `y` and `z`.
fn buffers(random: &mut Random, body: &str, params: [u32; 4], outputs: [Buffer; 2]) -> Vec<Buffer> {
    let [x, y, z, w] = params;
    let inputs = [
        Buffer::input("a", random.pick(&[6000, 6000, 6001, 6002])),
        Buffer { is_exact: false, ..Buffer::input("b", 6000) },
        Buffer { width: 4, ..Buffer::input("v", 5000) },
        Buffer::input("image", x * y * z),
        Buffer::input("rows", y * w),
        Buffer::input("columns", w * x),
    ];
    let is_used = |it: &Buffer| body.contains(&format!("{}[", it.name));
    inputs.into_iter().chain(outputs).filter(is_used).collect()
}

const LOCALS: &str = "var sum = 2.0; var other = 1.0; var tally = c2; var cursor = c1;
var own: array<f32, 3>; var quad: vec4f;";
const RESULT: &str = "sum + other + f32(tally % 64u) + own[c1 % 3u] + quad.x - quad.w";

/// Each invocation computes its own outputs.
fn elementwise(random: &mut Random) -> Case {
    let params @ [x, y, z, _] = shape(random);
    let (ids, size, dispatch) = match random.bits() % 4 {
        0 => (
            "if any(id >= p.xyz) { return; } let c0 = id.x; let c1 = id.y; let c2 = id.z;",
            [8, 4, 1],
            [x.div_ceil(8), y.div_ceil(4), z],
        ),
        1 => (
            "let c0 = id.x % p.x; let c1 = id.x / p.x % p.y; let c2 = id.x / (p.x * p.y); if c2 >= p.z { return; }",
            [32, 1, 1],
            [(x * y * z).div_ceil(32), 1, 1],
        ),
        2 => (
            "let i = i32(id.x); if i >= i32(p.x * p.y) { return; }
let c1 = u32(i % i32(p.y)); let c0 = u32(i / i32(p.y)); let c2 = id.y;",
            [64, 1, 1],
            [(x * y).div_ceil(64), z, 1],
        ),
        _ => (
            "let i = group.x * 16u + lane; if i >= p.x * p.y * p.z { return; }
let c2 = i / (p.x * p.y); let rest = i - c2 * p.x * p.y; let c1 = rest / p.x; let c0 = rest % p.x;",
            [16, 1, 1],
            [(x * y * z).div_ceil(16) + 1, 1, 1],
        ),
    };
    let places = ["(c2 * p.y + c1) * p.x + c0", "(c0 * p.z + c2) * p.y + c1"];
    let [own, second] = [(); 2].map(|()| random.pick(&[places[0], places[0], places[1]]));
    let out = format!("y[{own}]");
    let (sum, depth) = (if one_in(random, 4) { &out } else { "sum" }, random.bits() % 4);
    let loops = nest(random, &mut ["c0", "c1", "c2"].map(String::from).into(), sum, depth);
    let early = if one_in(random, 6) { "if a[c0 + c1] < -0.5 { return; }" } else { "" };
    let store = match random.bits() % 4 {
        0 => format!("{out} += {RESULT};"),
        1 => format!("{out} = max({out} * 0.5, {RESULT});"),
        _ => format!("{out} = {RESULT};"),
    };
    let (width, times, more) = match random.bits() % 8 {
        0 => (1, 1, format!("z[{second}] = other - sum;")),
        1 => (1, 1, format!("if sum > 2.0 {{ z[{second}] *= sum; }}")),
        2 => (1, 2, format!("z[2u * ({second})] = sum; z[2u * ({second}) + 1u] -= other;")),
        3 => (4, 1, format!("z[{second}] += quad + sum;")),
        4 => (4, 1, format!("z[{second}].y = sum;")),
        _ => (1, 1, String::new()),
    };
    let body = format!("{ids}\n{LOCALS}\n{early}\n{loops}\n{store}\n{more}");
    let len = x * y * z;
    let outputs = [Buffer::output("y", len), Buffer { width, ..Buffer::output("z", times * len) }];
    Case::on(buffers(random, &body, params, outputs), "", &body, params, size, dispatch)
}

/// A workgroup reduces one row along `c0`, and may then go over it again.
fn reduction(random: &mut Random) -> Case {
    let [x, y, z, w] = shape(random);
    let (x, y, size) = (x * random.pick(&[1, 3, 4]), y.min(5), random.pick(&[4, 16, 32, 64]));
    let names = &mut ["c0", "c1", "c2"].map(String::from).into();
    let row = format!("for (var c0 = lane; c0 < p.x; c0 += {size}u)");
    let own = "(c2 * p.y + c1) * p.x + c0";
    let depth = u64::from(one_in(random, 4));
    let term = nest(random, names, "sum", depth);
    let join = random.pick(&["parts[lane] + parts[lane + s]", "max(parts[lane], parts[lane + s])"]);
    let tree = match random.bits() % 3 {
        0 => format!(
            "if lane == 0u {{ var all = 0.0; for (var i = 0u; i < {size}u; i++) {{ all += parts[i]; }} parts[0] = all; }}
workgroupBarrier();"
        ),
        _ => format!(
            "for (var s = {size}u / 2u; s > 0u; s >>= 1u) {{
if lane < s {{ parts[lane] = {join}; }} workgroupBarrier(); }}"
        ),
    };
    let reduce = |part: &str| format!("parts[lane] = {part}; workgroupBarrier();\n{tree}");
    let again = match random.bits() % 2 {
        0 => format!(
            "workgroupBarrier(); var spread = 0.0;
{row} {{ spread += abs(image[{own}] - total); }}\n{}",
            reduce("spread")
        ),
        _ => String::new(),
    };
    let first = "if lane == 0u { z[c2 * p.y + c1] = total + parts[0]; }";
    let rest = format!(
        "{row} {{ y[{own}] {} image[{own}] * total - parts[0]; }}",
        random.pick(&["=", "+="])
    );
    let stores = random.pick(&[[first, ""], ["", &rest], [first, &rest]]).join("\n");
    let (ids, dispatch) = match random.bits() % 2 {
        0 => ("let c1 = group.x; let c2 = group.y;", [y, z, 1]),
        _ => ("let c1 = group.x % p.y; let c2 = group.x / p.y;", [y * z, 1, 1]),
    };
    let body = format!(
        "{ids}\n{LOCALS}\n{row} {{ sum += image[{own}]; {term} }}\n{}\nlet total = parts[0];\n{again}\n{stores}",
        reduce(RESULT)
    );
    let (params, shared) = ([x, y, z, w], format!("var<workgroup> parts: array<f32, {size}>;"));
    let outputs = [Buffer::output("y", x * y * z), Buffer::output("z", y * z)];
    Case::on(
        buffers(random, &body, params, outputs),
        &shared,
        &body,
        params,
        [size, 1, 1],
        dispatch,
    )
}
