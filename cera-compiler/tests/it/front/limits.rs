//! Input past the stated limits is refused, and input just within them is not.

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
