//! Input past the stated limits is refused, and input just within them is not.

use cera_compiler::internal::back::{self, Target};
use cera_compiler::internal::check;
use cera_compiler::internal::driver;

use super::Tree;

fn refused(source: &str, message: &str) {
    let error = Tree::new(&[("a.wgsl", source)]).error("a.wgsl");
    assert!(error.message.contains(message), "{}", error.message);
}

#[test]
fn runaway_macros_are_refused() {
    refused("#define A B\n#define B A\nconst X = A;", "refers to itself");
    let doubling: String = (0..40).map(|n| format!("#define A{} A{n} A{n}\n", n + 1)).collect();
    refused(&format!("{doubling}#define A0\nA40"), "past the limit");
    refused(
        &format!("#define F(a) a\n{}1{}", "F(".repeat(1000), ")".repeat(1000)),
        "nest too deeply",
    );
    refused(&format!("#if {}1\n#endif", "(".repeat(10_000)), "nests too deeply");
}

#[test]
fn runaway_includes_are_refused() {
    refused("#include \"a.wgsl\"", "form a cycle");
    for (copies, files, message) in [(1, 100, "nest too deeply"), (2, 30, "too many includes")] {
        let tree = Tree::new(&[("a.wgsl", "#include \"0\""), (&files.to_string(), "")]);
        for n in 0..files {
            tree.write(&n.to_string(), format!("#include \"{}\"\n", n + 1).repeat(copies));
        }
        assert!(tree.error("a.wgsl").message.contains(message));
    }
    refused(&" ".repeat(5 << 20), "4 MiB");
}

#[test]
fn nothing_overflows_nagas_stack() {
    let function = |body: String| format!("fn f(a: u32) {{ {body} }}");
    let sum = |n| function(format!("let b = a{};", " + a".repeat(n)));
    let chain = |n| function(format!("if a == 0 {{}}{}", " else if a == 1 {}".repeat(n)));
    let calls = |n: usize| {
        (0..n).map(|n| format!("fn f{n}() {{ f{}(); }}\n", n + 1)).collect::<String>()
            + &format!("fn f{n}() {{}}")
    };
    for (within, past) in
        [(sum(500), sum(50_000)), (chain(250), chain(20_000)), (calls(5000), calls(21_000))]
    {
        Tree::new(&[("a.wgsl", &within)]).load("a.wgsl");
        refused(&past, "the limit is");
    }
    refused(&function("{".repeat(100_000)), "nest too deeply");
    refused(&format!("alias A = {}u32;", "array<".repeat(50_000)), "the limit is");
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|n| line(n, n + 1) + "\n").collect()
}

#[test]
fn what_would_keep_naga_busy_is_refused() {
    let doubling = lines(26, |n, next| format!("struct S{n} {{ a: S{next}, b: S{next} }}"));
    refused(&format!("{doubling}struct S26 {{ a: u32 }}"), "too many structs within one");
    refused(&lines(5000, |n, next| format!("alias A{n} = array<A{next}, 1>;")), "types nest too");
    refused("struct A { b: B } struct B { a: A }", "cyclic");
    refused(&format!("fn f() {{ var a = 0; {} }}", "a += 1;".repeat(30_000)), "in one function");
    refused(&lines(1025, |n, _| format!("@compute fn e{n}() {{}}")), "too many entry points");
    refused(&lines(1025, |n, _| format!("@binding({n}) var b{n}: u32;")), "too many bindings");
    let error = Tree::new(&[("a.wgsl", &";".repeat(1 << 20))]).error("a.wgsl").to_string();
    assert!(error.contains("300000 tokens") && error.ends_with("a.wgsl:1:300001"), "{error}");
}

#[test]
fn slang_and_glsl_are_refused_before_their_compilers_run() {
    let doubling = lines(40, |n, next| format!("#define A{next} A{n} A{n} A{next}"));
    for name in ["a.slang", "a.comp"] {
        for (source, message) in [
            (format!("{doubling}A40"), "past the limit"),
            (format!("void main() {{ a = a{}; }}", " + a".repeat(20_000)), "too many operators"),
            (format!("void main() {{ a = {}", "(".repeat(5000)), "nest too deeply"),
            (format!("#include \"{name}\""), "form a cycle"),
        ] {
            let error = Tree::new(&[(name, &source)]).error(name);
            assert!(error.message.contains(message), "{name}: {}", error.message);
        }
    }
}

