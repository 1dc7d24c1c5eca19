//! WESL, naga_oil's modules, and files that `#import` pastes.

use cera_compiler::internal::front::{self, FrontOptions, Unit};
use cera_compiler::internal::naga::{Expression, Literal};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{Shader, driver};

use super::{Tree, declared, locals, place, stores};

const MAIN: &str = "\n@compute @workgroup_size(1) fn main() { _ = X; }";

/// A shader in `own/`, beside modules of both kinds and the package `dep`.
fn tree(name: &str, shader: &str) -> Tree {
    Tree::new(&[
        (&format!("own/{name}"), shader),
        ("own/package.wesl", "@wildcardable module; const ROOT = 1;"),
        ("own/maths.wesl", "const TWO = 2; const THREE = TWO + 1; private const SECRET = 0;"),
        ("own/maths.wgsl", "const TWO = -1;"),
        ("own/maths/deep.wgsl", "import super::THREE; const TWO = 20; const SUM = TWO + THREE;"),
        ("own/relay.wesl", "public import dep::a::FIVE as V; import package::echo::E;"),
        ("own/echo.wesl", "import package::relay::E;"),
        ("own/parts/plain.wgsl", "const PASTED = 6;"),
        ("own/parts/outer.wgsl", "#import plain\nconst OUTER = PASTED + 1;"),
        ("dep/a.wesl", "import package::b; const FIVE = b::FOUR + 1; const BAD = nowhere::X;"),
        ("dep/b.wesl", "const FOUR = 4; const BACK = super::a::FIVE;"),
        ("dep/x/y.wgsl", "#define_import_path oil::one\nconst A = 7; const B = #{N} * A;"),
        ("dep/z.wgsl", "#define_import_path oil::two\n#import oil::one\nconst A = one::A + 1;"),
    ])
}

fn options(tree: &Tree) -> FrontOptions {
    let defines = [("N", "3"), ("ON", "1"), ("OFF", "false"), ("SUM", "1 + 2")];
    FrontOptions {
        defines: defines.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        packages: vec![("dep".to_owned(), tree.path("dep"))],
        ..FrontOptions::default()
    }
}

#[track_caller]
fn load(tree: &Tree, name: &str) -> Unit {
    tree.load_with(name, &options(tree)).unwrap_or_else(|errors| panic!("{errors}"))
}

/// Checks the value of `value` behind each `head`.
#[track_caller]
fn values(name: &str, cases: &[(&str, &str, i32)]) {
    for (head, value, expected) in cases {
        let tree = tree(name, &format!("{head}\nconst X: i32 = {value};{MAIN}"));
        let unit = load(&tree, &format!("own/{name}"));
        let mut constants = unit.module.constants.iter();
        let (_, x) = constants.find(|(_, it)| it.name.as_deref() == Some("X")).unwrap();
        let found = &unit.module.global_expressions[x.init];
        assert_eq!(found, &Expression::Literal(Literal::I32(*expected)), "{head} {value}");
        assert_eq!(unit.warnings, []);
    }
}

#[test]
fn wesl_paths_lead_to_files() {
    let cases = [
        ("import package::maths::TWO;", "TWO", 2),
        ("import package::maths as m;", "m::THREE * m::deep::TWO", 60),
        (
            "import package::{ROOT, maths::{self, TWO as T,\n deep::SUM,}};",
            "ROOT + T + SUM + maths::TWO",
            28,
        ),
        ("import {dep::a::FIVE, dep::b};", "FIVE * b::BACK", 25),
        ("const TWO = 100;", "super::maths::THREE + super::ROOT + TWO", 104),
        ("import package::relay::V;", "V", 5),
        ("import package::{maths::*, relay::*}; const TWO = 9;", "TWO + THREE + abs(V)", 17),
        ("import constants::SUM as S;", "S * constants::N", 9),
        ("const N = constants::N + 1;", "N", 4),
        ("import oil::two::A;", "A * N", 24),
        ("import dep::a;\n#ifndef N\nconst N = 9;\n#endif", "N", 3),
        ("import dep::a::BAD; fn unused() { _ = BAD; } const ALSO = BAD;", "1", 1),
    ];
    values("k.wesl", &cases);
    values("k.wgsl", &cases[..1]);
}

