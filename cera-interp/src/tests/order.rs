//! Compares the races that are found with the definition, pair by pair, in random programs.

use super::setup::Subject;
use crate::{End, Interpreter, Random};

const LANES: u32 = 64;
const GROUPS: u32 = 2;

/// What some lanes of each workgroup do.
#[derive(Clone, Copy)]
enum Step {
    /// Two lanes, which may be one, use the same element of the buffer or of workgroup memory.
    Use {
        lanes: [u32; 2],
        is_buffer: bool,
        is_own: bool,
        writes: bool,
    },
    Barrier {
        is_buffer: bool,
    },
    /// That of this subgroup.
    Meeting(u32),
}

fn draw(random: &mut Random) -> Step {
    let lanes = [0, 1].map(|_| random.pick(&[0, 1, 2, 32, 33]));
    let (is_buffer, is_own) =
        (random.pick(&[true, false]), random.pick(&[true, true, true, false]));
    match random.bits() % 8 {
        0..3 => Step::Use { lanes, is_buffer, is_own, writes: false },
        3 | 4 => Step::Use { lanes: [lanes[0]; 2], is_buffer, is_own, writes: true },
        5 => Step::Barrier { is_buffer },
        _ => Step::Meeting(lanes[0] / 32),
    }
}

fn source(steps: &[Step]) -> String {
    let lines = steps.iter().map(|step| match *step {
        Step::Use { lanes: [a, b], is_buffer, is_own, writes } => {
            let place = if !is_buffer {
                "tile"
            } else if is_own {
                "y[1u + group.x]"
            } else {
                "y[0]"
            };
            let action = if writes { format!("{place} = 1u") } else { format!("_ = {place}") };
            format!("if l == {a}u || l == {b}u {{ {action}; }}\n")
        }
        Step::Barrier { is_buffer: true } => "storageBarrier();\n".to_owned(),
        Step::Barrier { is_buffer: false } => "workgroupBarrier();\n".to_owned(),
        Step::Meeting(subgroup) => format!("if l / 32u == {subgroup}u {{ subgroupBarrier(); }}\n"),
    });
    format!(
        "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        var<workgroup> tile: u32;
        @compute @workgroup_size({LANES})
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) l: u32) {{\n{}}}",
        lines.collect::<String>()
    )
}

fn races(steps: &[Step]) -> bool {
    let pairs = (0..steps.len()).flat_map(|i| (i..steps.len()).map(move |j| (i, j)));
    pairs.into_iter().any(|(i, j)| {
        let (
            Step::Use { lanes, is_buffer, is_own, writes },
            Step::Use {
                lanes: others,
                is_buffer: also_buffer,
                is_own: also_own,
                writes: also_writes,
            },
        ) = (steps[i], steps[j])
        else {
            return false;
        };
        let is_ordered = |a: u32, b: u32| {
            a == b
                || steps[i..j].iter().any(|between| match *between {
                    Step::Barrier { is_buffer: kind } => kind == is_buffer,
                    Step::Meeting(subgroup) => [a / 32, b / 32] == [subgroup; 2],
                    Step::Use { .. } => false,
                })
        };
        let is_one_place = is_buffer == also_buffer && (!is_buffer || is_own == also_own);
        let are_ordered = lanes.iter().all(|&a| others.iter().all(|&b| is_ordered(a, b)));
        is_one_place && (writes || also_writes) && (is_buffer && !is_own || !are_ordered)
    })
}

#[test]
fn a_race_is_found_if_and_only_if_there_is_one() {
    let (mut random, mut counts) = (Random(1), [0; 2]);
    for _ in 0..150 {
        // Most steps that would race are drawn again, so that long histories come about.
        let mut steps = Vec::new();
        while steps.len() < 12 && !races(&steps) {
            steps.push(draw(&mut random));
            if races(&steps) && !random.bits().is_multiple_of(4) {
                steps.pop();
            }
        }
        let text = source(&steps);
        let subject = Subject::new(&text, [GROUPS, 1, 1], &[]);
        let trial = subject.trial(0, vec![8; subject.contract.bindings.len()], [1; 3]);
        let interpreter = Interpreter::new(&subject.module, &subject.info, &subject.contract);
        let groups: Vec<_> = (0..GROUPS).map(|x| [x, 0, 0]).collect();
        let end = interpreter.run_workgroups(&trial, &groups, &|_| true, &mut 1_000_000);
        assert!(matches!(end, Ok(_) | Err(End::Fault(_))), "{text}");
        assert_eq!(end.is_err(), races(&steps), "{text}");
        counts[usize::from(end.is_err())] += 1;
    }
    assert!(counts.iter().all(|&count| count > 30), "{counts:?}");
}
