//! Which line a `cera: allow` comment excuses of which property.

use cera_compiler::internal::contract::Property;
use cera_compiler::internal::{Shader, check, naga};

use super::checked;

#[test]
fn a_property_is_excused_on_one_line_and_for_a_reason() {
    for (body, wanted) in [
        (
            "y = 1u; // cera: allow(bounds, races) they are slots\ny = 2u;",
            "bounds y = 1u; races y = 1u;",
        ),
        (
            "y = 1u;\n// cera: allow(races) all agree\n\n// More.\n\ty = 2u; // Two.",
            "races y = 2u;",
        ),
        ("// Two. cera: allow( races ) all agree\ny = 2u;", "races y = 2u;"),
        ("/* cera: allow(division) never 0 */ y = 1u;\ny = 2u;", "division y = 1u;"),
        (
            "// cera: allow(races) all agree\n#if 0\ny = 1u;\n#else\ny = 2u;\n#endif",
            "races y = 2u;",
        ),
        ("#if 0\n// cera: allow(races) off\n#endif\ny = 2u;", ""),
        ("y = 1u; // cera: allow(flat_axis, coverage) one will do", "coverage y = 1u;"),
        ("y = 1u; // cera: allow(flat_axis)", ""),
        ("y = 1u; // cera: allow(races)", "this `allow` gives no reason"),
        ("y = 1u; /* cera: allow(races): */", "this `allow` gives no reason"),
        ("y = 1u; // cera: allow(race) all agree", "there is no warning or property `race`"),
    ] {
        let checked = checked(&format!(
            "// Dispatch: 1 workgroup
            @group(0) @binding(0) var<storage, read_write> y: u32;
            @compute @workgroup_size(1) fn main() {{\n{body}\n}}"
        ));
        let excused =
            checked.allowances.iter().map(|it| format!("{} {}", it.property, it.line.text()));
        let all: Vec<_> =
            excused.chain(checked.diagnostics.iter().map(|it| it.message.clone())).collect();
        assert_eq!(all.join(" "), wanted, "{body}");
    }
}

#[test]
fn an_include_excuses_its_own_lines_in_each_language() {
    let c_like =
        "uint half_of(uint n, uint by) {\n  return n / by; // cera: allow(division) it is 2\n}\n";
    let languages = [
        (
            true,
            "a.wgsl",
            "fn half_of(n: u32, by: u32) -> u32 {\n  return n / by; // cera: allow(division) it is 2\n}\n",
            "#include \"half.h\"\n@group(0) @binding(0) var<storage, read_write> y: array<u32>;
            @compute @workgroup_size(1) fn main() {\ny[0] = half_of(y[1], y[2]) / y[3];\n}",
        ),
        (
            cfg!(feature = "slang"),
            "a.slang",
            c_like,
            "#include \"half.h\"\n[[vk::binding(0)]] RWStructuredBuffer<uint> y;
            [shader(\"compute\")] [numthreads(1, 1, 1)] void main() {\ny[0] = half_of(y[1], y[2]) / y[3];\n}",
        ),
        (
            cfg!(feature = "glsl"),
            "a.comp",
            c_like,
            "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"half.h\"
            layout(local_size_x = 1) in; layout(binding = 0) buffer Y { uint y[]; };
            void main() {\ny[0] = half_of(y[1], y[2]) / y[3];\n}",
        ),
    ];
    for (_, name, include, text) in languages.into_iter().filter(|it| it.0) {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("half.h"), include).unwrap();
        std::fs::write(dir.path().join(name), text).unwrap();
        let shader = Shader::open(&dir.path().join(name), None, &Default::default()).unwrap();
        let (unit, entry) = (shader.unit(), shader.entry(None).unwrap());
        assert_eq!(check::check(unit, entry).allowances.len(), 1, "{name}");
        let kernel = shader.kernel(entry).unwrap();
        let helpers = unit.module.functions.iter().map(|(_, function)| function);
        let mut excused = Vec::new();
        for function in helpers.chain([&unit.module.entry_points[0].function]) {
            for (handle, expression) in function.expressions.iter() {
                let span = function.expressions.get_span(handle);
                if let naga::Expression::Binary { op: naga::BinaryOperator::Divide, .. } =
                    expression
                {
                    assert!(!kernel.allows(Property::Bounds, span));
                    excused.push(kernel.allows(Property::Division, span));
                }
            }
        }
        excused.sort();
        assert_eq!(excused, [false, true], "{name}");
    }
}
