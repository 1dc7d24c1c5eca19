//! WGSL and its preprocessor.

use cera_compiler::internal::front::FrontOptions;
use cera_compiler::internal::naga::{Expression, Literal};

use super::{Tree, declared, locals, place, stores};

/// The value of the constant `X` in `source`.
fn x_with(source: &str, options: &FrontOptions) -> i32 {
    let unit = Tree::new(&[("a.wgsl", source)]).load_with("a.wgsl", options);
    let module = unit.unwrap_or_else(|errors| panic!("{errors}")).module;
    let (_, x) = module.constants.iter().find(|(_, it)| it.name.as_deref() == Some("X")).unwrap();
    let Expression::Literal(Literal::I32(x)) = module.global_expressions[x.init] else { panic!() };
    x
}

#[test]
fn macros_expand_as_in_c() {
    for (defines, value, expected) in [
        ("#define A 2\n#define B (A + 1)", "B * 2", 6),
        ("#define F(a, b) (a * b)", "F(F(2, 3), (1 + min(1, 2)))", 12),
        ("#define F(a) -a", "-F(-3)", -3),
        ("#define F() 4\nconst F2 = 1;", "F() + F2", 5),
        ("#define J(a, b) a ## b\n#define AB 7", "J(A, B)", 7),
        ("#define A 1 + \\\n 2 // three", "A", 3),
        ("#define A 1\n#undef A\nconst A = 5;", "A", 5),
        ("/* /* */\n#define A 1\n*/ const A = 9;", "A", 9),
        ("#define F(a) a\nconst F = 8;", "F", 8),
    ] {
        let source = format!("{defines}\nconst X: i32 = {value};");
        assert_eq!(x_with(&source, &FrontOptions::default()), expected, "{source}");
    }
}

#[test]
fn conditions_choose_one_branch() {
    let options =
        FrontOptions { defines: vec![("N".into(), "4".into())], ..FrontOptions::default() };
    for (condition, expected) in [
        ("N == 4 && defined(N) && !defined M", 1),
        ("N + 2 * 3 == 0xA", 1),
        ("M || N > 4u", 2),
        ("M && 1 / M", 2),
        ("(N << 1 == 8 ? 0 : 1)", 2),
    ] {
        let source = format!(
            "#if {condition}\nconst X = 1i;\n#elif N\n#ifdef M\n#error no\n#else\nconst X = 2i;\n\
             #endif\n#else\n#bad\n#endif"
        );
        assert_eq!(x_with(&source, &options), expected, "{condition}");
    }
}

#[test]
fn bad_directives_are_errors_at_their_line() {
    for (line, message) in [
        ("#if 1", "has no `#endif`"),
        ("#endif", "has no `#if`"),
        ("#if 1 +\n#endif", "expected a value"),
        ("#if 1 / 0\n#endif", "divides by zero"),
        ("#error tile too big", "tile too big"),
        ("#imports x", "unknown directive"),
        ("#include \"none\"", "cannot find the include `none`"),
        ("#include none", "expected `#include"),
        ("#define 1", "expected `#define"),
        ("/* open", "never closed"),
    ] {
        let error = Tree::new(&[("a.wgsl", &format!("\n{line}\n"))]).error("a.wgsl");
        assert!(error.message.contains(message), "{error}");
        assert_eq!(place(&error), "a.wgsl:2:1");
    }
}

#[test]
fn includes_nest_and_are_read_once() {
    let tree = Tree::new(&[
        (
            "a.wgsl",
            "#include \"lib/b.h\"\n#include \"lib/../lib/b.h\"\n#include <d.h>\nconst A = B + C + D;",
        ),
        ("lib/b.h", "#pragma once\n#include \"c.h\"\nconst B = 1;"),
        (
            "lib/c.h",
            "#ifndef C_H\n#define C_H\n#include \"b.h\"\n#include \"c.h\"\nconst C = 1;\n#endif",
        ),
        ("other/d.h", "const D = 1;"),
    ]);
    let options =
        FrontOptions { include_dirs: vec![tree.path("other")], ..FrontOptions::default() };
    let unit = tree.load_with("a.wgsl", &options).unwrap();
    for name in ["a.wgsl", "lib/b.h", "lib/c.h", "other/d.h"] {
        assert!(unit.dependencies.contains(&tree.path(name)), "{name}");
    }
}

