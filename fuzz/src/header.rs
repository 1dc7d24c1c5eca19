//! The header, its expressions and the check behind it. An input is a WGSL file.

use cera_compiler::internal::driver;
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{CheckedKernel, Shader, check, front, header};
use cera_contract::{Contract, Expr};

use crate::{Target, files};

pub const TARGET: Target = Target {
    name: "header",
    run,
    samples,
    words: "\n// ~\n//     ~/*~*/~binding 0: ~binding 1: ~group 1 ~set 1, ~@binding(0) ~t0: ~u1: ~buffer 0:\
        ~Bind group 1:~params~params: ~Dispatch: ~Where: ~Requires: ~Host: ~Variant: ~ workgroups~ of 64\
        ~ threads~, folded to 2-D~by the caller~one thread per ~ where ~Single workgroup~ceil(~min(~max(\
        ~len(~len >= ~.div_ceil(~ × ~·~ x ~ && ~ || ~ == ~ <= ~ % ~read~write~read-write~f32~f16~u32~f32|f16\
        ~vec4<f32>~array<~uint4 x 2~StructuredBuffer<~texture~sampler~packed~ words~ floats~ elements~ bytes\
        ~at least ~length ~ are each ~_bits~_pad~<unused>~asuint(~.x = ~[1] = (~[n]~`~é~—~≥~⌈~4294967296\
        ~## Bindings~\n// 0 ~ | ~ in y~ >> ~, rounded up~ per ~ each~Constraints: ~cera: allow(~\n#if 0\n~\n#endif\n\
        ~18446744073709551616~170141183460469231731687303715884105727",
};

/// Short code, so that most changes to a sample fall on its header.
const CODE: &str = "
@group(0) @binding(0) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(1) var<uniform> params: vec4u;
override W = 64u;
@compute @workgroup_size(W)
fn main() { let m = params.x / 2; y[m].x = bitcast<f32>(params.y); }
";

fn samples() -> Vec<Vec<u8>> {
    let mut samples = files::read_all(&["cera-compiler/tests/headers", "tests/shaders"], &["wgsl"]);
    let [shape, params, dispatch] = ["[n]", "(n, gain_bits)", "ceil(n / W) workgroups of W"];
    let manual = std::fs::read_to_string(files::ours("docs/header.md")).unwrap();
    let spellings = |row: &'static str| {
        let rows = manual.lines().filter(move |line| line.starts_with(row));
        rows.flat_map(|line| line.split('`').skip(1).step_by(2))
    };
    let headers = (spellings("| a shape").map(|it| [it, params, dispatch, ""]))
        .chain(spellings("| params").map(|it| [shape, it, dispatch, ""]))
        .chain(spellings("| a dispatch").map(|it| [shape, params, it, ""]))
        .chain(
            spellings("| `").filter(|it| it.contains(':')).map(|it| [shape, params, dispatch, it]),
        );
    samples.extend(headers.map(|[shape, params, dispatch, other]| {
        format!(
            "// binding 0: y f32, write {shape}\n// binding 1: params {params}\n\
             // Dispatch: {dispatch}\n// {other}\n{CODE}"
        )
        .into_bytes()
    }));
    samples
}

fn run(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    if text.contains("include") {
        return false;
    }
    for expr in text.lines().filter_map(|line| line.split_once(':')?.1.parse::<Expr>().ok()) {
        assert_eq!(expr.to_string().parse::<Expr>().ok().as_ref(), Some(&expr), "{expr}");
    }
    let file = SourceFile::new("a.wgsl", &text);
    if let Err(errors) = header::variants(&file) {
        assert!(!errors.to_string().is_empty());
    }
    let Ok(shader) = Shader::compile(&file, None, &front::FrontOptions::default()) else {
        return false;
    };
    let unit = shader.unit();
    let mut understood = false;
    for entry in &unit.entries {
        let checked = check::check(unit, entry);
        assert!(checked.contract.is_some() || checked.diagnostics.has_errors());
        assert_eq!(checked.diagnostics.to_string().is_empty(), checked.diagnostics.is_empty());
        understood |= checked.contract.is_some();
        if !checked.diagnostics.has_errors() {
            use_kernel(&shader.kernel_with_hazards(entry).unwrap().0);
        }
    }
    understood
}

/// Does what the macro and the commands do with a kernel that has passed its check.
pub fn use_kernel(kernel: &CheckedKernel) {
    let contract = kernel.contract();
    let json = serde_json::to_string(contract).unwrap();
    assert_eq!(serde_json::from_str::<Contract>(&json).as_ref().unwrap(), contract);
    assert!(!check::print(kernel.unit(), kernel.entry(), kernel.contract()).is_empty());
    if let Err(error) = driver::program(kernel) {
        assert!(!error.to_string().is_empty());
    }
}
