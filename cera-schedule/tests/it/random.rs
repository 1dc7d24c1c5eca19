//! Random loop nests, at awkward shapes, under random schedules. `CERA_SCHEDULE_SEEDS` sets how many.

use cera_interp::Random;
use cera_schedule::{Limits, Schedule, Scheduler};

use crate::harness::Case;

/// 1, primes, and one past a tile.
const EXTENTS: [u32; 9] = [1, 2, 3, 5, 8, 9, 13, 17, 33];

/// A sum of some of `names`, which stays below the buffers' length.
fn index(random: &mut Random, names: &[String]) -> String {
    let terms =
        names.iter().map(|name| format!(" + {}u * {name}", random.pick(&[0, 0, 1, 1, 2, 7, 19])));
    let terms: String = terms.collect();
    format!("{}u{terms}", random.bits() % 3)
}

fn operand(random: &mut Random, names: &[String]) -> String {
    let (buffer, at) = (random.pick(&["a", "b"]), index(random, names));
    match random.bits() % 8 {
        0 => format!("{buffer}[clamp(i32({at}) - 9, 0, 40)]"),
        1 => format!("{buffer}[({at}) % 11u]"),
        2 => format!("{buffer}[5000u - ({at})]"),
        3 => format!("{buffer}[u32(abs(b[{at}]) * 50.0)]"),
        _ => format!("{buffer}[{at}]"),
    }
}

fn statement(random: &mut Random, names: &[String], sum: &str) -> String {
    let [x, z] = [(); 2].map(|()| operand(random, names));
    let at = index(random, names);
    match random.bits() % 10 {
        0 => format!("{sum} = max({sum}, {x} - {z});"),
        1 => format!(
            "if {x} > 0.0 {{ {sum} -= {z}; tally += 3u; }} else {{ other = other * 0.5 + {z}; }}"
        ),
        2 => format!(
            "{{ let at = i32({at}) - 4; if at >= 0 && at < 30 {{ {sum} += a[at] * {x}; }} }}"
        ),
        3 => format!("own[({at}) % 3u] += {x};"),
        4 => format!("tally = tally * 5u + ({at}) / 3u; {sum} += {x};"),
        5 => format!("cursor += 2u; {sum} += b[cursor % 4000u];"),
        _ => format!("{sum} += {x} * {z};"),
    }
}

fn nest(random: &mut Random, names: &mut Vec<String>, sum: &str, depth: u64) -> String {
    if depth == 0 {
        return statement(random, names, sum);
    }
    let (k, trips) = (
        format!("k{depth}"),
        if depth == 1 {
            random.pick(&["p.w", "p.w", "3u"])
        } else {
            random.pick(&["1u", "2u", "5u"])
        },
    );
    let head = match random.bits() % 6 {
        0 => format!("for (var {k} = {trips}; {k} > 0u; {k}--)"),
        1 => format!("for (var {k} = c0 % 3u; {k} <= {trips}; {k} += 2u)"),
        2 => format!("for (var {k} = 0u; {k} != {trips}; {k}++)"),
        _ => format!("for (var {k} = 0u; {k} < {trips}; {k}++)"),
    };
    let skip = if random.bits().is_multiple_of(4) {
        format!("if {k} + c0 < 2u {{ continue; }}")
    } else {
        String::new()
    };
    names.push(k);
    let inner = nest(random, names, sum, depth - 1);
    let more =
        if random.bits().is_multiple_of(3) { statement(random, names, sum) } else { String::new() };
    names.pop();
    format!("{head} {{\n{skip} {inner}\n{more} }}")
}

fn case(random: &mut Random) -> Case {
    let [x, y, z] = [random.pick(&EXTENTS), random.pick(&EXTENTS), random.pick(&[1, 1, 3])];
    let (ids, size, dispatch) = match random.bits() % 3 {
        0 => ("if any(id >= p.xyz) { return; } let c0 = id.x; let c1 = id.y; let c2 = id.z;", [8, 4, 1], [x.div_ceil(8), y.div_ceil(4), z]),
        1 => (
            "let c0 = id.x % p.x; let c1 = id.x / p.x % p.y; let c2 = id.x / (p.x * p.y); if c2 >= p.z { return; }",
            [32, 1, 1], [(x * y * z).div_ceil(32), 1, 1],
        ),
        _ => (
            "let i = group.x * 16u + lane; if i >= p.x * p.y * p.z { return; }
             let c2 = i / (p.x * p.y); let rest = i - c2 * p.x * p.y; let c1 = rest / p.x; let c0 = rest % p.x;",
            [16, 1, 1], [(x * y * z).div_ceil(16) + 1, 1, 1],
        ),
    };
    let out = random.pick(&["y[(c2 * p.y + c1) * p.x + c0]", "y[(c0 * p.z + c2) * p.y + c1]"]);
    let (sum, depth) =
        (if random.bits().is_multiple_of(4) { out } else { "sum" }, random.bits() % 4);
    let loops = nest(random, &mut ["c0", "c1", "c2"].map(String::from).into(), sum, depth);
    let early =
        if random.bits().is_multiple_of(6) { "if a[c0 + c1] < -0.5 { return; }" } else { "" };
    let body = format!(
        "{ids}\nvar sum = b[c1]; var other = 1.0; var tally = c2; var cursor = c0; var own: array<f32, 3>;
{early}\n{loops}\n{out} += sum + other + f32(tally % 64u) + own[c0 % 3u];"
    );
    Case::new("", &body, [x, y, z, random.pick(&EXTENTS)], size, dispatch)
}

fn schedule(random: &mut Random, scheduler: &Scheduler) -> Option<Schedule> {
    let extents = scheduler.extents();
    let mut axes: Vec<usize> = (0..extents.len()).collect();
    let splits = (0..extents.len().min(1 + random.bits() as usize % 3)).map(|_| {
        let axis = axes.remove(random.bits() as usize % axes.len());
        let outputs = random.pick(&[1, 2, 3, 4]).min(extents[axis]);
        format!("a{axis}t{}x{outputs}-", random.pick(&[1, 3, 4, 8]).min(extents[axis] / outputs))
    });
    let name = format!("{}u{}", splits.collect::<String>(), random.pick(&[1, 2, 4, 8, 16]));
    let staged =
        scheduler.named(&format!("{name}-staged")).filter(|_| !random.bits().is_multiple_of(3));
    staged.or_else(|| scheduler.named(&name))
}

#[test]
fn random_nests_keep_their_bits() {
    let count = std::env::var("CERA_SCHEDULE_SEEDS").map_or(24, |count| count.parse().unwrap());
    let (mut compared, mut staged) = (0, 0);
    for seed in 0..count {
        let random = &mut Random(seed);
        let case = case(random);
        let scheduler =
            case.scheduler(Limits::default()).unwrap_or_else(|it| panic!("{it}\n{}", case.source));
        let schedules: Vec<Schedule> =
            (0..3).filter_map(|_| schedule(random, &scheduler)).collect();
        case.compare(&scheduler, &schedules);
        compared += schedules.len() as u64;
        staged += schedules.iter().filter(|it| it.to_string().ends_with("staged")).count() as u64;
    }
    println!("{compared} schedules of {count} kernels, {staged} of them staged");
    assert!(compared >= 2 * count && staged >= count / 4);
}