#[test]
fn nagas_errors_point_through_includes_and_macros() {
    let tree = Tree::new(&[
        ("a.wgsl", "#define LONG_NAME 1\n#include \"b.h\""),
        ("b.h", "// é\nconst A = /* é */ LONG_NAME + missing;"),
        ("c.wgsl", "#define BAD (1 + missing)\nconst A =  BAD;"),
        ("d.wgsl", "@group(0) @binding(0) var<storage> x: u32;\nfn f() {\n  x = 1u;\n}"),
    ]);
    assert_eq!(place(&tree.error("a.wgsl")), "b.h:2:31");
    assert_eq!(place(&tree.error("c.wgsl")), "c.wgsl:2:12");
    assert!(place(&tree.error("d.wgsl")).starts_with("d.wgsl:3:"));
}

#[test]
fn the_unit_keeps_what_the_source_says() {
    let source = "enable f16, subgroups;
#define TILE 8u
struct S { out: u32 }
@group(1) @binding(2) var<storage, read_write> out: array<u32>;
const K: u32 = 2u * TILE;
override gain = 1.0;
@compute @workgroup_size(TILE)
fn main() {
#ifdef NO
    let n = 1;
#else
    let n = out[0] /* first */ + 1u;
#endif
    var sum: array<u32, 2> = array<u32, 2>(n, K);
    { var n = 3u; n += 1u; }
    for (var i = 0; i < 2; i++) { sum[i] = 0u; }
    out[TILE] = subgroupAdd(n);
}";
    let unit = Tree::new(&[("a.wgsl", source)]).load("a.wgsl");
    assert_eq!(declared(&unit), ["1.2 out@4"]);
    let expected = [
        ": TILE = 8u",
        ": K = 2u * TILE",
        "main: n = out[0] + 1u",
        "main: sum! = array<u32, 2>(n, K)",
        "main: n! = 3u",
        "main: i! = 0",
    ];
    assert_eq!(locals(&unit), expected);
    assert_eq!(unit.entries[0].span.as_ref().unwrap().line(), 8);
    assert_eq!(unit.entries[0].workgroup_size.as_ref().unwrap().text(), "@workgroup_size(TILE)");
    assert!(stores(&unit).last().unwrap().starts_with("out[TILE] = subgroupAdd(n)"));
    assert_eq!(unit.module.overrides.iter().next().unwrap().1.id, Some(0));
}

#[test]
fn other_encodings_are_read() {
    let text = "// é\r\nconst X = 1;";
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{text}");
    let tree = Tree::new(&[]);
    let encoded: [Vec<u8>; 2] =
        [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)];
    for bytes in encoded {
        tree.write("a.wgsl", bytes);
        assert_eq!(tree.load("a.wgsl").file.text(), "// é\nconst X = 1;");
    }
    // An ellipsis of Windows-1252 is no line break.
    tree.write("a.wgsl", b"// so\x85 on\nconst X = 1;");
    assert_eq!(tree.load("a.wgsl").file.text(), "// so\u{fffd} on\nconst X = 1;");
    tree.write("a.wgsl", "// so\u{85}const X = 1;");
    assert_eq!(tree.load("a.wgsl").locals[0].name, "X");
    tree.write("a.wgsl", utf16(text, u16::to_le_bytes));
    assert!(tree.error("a.wgsl").message.contains("no byte-order mark"));
    tree.write("a.wgsl", [0xff, 0xfe, 0x00, 0xd8]);
    assert!(tree.error("a.wgsl").message.contains("UTF-16"));
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn no_jumble_crashes_the_preprocessor_or_the_scanner(
        words in proptest::collection::vec(proptest::sample::select(&[
            "\n#define ", "\n#if ", "\n#else", "\n#endif", "\n#include ", "\n", "A", "F", "F(a,b)", "a",
            "(", ")", "{", "}", "[", "]", "<", ">", ",", ";", "=", "##", "\"", "é", " ", "1", "let ",
            "fn ", "defined", "layout", "@", "workgroup_size", "numthreads", ".", "\\",
        ][..]), 0..40),
    ) {
        use cera_compiler::internal::{front, source::SourceFile};
        for name in ["a.slang", "a.comp", "a.wgsl"] {
            front::has_entry_point(&SourceFile::new(name, &words.concat()), &FrontOptions::default());
        }
        if let Err(errors) = front::load(&SourceFile::new("a.wgsl", &words.concat()), &FrontOptions::default()) {
            proptest::prop_assert!(!errors.to_string().contains("crashed"));
        }
    }
}
