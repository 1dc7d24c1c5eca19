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
const FILE: &str = "generated/mix.wgsl.mix_rows.schedules";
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

/// The names of the schedules that a program gets for this variant of `mix.wgsl`.
fn emitted(folder: &Folder, variant: Option<&str>) -> Vec<String> {
    let variant = variant.map(str::to_owned);
    let selection = cera_compiler::Selection { variant, ..Default::default() };
    let program = cera_compiler::program(&folder.path("mix.wgsl"), &selection).unwrap();
    program.schedules.into_iter().map(|schedule| schedule.name).collect()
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
    let tuned = json(&folder, &format!("tune {SHAPE} --set bias=0.5 --emit"));
    let chosen = tuned["schedule"].as_str().filter(|&name| name != "plain");
    assert_eq!(emitted(&folder, None), Vec::from_iter(chosen));
    let tried = tuned["candidates"].as_array().unwrap();
    let listed = Vec::from_iter(tried.iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(listed, [vec!["plain".to_owned()], names(&folder, SHAPE)].concat());
    assert!(tried.iter().all(|it| it["same_bits"] == true && it["gpu_us"].is_f64()), "{tuned}");
    let bench = json(&folder, &format!("bench {SHAPE} --set bias=2"));
    assert_eq!(bench["schedule"], tuned["schedule"]);
}

#[test]
fn emitted_schedules_accumulate_by_shape_and_variant() {
    let folder = folder();
    let twice = "// Variant: twice = TWICE=1\n#ifdef TWICE\n#define GAIN 2.0\n#else\n#define GAIN 3.0\n#endif\nstruct";
    folder.write("mix.wgsl", MIX.replace("= sum;", "= sum * GAIN;").replace("struct", twice));
    let (names, longer) = (names(&folder, SHAPE), SHAPE.replace("67", "99"));
    let [first, second] = [names[0].as_str(), &names[1]];
    let emit =
        |shape: &str, name| folder.cera(&format!("tune {shape} --emit --schedule {name}"), 0);
    assert!(emit(SHAPE, first).0.contains("mix.wgsl.mix_rows.schedules"));
    emit(&longer, first);
    emit(&format!("{SHAPE} --set bias=1"), second);
    assert_eq!(emitted(&folder, None), [second, first]);
    assert!(emitted(&folder, Some("twice")).is_empty());
    emit(&format!("{SHAPE} --variant twice"), first);
    assert_eq!(emitted(&folder, Some("twice")), [first]);

    emit(&longer, "plain");
    folder.refuses(&format!("tune {SHAPE} --emit --schedule fastest"), &names.join(", "));
    folder.refuses(&format!("tune {SHAPE} --set bias=1 --emit -D TWICE"), "--variant");
    folder.refuses("tune mix.wgsl --emit --schedule plain", "needs --set for rows, depth");
    assert_eq!(emitted(&folder, None), [second]);
    emit(SHAPE, "plain");
    assert_eq!(folder.read(FILE), None);
}

#[test]
fn a_stale_schedule_is_never_used_and_a_build_reports_and_keeps_it() {
    let folder = folder();
    let name = names(&folder, SHAPE).remove(0);
    let emit = format!("tune {SHAPE} --emit --schedule {name}");
    let (build, check) = ("build . --no-prove", "build . --no-prove --check");
    folder.cera(build, 0);
    folder.cera(&emit, 0);
    let stored = String::from_utf8(folder.read(FILE).unwrap()).unwrap();
    folder.write("mix.wgsl", format!("{MIX}// A remark.\n"));
    folder.write(FILE, format!("\u{feff}{}", stored.replace('\n', "\r\n")));
    folder.cera(check, 0);
    assert_eq!(emitted(&folder, None), [name.as_str()]);

    let reports = |text: &str, message: &str, code| {
        folder.write(FILE, text);
        assert!(emitted(&folder, None).is_empty());
        assert!(folder.cera(build, code).1.contains(message), "{message}");
        folder.refuses(check, message);
        assert_eq!(folder.read(FILE).unwrap(), text.as_bytes());
    };
    let again = "cargo cera tune --emit --set depth=3 --set rows=67";
    reports(&stored.replace("@compute", "@compute "), again, 0);
    reports(&stored.replace(r#""format": 1"#, r#""format": 2"#), "is in format 2", 1);
    reports(&format!("<<<<<<< ours\n{stored}"), "cannot read", 1);
    folder.refuses(&emit, "cannot read");
    folder.write("mix.wgsl", MIX.replace("fn mix_rows", "fn renamed"));
    reports(&stored, "belongs to no kernel", 0);
    folder.write("mix.wgsl", MIX.replace("sum +=", "sum -="));
    reports(&stored, again, 0);
    folder.cera(&emit, 0);
    folder.cera(check, 0);
    assert_eq!(emitted(&folder, None), [name]);
}