#[test]
fn naga_oil_has_many_ways_to_import() {
    values(
        "k.wgsl",
        &[
            ("#import oil::one", "one::B", 21),
            ("#import oil::two as T;", "T::A", 8),
            ("#import oil::{\n  one::{A, B},\n  two::A as C,\n}", "A + B + C", 36),
            ("#import oil::one A, B", "A + B", 28),
            ("#import oil::one::A, oil::two", "A + two::A", 15),
            ("", "oil::two::A", 8),
            ("#import \"parts/plain.wgsl\"::PASTED", "PASTED", 6),
            (
                "#import \"own/parts/plain.wgsl\" as p",
                "p::PASTED + \"parts/outer.wgsl\"::OUTER",
                13,
            ),
            ("#import plain", "plain::PASTED", 6),
            ("#import parts/plain.wgsl", "plain::PASTED", 6),
            (
                "#import ../own/parts/plain.wgsl as p\n#import parts/outer.wgsl",
                "p::PASTED + OUTER",
                13,
            ),
            ("#import parts::outer::OUTER\n#import \"parts/plain\"::PASTED", "PASTED + OUTER", 13),
            ("#import outer\n#import plain\n#import \"parts/plain.wgsl\"", "OUTER + PASTED", 13),
            ("const N = #N; const V_3 = #{N}0i;", "N +\n#{N} + V_#{N}", 36),
            ("#ifdef NO\n#import no::no\n#else ifdef ON\n#import oil::one::A\n#endif", "A", 7),
            ("#if N == 2\n#else if OFF == false\nconst A = 2;\n#else ifndef NO\n#endif", "A", 2),
            ("virtual fn f() {}", "1", 1),
        ],
    );
}

#[test]
fn a_condition_takes_one_node_of_any_kind() {
    let shader = "@if(!ON) import no::where; @elif(OFF) enable nothing; @else import dep::b::FOUR;
        @if(ON && !(OFF || UNSET)) {
            struct S { @if(OFF) a: array<f32, 4>, @else a: u32, @if(OFF) b: ptr<function, f32> }
            @group(0) @if(true) @binding(0) var<storage, read_write> s: S;
        } @else { var<private> s: f32; }
        fn f(@if(OFF) v: array<u32, 2>, @else v: u32) { s.a = v; }
        @if(OFF) @compute @workgroup_size(1) fn other() {}
        @compute @workgroup_size(1) fn main() {
            @if(OFF) if true { s.a = 1; } else if false { s.a = 2; } else { s.a = 3; }
            @elif(ON) { let seen = 1e-0 * f32(FOUR); @if(OFF) { s.a = 4; } @else { s.a = 5; } }
            @elif(ON) s.a = 6;
            switch s.a { @if(OFF) case 0: { no(); } default { @if(ON) for (;;) { break; } } }
            loop { @if(OFF) continuing { no(); } @else continuing { break if true; } }
            s.a = u32(seen);
            f(7);
        }";
    let unit = load(&tree("k.wesl", shader), "own/k.wesl");
    assert_eq!(stores(&unit), ["s.a = v", "s.a = 5", "s.a = u32(seen)"]);
    assert_eq!((unit.entries.len(), declared(&unit)), (1, vec!["0.0 s@4".to_owned()]));
}

