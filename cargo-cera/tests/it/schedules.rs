//! Listing, printing, forcing and tuning schedules.

use serde_json::Value;

use crate::support::Folder;

const MIX: &str = "\
// binding 0: a       f32, read   [rows][depth]
// binding 1: b       f32, read   [depth]
// binding 2: y       f32, write  [rows]
// binding 3: params  Params
// Dispatch: ceil(rows / 8) workgroups of 8
struct Params { rows: u32, depth: u32, bias: f32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(8)
fn mix_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.rows { return; }
    var sum = params.bias;
    for (var i = 0u; i < params.depth; i++) { sum += a[id.x * params.depth + i] * b[i]; }
    y[id.x] = sum;
}
";
const SHAPE: &str = "mix.wgsl --set rows=67 --set depth=3";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("mix.wgsl", MIX);
    folder
}

fn json(folder: &Folder, line: &str) -> Value {
    let mut command = folder.command(&format!("{line} --json"));
    command.env("CERA_CACHE", folder.path("cache")).env("CERA_SCHEDULE", "1");
    serde_json::from_str(&crate::support::finish(&mut command, 0).0).unwrap()
}

fn names(folder: &Folder, shape: &str) -> Vec<String> {
    serde_json::from_value(json(folder, &format!("explain {shape}"))["schedules"].take()).unwrap()
}

#[test]
fn explain_lists_schedules_or_says_why_there_are_none() {
    let folder = folder();
    let names = names(&folder, SHAPE);
    assert!((1..=12).contains(&names.len()), "{names:?}");
    let (wgsl, _) = folder.cera(&format!("explain {SHAPE} --schedule {}", names[0]), 0);
    assert!(wgsl.starts_with(&format!("// {}, on (", names[0])) && wgsl.contains("@compute"));
    folder.refuses(&format!("explain {SHAPE} --schedule fastest"), &names.join(", "));

    folder.write("racy.wgsl", MIX.replace("y[id.x] = sum", "y[id.x / 2u] = sum"));
    for (shape, reason) in [
        ("mix.wgsl --set rows=67", "none: its shape needs --set for depth"),
        ("racy.wgsl --set rows=67 --set depth=3", "none: "),
    ] {
        assert!(self::names(&folder, shape).is_empty());
        let (text, _) = folder.cera(&format!("explain {shape}"), 0);
        assert!(text.contains(&format!("schedules\n  {reason}")), "{text}");
    }
}

#[test]
fn a_forced_schedule_gives_the_same_output() {
    let folder = folder();
    let bytes = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
    folder.write("a", bytes(&Vec::from_iter((0..67 * 3).map(|at| at as f32))));
    folder.write("b", bytes(&[1.0, 0.0, 2.0]));
    let expected = bytes(&Vec::from_iter((0..67).map(|row| 9.0 * row as f32 + 4.5)));
    let run = format!("run {SHAPE} --set bias=0.5 --in a=a --in b=b --out y=y --schedule");
    let names = names(&folder, SHAPE);
    for name in ["plain", &names[0], &format!("{} --cpu", names[names.len() - 1])] {
        folder.write("y", []);
        folder.cera(&format!("{run} {name}"), 0);
        assert_eq!(folder.read("y").unwrap(), expected, "{name}");
    }
    folder.refuses(&format!("{run} fastest"), &names.join(", "));
    let bench = format!("bench {SHAPE} --set bias=0.5 --schedule {}", names[0]);
    assert_eq!(json(&folder, &bench)["schedule"], names[0]);
}

#[test]
fn tune_tries_each_candidate_and_a_warm_launch_runs_its_choice() {
    let folder = folder();
    let tuned = json(&folder, &format!("tune {SHAPE} --set bias=0.5"));
    let tried = tuned["candidates"].as_array().unwrap();
    let listed = Vec::from_iter(tried.iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(listed, [vec!["plain".to_owned()], names(&folder, SHAPE)].concat());
    assert!(tried.iter().all(|it| it["same_bits"] == true && it["gpu_us"].is_f64()), "{tuned}");
    let bench = json(&folder, &format!("bench {SHAPE} --set bias=2"));
    assert_eq!(bench["schedule"], tuned["schedule"]);
}