/// Runs every stage as the macro and the commands do, from a thread with 2 MiB of stack.
fn all_stages(header: &str, items: &str, body: &str) -> Result<(), String> {
    let source = format!(
        "// Dispatch: n workgroups\n{header}\n{items}
         @group(0) @binding(0) var<storage, read_write> y: array<u32>;
         @compute @workgroup_size(1) fn main() {{ var a = y[0]; {body} y[0] = a; }}"
    );
    let tree = Tree::new(&[("a.wgsl", &source)]);
    let stages = move || -> Result<(), cera_compiler::Diagnostics> {
        let kernel = driver::open(&tree.path("a.wgsl"), &Default::default())?;
        driver::program(&kernel)?;
        driver::loops_end_if(&kernel);
        check::reflect(kernel.unit(), kernel.entry())?;
        back::write(&kernel, Target::Wgsl)?;
        assert!(
            !check::print(kernel.unit(), kernel.entry(), kernel.contract()).is_empty()
                && !back::contract_json(&kernel).is_empty()
        );
        driver::sanitized(&kernel)?;
        Ok(())
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(stages).unwrap();
    thread.join().unwrap().map_err(|errors| errors.to_string())
}

#[test]
fn every_stage_takes_what_is_just_within_the_limits_on_a_small_stack() {
    let nested = |open: &str, close: &str| format!("{}n{}", open.repeat(60), close.repeat(60));
    let header = format!(
        "// Requires: {} > 0\n// Requires: n{} > 0\n{}",
        nested("(1 + ", ")"),
        " + n".repeat(500),
        lines(60, |n, next| format!("// Where: d{n} = d{next} + d{next}")),
    );
    all_stages(&header, "", &format!("a = a{};", " + a".repeat(500))).unwrap();
    let macros = lines(60, |n, next| format!("#define M{n} M{next}"));
    let items = format!("{macros}#define M60 1u\n#if {}\n#endif", nested("(", ")"));
    all_stages("", &items, &format!("if a == M0 {{}}{}", " else if a == 1 { a++; }".repeat(250)))
        .unwrap();
    let calls = lines(1000, |n, next| format!("fn f{n}() {{ f{next}(); }}"));
    all_stages("", &format!("{calls}fn f1000() {{}}"), "f0();").unwrap();
    let doubling = lines(40, |n, next| format!("override O{n} = O{next} + O{next};"));
    let items = format!("{doubling}override O40 = 0u; var<workgroup> w: array<u32, O0>;");
    // Only the sanitizer needs that length as an expression, of 2^40 terms.
    let error = all_stages("", &items, "a = w[0];").unwrap_err();
    assert!(error.contains("the sanitizer cannot compute the length of `w`"), "{error}");
}

#[test]
fn what_is_past_them_is_refused_on_a_small_stack() {
    let chain = lines(100, |n, next| format!("// Where: d{n} = d{next}"));
    for (header, body, message) in [
        ("// Where: a = b, b = a", String::new(), "defined by itself"),
        (&chain, String::new(), "more than 64 definitions"),
        (&format!("// Requires: {}", "(".repeat(4000)), String::new(), "nested more than 64"),
        (&"//\n".repeat(100_000), String::new(), "bytes in a header"),
    ] {
        let error = all_stages(header, "", &body).unwrap_err();
        assert!(error.contains(message), "{error:.1000}");
    }
}

#[test]
#[cfg(feature = "prove")]
fn the_prover_ends_on_what_doubles_at_every_level() {
    use cera_compiler::internal::prove::{Verdict, prove};

    let calls =
        lines(40, |n, next| format!("fn f{n}() {{ f{next}(); f{next}(); }}")) + "fn f40() {}";
    let overrides =
        lines(40, |n, next| format!("override O{n} = O{next} + O{next};")) + "override O40 = 0u;";
    for (items, body, verdict) in
        [(calls, "f0();", Verdict::Unknown), (overrides, "let a = O0;", Verdict::Proved)]
    {
        let source = format!("{items} @compute @workgroup_size(1) fn main() {{ {body} }}");
        let tree = Tree::new(&[("a.wgsl", &source)]);
        let kernel = driver::open(&tree.path("a.wgsl"), &Default::default()).unwrap();
        assert_eq!(prove(&kernel, &Default::default()).unwrap().verdict(), verdict);
    }
}