#[test]
fn names_stay_the_authors_and_keep_their_meaning() {
    let library = "struct Params { scale: f32 }
        @group(0) @binding(1) var<uniform> params: Params;
        @group(0) @binding(2) var<storage, read_write> out: array<f32>;
        @group(0) @binding(3) var<storage> unused: f32;
        const N = 2;
        fn put(v: f32) { let at = N + 1; out[at] = step(v, params.scale) * length(vec2(v)); }";
    let shader = "import package::lib;
        struct Params { n: u32 }
        @group(0) @binding(0) var<uniform> length: Params;
        const N = 5;
        @compute @workgroup_size(1) fn step() {
            let out = f32(length.n);
            for (var params = 0; params < N; params++) { lib::out[params] = out; }
            lib::put(lib::params.scale);
        }
        @fragment fn paint() { no::such(); }";
    let tree = Tree::new(&[("lib.wesl", library), ("k.wesl", shader)]);
    let unit = tree.load("k.wesl");
    assert_eq!(declared(&unit), ["0.0 length@3", "0.1 params@2", "0.2 out@3"]);
    let types: Vec<_> = unit.module.types.iter().filter_map(|(_, it)| it.name.as_deref()).collect();
    assert_eq!(types, ["Params", "lib_Params"]);
    assert_eq!(locals(&unit)[3..], [": lib_N = 2", "put: at = lib_N + 1"]);
    assert!(stores(&unit)[0].starts_with("out[at] = step(v"));
    assert_eq!(unit.dependencies, [tree.path("k.wesl"), tree.path("lib.wesl")]);
    let program = cera_compiler::program(&tree.path("k.wesl"), &Default::default()).unwrap();
    let bindings: Vec<_> = program.contract.bindings.iter().map(|it| &it.name).collect();
    assert_eq!(bindings, ["length", "params", "out"]);
    assert_eq!(unit.entries[0].name, "step");
}

#[test]
fn each_error_is_at_its_line() {
    let tree = tree("k.wgsl", "");
    for (name, text) in [
        ("own/typo.wesl", "\nconst A: u32 = 1.5;"),
        ("own/leans.wesl", "\nconst A = MINE;"),
        ("own/sure.wesl", "const A = 1;\nconst_assert A == 2;"),
        ("own/twin1.wgsl", "#define_import_path twin\nconst A = 1;"),
        ("dep/twin2.wgsl", "#define_import_path twin\nconst A = 2;"),
        ("own/p.wgsl", "#define_import_path p\n#import q\nconst A = q::A; const B = 1;"),
        ("own/q.wgsl", "#define_import_path q\n#import p\nconst A = p::B;"),
        ("own/round.wgsl", "\n#import k"),
        ("own/one/same.wgsl", "const A = 1;"),
        ("own/two/same.wgsl", "const A = 2;"),
    ] {
        tree.write(name, text);
    }
    for (head, at, message) in [
        ("import package::none::A;", "k.wgsl:2:8", "cannot find the module `package::none`"),
        ("#import no::such::A", "k.wgsl:2:9", "cannot find the module `no::such`"),
        ("#import none", "k.wgsl:2:1", "cannot find the module `none`"),
        ("import dep::b::A;", "k.wgsl:2:8", "the module `dep::b` declares no `A`"),
        ("import dep::a::BAD as A;", "a.wesl:1:58", "cannot find the module `nowhere`"),
        ("import package::maths::SECRET as A;", "k.wgsl:2:8", "is private"),
        ("import package::typo::A;", "typo.wesl:2:7", "u32"),
        ("import package::leans::A; const MINE = 1;", "leans.wesl:2:11", "no definition in scope"),
        ("import package::sure::A;", "sure.wesl:2:14", "const_assert"),
        ("import package::echo::E as A;", "k.wgsl:2:8", "form a cycle"),
        ("#import p::A", "q.wgsl:2:9", "form a cycle"),
        ("#import round", "round.wgsl:2:1", "form a cycle"),
        ("#import twin::A", "k.wgsl:2:9", "the module `twin` is ambiguous"),
        ("#import same", "k.wgsl:2:1", "the module `same` is ambiguous"),
        ("#import oil::{one::A, two::A}", "k.wgsl:2:23", "the name `A` is ambiguous"),
        ("import oil::one::A; const A = 1;", "k.wgsl:2:8", "the name `A` is ambiguous"),
        ("import oil::{one::*, two::*};", "k.wgsl:2:22", "the name `A` is ambiguous"),
        ("#import oil::{one", "k.wgsl:3:1", "expected `,` or `}`"),
        ("import dep::b::FOUR", "k.wgsl:2:16", "expected `;`"),
        ("const A = #{UNSET};", "k.wgsl:2:11", "the define `UNSET` has no value"),
        ("const A = constants::UNSET;", "k.wgsl:2:11", "the define `UNSET` has no value"),
        ("override fn oil::one::f() {}", "k.wgsl:2:1", "`override fn` is not supported"),
        ("@else const A = 1;", "k.wgsl:2:1", "has no `@if`"),
        ("@if(N > 1) const A = 1;", "k.wgsl:2:7", "cannot stand in a condition"),
        ("@if(ON) {", "k.wgsl:2:9", "never closed"),
    ] {
        tree.write("own/k.wgsl", format!("\n{head}\nconst X = A;{MAIN}"));
        let errors = tree.load_with("own/k.wgsl", &options(&tree)).map(drop).expect_err(head);
        assert!(errors[0].message.contains(message), "{head}\n{errors}");
        assert_eq!(place(&errors[0]), at, "{head}\n{errors}");
    }
    tree.write("own/k.wgsl", format!("import dep::gone::A;\nconst X = 1;{MAIN}"));
    assert_eq!(place(&load(&tree, "own/k.wgsl").warnings[0]), "k.wgsl:1:8");
}

