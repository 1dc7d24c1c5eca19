//! Each fault, in each language, with the user's lines and names.

use cera_runtime::{Bound, Call, Kernel};

use super::*;

/// The lines before the body, in each language.
const HEAD: u32 = 7;

/// Runs `body` in two workgroups of 4. It has `i` (the global id), `t` (the local one), the input
/// `ids`, which holds 0 to 7, the output `y` of 8, and `tile2` of 4.
fn run(extension: &str, assumes: &str, body: &str) -> Result<()> {
    let declarations = match extension {
        "wgsl" => {
            "@group(0) @binding(0) var<storage> ids: array<u32>; \
             @group(0) @binding(1) var<storage, read_write> y: array<u32>; \
             var<workgroup> tile2: array<u32, 4>; var<workgroup> total: atomic<u32>;
             @compute @workgroup_size(4) fn probe(@builtin(global_invocation_id) id: vec3u) {
             let i = id.x; let t = i % 4u;"
        }
        "slang" => {
            "[[vk::binding(0)]] StructuredBuffer<uint> ids; \
             [[vk::binding(1)]] RWStructuredBuffer<uint> y; groupshared uint tile2[4];
             [shader(\"compute\")] [numthreads(4, 1, 1)] void probe(uint3 id : SV_DispatchThreadID) {
             uint i = id.x, t = i % 4u;"
        }
        _ => {
            "#version 450
             layout(local_size_x = 4) in; layout(binding = 0) readonly buffer I { uint ids[]; }; \
             layout(binding = 1) buffer Y { uint y[]; }; shared uint tile2[4];
             void main() { uint i = gl_GlobalInvocationID.x, t = i % 4u;"
        }
    };
    let barrier = match extension {
        "wgsl" => "workgroupBarrier()",
        "slang" => "GroupMemoryBarrierWithGroupSync()",
        _ => "barrier()",
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("probe.{extension}"));
    let source = format!(
        "// binding 0: ids u32, read [8]\n// binding 1: y u32, write [8]\n// Assumes: {assumes}\n\
         // Dispatch: 2 workgroups of 4\n{declarations}\n{}\n}}\n",
        body.replace("BARRIER", barrier)
    );
    std::fs::write(&path, source).unwrap();
    let program = cera_compiler::program(&path, &Default::default());
    let (gpu, kernel) = (cpu(), Kernel::new(program.unwrap_or_else(|errors| panic!("{errors}"))));
    let (ids, mut y) = (gpu.upload(&[0u32, 1, 2, 3, 4, 5, 6, 7])?, gpu.upload(&[9u32; 8])?);
    let outcome = gpu.launch(Call::new(&kernel, &[], &[Bound::input(&ids), Bound::output(&mut y)]));
    if let Err(Error::Cpu(_)) = outcome {
        assert_eq!(gpu.download(&y)?, [9; 8], "a launch with a fault changes nothing");
    }
    outcome
}

/// Each fault's kind, a body with it, the lines of the body to blame, and a part of the message.
const FAULTS: [(FindingKind, &str, &[u32], &str); 7] = [
    (FindingKind::OutOfBounds, "y[i] = 0u;\ny[i] = ids[i + 1u];", &[2], "7 reads ids[8] of 8"),
    (FindingKind::Race, "y[i] = ids[i];\nif (i == 6u) { y[1] = 0u; }", &[1, 2], "y[1]"),
    (FindingKind::Race, "y[i] = ids[i];\nif (i == 1u) { y[6] = 0u; }", &[1, 2], "y[6]"),
    (FindingKind::WorkgroupRace, "tile2[t] = ids[i];\ny[i] = tile2[3u - t];", &[1, 2], "tile2["),
    (FindingKind::DivergentBarrier, "y[i] = 0u; if (ids[i] < 6u) {\nBARRIER; }", &[2], "barrier"),
    (FindingKind::UnwrittenRead, "if (i > 0u) { y[i] = 1u; }\ny[i] += ids[i];", &[2], "y[0]"),
    (FindingKind::Unwritten, "if (ids[i] < 6u) {\ny[i] = 0u; }", &[2], "y[6]"),
];

fn finds_each_fault(extension: &str) {
    for (kind, body, lines, words) in FAULTS {
        let finding = found(run(extension, "ids < 8", body));
        let message = finding.to_string();
        assert!(finding.kind == kind && message.contains(words), "{body}\n{message}");
        for line in lines {
            let source =
                body.lines().nth(*line as usize - 1).unwrap().trim_start_matches("BARRIER");
            let place = format!("probe.{extension}:{}", HEAD + line);
            assert!(message.contains(&place) && message.contains(source), "{body}\n{message}");
        }
    }
    let finding = found(run(extension, "ids >= 0, ids < 7", "y[i] = ids[i];"));
    assert_eq!((finding.kind, finding.line.unwrap().line), (FindingKind::Assumption, 3));

    let body = "if (t > 0u) { tile2[t] = ids[i]; }\nBARRIER;\ny[i] = tile2[t];";
    match run(extension, "ids < 8", body) {
        Ok(()) => assert_eq!(extension, "wgsl", "only WGSL zeroes workgroup memory"),
        outcome => assert_eq!(found(outcome).line.unwrap().line, HEAD + 3),
    }
}

#[test]
fn wgsl() {
    finds_each_fault("wgsl");
    let finding =
        found(run("wgsl", "ids < 8", "atomicAdd(&total, ids[i]);\ny[i] = atomicLoad(&total);"));
    assert_eq!(finding.kind, FindingKind::UnfencedAtomic);
}

#[test]
fn slang() {
    finds_each_fault("slang");
}

#[test]
#[cfg(feature = "glsl")]
fn glsl() {
    finds_each_fault("comp");
}

#[test]
fn a_failed_assert_is_an_error_with_its_line() {
    let error = run("wgsl", "ids < 8", "assert(ids[i] < 7u);\ny[i] = ids[i + 1u];").unwrap_err();
    let Error::Assert(failed) = error else { panic!("{error}") };
    assert_eq!((failed.line, failed.invocation), (HEAD + 1, [7, 0, 0]));
}

#[test]
fn an_allow_excuses_its_own_property_on_its_own_line() -> Result<()> {
    for (property, before, line) in [
        ("bounds", "", "y[i] = ids[i + 1u];"),
        ("races", "y[i] = ids[i];", "if (i == 6u) { y[1] = 0u; }"),
        ("races", "tile2[t] = ids[i];", "y[i] = tile2[3u - t];"),
        ("barriers", "y[i] = 0u;", "if (ids[i] < 6u) { BARRIER; }"),
        ("coverage", "", "if (ids[i] < 6u) { y[i] = 0u; }"),
    ] {
        let allow = |property| format!("// cera: allow({property}) it is meant");
        run("wgsl", "ids < 8", &format!("{before}\n{line} {}", allow(property)))?;
        found(run("wgsl", "ids < 8", &format!("{before}\n{line} {}", allow("division"))));
        let elsewhere = format!("{before}\n{line}\n_ = ids[0]; {}", allow(property));
        found(run("wgsl", "ids < 8", &elsewhere));
    }
    Ok(())
}
