//! Divergent barriers and short dispatches. To add a case, add a paragraph in `tests/hazards/`.

use cera_compiler::Diagnostics;
use cera_compiler::internal::Shader;
use cera_compiler::internal::source::SourceFile;

const KERNEL: &str = "\
//   binding 0: x     f32, read        [n]
//   binding 1: y     f32, read-write  [n][k]
//   binding 2: out   f32, write       [n]
//   binding 3: ends  u32, read        [n]
//   binding 4: params Params
HEADER
// cera: allow(never_written, flat_axis) the cases share these lines
struct Params { n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> ends: array<u32>;
@group(0) @binding(4) var<uniform> p: Params;
var<workgroup> tile: array<u32, 64>;
var<private> own: u32;
fn meet() { workgroupBarrier(); }
fn first(at: u32) -> f32 { if at > 1u { return 0.0; } return x[at]; }
fn add(to: ptr<function, u32>, more: u32) { *to += more; }
@compute @workgroup_size(SIZE)
fn main(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
) {
    _ = p.n;
BODY
}";

fn findings(name: &str, text: &str) -> Diagnostics {
    let shader = Shader::compile(&SourceFile::new(name, text), None, &Default::default());
    let shader = shader.unwrap_or_else(|errors| panic!("{errors}"));
    let kernel = shader.kernel(shader.entry(None).unwrap());
    kernel.map_or_else(|errors| errors, |kernel| kernel.warnings().clone())
}

/// Compares the first line of each paragraph with what `show` makes of its kernel.
fn follow(cases: &str, dispatch: &str, show: impl Fn(&str) -> String) {
    let mut wrong = Vec::new();
    for case in cases.replace('\r', "").split("\n\n=").skip(1) {
        let (wanted, code) = case.split_once('\n').unwrap();
        let (header, body): (Vec<_>, Vec<_>) = code.lines().partition(|it| it.starts_with("//"));
        let text = KERNEL
            .replace("HEADER", &(dispatch.to_owned() + &header.join("\n")))
            .replace("SIZE", if code.contains("of (8, 8)") { "8, 8" } else { "64" })
            .replace("BODY", &body.join("\n"));
        let got = show(&text);
        wrong.extend((got != wanted.trim()).then(|| format!("{code}\ngives: {got}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

/// Each finding's kind and places.
fn places(findings: &Diagnostics) -> String {
    let parts = findings.iter().flat_map(|finding| {
        let kind = finding.name.map_or("error".to_owned(), |name| name.to_string());
        let places =
            finding.labels.iter().map(|it| it.span.text().trim_end_matches(';').to_owned());
        std::iter::once(kind).chain(places)
    });
    parts.collect::<Vec<_>>().join(" | ")
}

#[test]
fn a_barrier_is_an_error_only_where_invocations_are_seen_to_part() {
    let dispatch = "// Dispatch: ceil(n / 64) workgroups of 64\n";
    follow(include_str!("../hazards/barriers.txt"), dispatch, |it| places(&findings("a.wgsl", it)));
}

#[test]
fn a_short_dispatch_is_refused_and_its_mend_is_not() {
    follow(include_str!("../hazards/dispatches.txt"), "", |text| {
        let found = findings("a.wgsl", text);
        let Some(mend) = found.first().and_then(|it| it.help[0].strip_prefix("write `Dispatch: "))
        else {
            return found.to_string();
        };
        let (mend, line) = (mend.trim_end_matches('`'), found[0].labels[0].span.line());
        let mended =
            text.replace(text.lines().nth(line - 1).unwrap(), &format!("// Dispatch: {mend}"));
        format!("{mend}{}", findings("a.wgsl", &mended))
    });
}

#[test]
fn slang_and_glsl_are_refused_at_their_own_lines() {
    let slang = "// binding 0: y f32, write [n]\n// binding 1: params (n)
        // Dispatch: ceil(n / DIVISOR) workgroups of 32
        [[vk::binding(0)]] RWStructuredBuffer<float> y; struct P { uint n; };
        [[vk::binding(1)]] ConstantBuffer<P> p;
        [shader(\"compute\")] [numthreads(32, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
            if (id.x >= p.n) return;
            BARRIER
            y[id.x] = 1.0;
        }";
    let glsl = "#version 450\n// binding 0: y f32, write [n]\n// binding 1: params (n)
        // Dispatch: ceil(n / DIVISOR) workgroups of 32
        layout(local_size_x = 32) in; layout(binding = 0) buffer Y { float y[]; };
        layout(binding = 1) uniform P { uint n; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            if (i >= n) return;
            BARRIER
            y[i] = 1.0;
        }";
    let languages = [
        (
            cfg!(feature = "slang"),
            "a.slang",
            slang,
            "GroupMemoryBarrierWithGroupSync()",
            "id.x >= p.n",
        ),
        (cfg!(feature = "glsl"), "a.comp", glsl, "barrier()", "i >= n"),
    ];
    for (_, name, text, barrier, guard) in languages.into_iter().filter(|it| it.0) {
        let dir = tempfile::tempdir().unwrap();
        let text = text.replace("DIVISOR", "64").replace("BARRIER", &format!("{barrier};"));
        let path = dir.path().join(name);
        std::fs::write(&path, &text).unwrap();
        let guard = format!("if ({guard}) return");
        assert_eq!(
            places(&findings(path.to_str().unwrap(), &text)),
            format!("error | {barrier} | {guard} | error | ceil(n / 64) | {guard}")
        );
    }
}

#[test]
fn each_finding_says_what_to_type() {
    let kernels = [
        ("ceil(n / 64)", "if id.x >= p.n { return; }\nworkgroupBarrier();"),
        ("ceil(n / 64)", "if tile[0] > 0u { storageBarrier(); }"),
        ("n / 64", "if id.x < p.n { out[id.x] = 0.0; }"),
    ];
    let shown = kernels.map(|(count, body)| {
        let header = format!("// Dispatch: {count} workgroups");
        let text = KERNEL.replace("HEADER", &header).replace("SIZE", "64").replace("BODY", body);
        findings("a.wgsl", &text).to_string()
    });
    insta::assert_snapshot!(shown.join("\n\n"));
}
