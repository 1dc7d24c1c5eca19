//! What passes from the code into a contract has the value that the code gives it.

use cera_compiler::Selection;
use cera_compiler::internal::CheckedKernel;
use cera_compiler::internal::contract::{Contract, Expr, Scope};
use cera_compiler::internal::driver;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::front::Tree;

fn open(name: &str, text: &str) -> CheckedKernel {
    let tree = Tree::new(&[(name, text)]);
    driver::open(&tree.path(name), &Selection::default())
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// The value of `expr` when the argument block starts with `words`.
fn value(contract: &Contract, expr: &Expr, words: &[u32]) -> Option<i128> {
    let arguments: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    expr.eval(&Scope::new(contract, &arguments, &[])).ok()
}

/// An expression of the `u32` `A` and the `i32` `B`, with its bits by Rust's arithmetic for each
/// of [`INPUTS`]. A division that is a fault has none.
#[derive(Clone, Debug)]
struct Term {
    text: String,
    signed: bool,
    bits: [Option<u32>; 6],
}

const INPUTS: [(u32, i32); 6] =
    [(0, -1), (7, -9), (u32::MAX, 5), (1 << 31, i32::MIN), (65_537, i32::MAX), (100, 3)];

impl Term {
    fn cast(self, signed: bool) -> Term {
        let ty = if signed { "i32" } else { "u32" };
        Term { text: format!("{ty}({})", self.text), signed, ..self }
    }

    fn apply(self, op: &str, other: Term) -> Term {
        let (signed, other) = (self.signed, other.cast(self.signed));
        let wide = |bits: u32| if signed { i128::from(bits as i32) } else { bits.into() };
        let bits = std::array::from_fn(|at| {
            let (a, b) = (wide(self.bits[at]?), wide(other.bits[at]?));
            let quotient = a.checked_div(b).filter(|&it| wide(it as u32) == it);
            let exact = match op {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => quotient?,
                "%" => a - quotient? * b,
                "min" => a.min(b),
                _ => a.max(b),
            };
            Some(exact as u32)
        });
        let (a, b) = (self.text, other.text);
        let text = if op.len() > 1 { format!("{op}({a}, {b})") } else { format!("({a} {op} {b})") };
        Term { text, signed, bits }
    }

    fn halved(self, times: u32) -> Term {
        let shift = |it: u32| if self.signed { (it as i32 >> times) as u32 } else { it >> times };
        let text = format!("({} >> {times}u)", self.text);
        Term { text, bits: self.bits.map(|bits| bits.map(shift)), ..self }
    }
}

fn terms() -> impl Strategy<Value = Term> {
    let leaf = prop_oneof![
        Just(Term { text: "A".into(), signed: false, bits: INPUTS.map(|it| Some(it.0)) }),
        Just(Term { text: "B".into(), signed: true, bits: INPUTS.map(|it| Some(it.1 as u32)) }),
    ];
    let ops = || prop::sample::select(&["+", "-", "*", "/", "%", "min", "max"][..]);
    leaf.prop_recursive(3, 8, 2, move |inner| {
        let number = (1..70u32).prop_map(|it| Term {
            text: it.to_string(),
            signed: true,
            bits: [Some(it); 6],
        });
        prop_oneof![
            4 => (inner.clone(), ops(), prop_oneof![inner.clone(), number])
                .prop_map(|(a, op, b)| a.apply(op, b)),
            1 => (inner.clone(), any::<bool>()).prop_map(|(a, signed)| a.cast(signed)),
            1 => (inner, 0..32u32).prop_map(|(a, times)| a.halved(times)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sizes_overrides_locals_and_memory_agree_with_32_bit_arithmetic(term in terms()) {
        let text = &term.text;
        let kernel = open("a.wgsl", &format!(
            "// binding 0: y u32, write [1]
             // Requires: DERIVED == local
             // Dispatch: 1 workgroup
             override A: u32; override B: i32; override DERIVED = {text} + 0;
             var<workgroup> tile: array<vec4u, {text}>;
             @group(0) @binding(0) var<storage, read_write> y: array<u32>;
             @compute @workgroup_size({text})
             fn main() {{ let local = {text}; y[0] = tile[local].x + A + u32(B); }}"
        ));
        let (contract, memory) = (kernel.contract(), driver::program(&kernel).unwrap().workgroup_memory);
        let memory: Expr = format!("({memory}) / 16").parse().unwrap();
        let [derived, local] = ["DERIVED", "local"].map(Expr::symbol);
        for ((a, b), bits) in INPUTS.into_iter().zip(term.bits) {
            let Some(bits) = bits else { continue };
            let expected = if term.signed { i128::from(bits as i32) } else { bits.into() };
            for expr in [&contract.workgroup_size[0], &derived, &local, &memory] {
                prop_assert_eq!(value(contract, expr, &[a, b as u32]), Some(expected), "{}", expr);
            }
        }
    }
}

#[test]
fn a_local_has_the_rules_of_its_language() {
    let header = "// binding 0: y u32, write [1]\n// binding 1: params (n, k)\n\
                  // Requires: v != 12345\n// Dispatch: 1 workgroup\n";
    let wgsl = |body: &str| {
        let code = format!(
            "#define SUM 2 + 3\n@group(0) @binding(0) var<storage, read_write> y: array<u32>;
             @group(0) @binding(1) var<uniform> p: vec2<u32>;
             @compute @workgroup_size(1) fn main() {{ {body} y[0] = u32(v) + p.x + p.y; }}"
        );
        ("a.wgsl", code)
    };
    let slang = |body: &str| {
        let code = format!(
            "[[vk::binding(0)]] RWStructuredBuffer<uint> y;
             [[vk::binding(1)]] ConstantBuffer<uint2> p;
             [SpecializationConstant] const int SCALE = 4;
             [shader(\"compute\")] [numthreads(1, 1, 1)]
             void run() {{ {body} y[0] = uint(v) + p.x + p.y; }}"
        );
        ("a.slang", code)
    };
    let cases = [
        (wgsl("let v = p.x * SUM;"), Some(9)),
        (wgsl("const v = -7 / 2 + 10;"), Some(7)),
        (wgsl("let v = (p.x - p.y) / 2u;"), Some(0x7fff_fffc)),
        (wgsl("let gap = i32(p.x) - i32(p.y); let v = gap / 2 + gap % 4;"), Some(-6)),
        (wgsl("let wide: f32 = 3; let v = wide / 2;"), None),
        (slang("int v = (int)(p.x - p.y) / 2;"), Some(-3)),
        (slang("int gap = p.x - p.y; uint v = gap / 2u;"), Some(0x7fff_fffc)),
        (slang("uint v = p.x * SCALE + 010;"), Some(3 * 5 + 8)),
        (slang("float wide = p.x; uint v = wide / 2 * 2;"), None),
    ];
    let runs = |name: &str| name == "a.wgsl" || cfg!(feature = "slang");
    for ((name, code), expected) in cases.into_iter().filter(|case| runs(case.0.0)) {
        let kernel = open(name, &format!("{header}{code}"));
        let contract = kernel.contract();
        // The params, and then `SCALE`.
        let mut words = vec![3, 10];
        words.resize(contract.override_slots().map(|it| it.1 as usize / 4).next().unwrap_or(2), 0);
        words.push(5);
        let found = contract.definition("v").map(|v| value(contract, v, &words));
        assert_eq!(found, expected.map(Some), "{code}");
    }
}

#[test]
fn workgroup_memory_is_counted_or_the_sanitizer_says_that_it_cannot_be() {
    let kernel = |len: &str| {
        let code = format!(
            "// Dispatch: 1 workgroup
             override LOG: u32; var<workgroup> tile: array<u32, {len}>;
             @compute @workgroup_size(1) fn main() {{ tile[0] = 1u; }}"
        );
        open("a.wgsl", &code)
    };
    let shifted = kernel("(4u << LOG) + (0x10000u >> LOG)");
    let memory = driver::program(&shifted).unwrap().workgroup_memory;
    for log in 0..15 {
        let expected = 4 * ((4 << log) + (0x10000 >> log));
        assert_eq!(value(shifted.contract(), &memory, &[log]), Some(expected));
    }
    let error = driver::sanitized(&kernel("countOneBits(LOG)")).unwrap_err();
    assert!(error.message.contains("the length of `tile`"), "{error}");
}

#[cfg(feature = "prove")]
mod stored_with_the_arithmetic_of_the_header {
    use cera_compiler::build;
    use cera_compiler::internal::prove::Verdict;

    use super::*;

    fn fixture() -> Tree {
        let tree = Tree::new(&[]);
        let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/arithmetic");
        for folder in ["", "generated/"] {
            let paths = std::fs::read_dir(format!("{dir}/{folder}")).unwrap();
            for path in paths.map(|it| it.unwrap().path()).filter(|it| it.is_file()) {
                let name = path.file_name().unwrap().display();
                tree.write(&format!("{folder}{name}"), std::fs::read(&path).unwrap());
            }
        }
        tree
    }

    fn is_fast(tree: &Tree, name: &str, argument: i32, len: u64) -> bool {
        let kernel = driver::open(&tree.path(name), &Selection::default()).unwrap();
        let (arguments, lens) = (argument.to_le_bytes(), [len]);
        let scope = Scope::new(kernel.contract(), &arguments, &lens);
        scope.plan().unwrap();
        driver::loops_end_if(&kernel).iter().any(|conditions| scope.holds(conditions))
    }

    #[test]
    fn a_proof_is_trusted_exactly_where_that_made_no_difference() {
        let tree = fixture();
        let mut options = build::Options::default();
        options.no_prove = true;
        let report = build::build(&tree.path(""), &options);
        assert!(report.written.is_empty() && report.removed.is_empty(), "{report:?}");
        assert!(is_fast(&tree, "meet.wgsl", 8, 16));
        assert!(is_fast(&tree, "stride.wgsl", -4, 32));
        assert!(!is_fast(&tree, "stride.wgsl", -1, 32));
    }

    #[test]
    fn a_build_proves_again_what_may_mislead() {
        let tree = fixture();
        let mut options = build::Options::default();
        options.check = true;
        let drift = build::build(&tree.path(""), &options).diagnostics.to_string();
        assert!(
            drift.contains("stride.wgsl.main.proof") && !drift.contains("meet.wgsl.main"),
            "{drift}"
        );

        build::build(&tree.path(""), &build::Options::default());
        let proof = |name| {
            cera_compiler::internal::prove::stored_proof(
                &driver::open(&tree.path(name), &Selection::default()).unwrap(),
            )
            .unwrap()
        };
        assert_eq!(proof("stride.wgsl").termination, Verdict::Refuted);
        assert_eq!(proof("absent.wgsl").bounds, Verdict::Refuted);
        assert_eq!(proof("meet.wgsl").bounds, Verdict::Proved);
        assert!(is_fast(&tree, "meet.wgsl", 8, 16));
    }
}