#[test]
fn comments_count_only_where_their_code_does() {
    let shader = "import package::lib::{
            put,
        };
        @if(FAST) import package::none::it;
        // Variant: fast = FAST
        // binding 0: y f32, write [n]
        // Dispatch: ceil(n / WIDTH) workgroups
        // Host: n
        const WIDTH = package::lib::LANES * 2;
        // Requires: n > 99
        @if(FAST) @group(0) @binding(1) var<storage> z: f32; // f32, read [m]
        @compute @workgroup_size(WIDTH) fn main(@builtin(global_invocation_id) id: vec3u) { put(id.x); }";
    let library = "const LANES = 4u;
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        // binding 5: spare f32, read [k]
        @group(0) @binding(5) var<storage> spare: array<f32>;
        fn put(at: u32) {
            y[at] = 1.0; // cera: allow(bounds) the host rounds up
        }
        fn idle() { y[9] = 0.0; } // cera: allow(races) nobody calls it";
    let tree = Tree::new(&[("k.wesl", shader), ("lib.wesl", library)]);
    let kernel = driver::open(&tree.path("k.wesl"), &Default::default());
    let kernel = kernel.unwrap_or_else(|errors| panic!("{errors}"));
    assert_eq!((kernel.warnings().len(), kernel.contract().requires.len()), (0, 0));
    let allowed: Vec<_> = kernel.allowances().iter().map(|it| it.line.text()).collect();
    assert_eq!(allowed, ["y[at] = 1.0;"]);
    assert!(Shader::open(&tree.path("k.wesl"), Some("fast"), &Default::default()).is_ok());
}

#[test]
fn only_a_compute_entry_point_that_is_switched_on_makes_a_kernel() {
    let tree = tree("k.wesl", "");
    for (text, expected) in [
        ("@if(ON) @compute @workgroup_size(1) fn main() {}", true),
        ("@if(OFF) @compute @workgroup_size(1) fn main() {}", false),
        ("#import no::such::{\n  a,\n}\n@fragment fn main() { a(#{UNSET}); }", false),
        ("#import no::such::{\n@compute @workgroup_size(1) fn main() {}", true),
    ] {
        let file = SourceFile::new(tree.path("own/k.wesl"), text);
        assert_eq!(front::has_entry_point(&file, &options(&tree)), expected, "{text}");
    }
}
