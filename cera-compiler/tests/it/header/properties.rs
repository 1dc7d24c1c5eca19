//! What holds for every header.

use cera_compiler::internal::check;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::spellings::CODE;
use super::{checked, compile};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Text made of the grammar's own pieces, which reaches further into it than noise does.
fn soup() -> impl Strategy<Value = String> {
    let starts = "binding 0: out f32|binding 1: params|@binding(0) |t1: |Dispatch:|Where:|Requires:|Host:|Variant:|params|Bindings:|Single workgroup|- |";
    let pieces = "p q x 0 1 4294967296 ( ) [ ] [0]= { } < > , : ; . = - — × · * / ` _ _bits é \t ceil( len( len >= read write f32 \
                  vec4< array< uint4 floats per one thread workgroups of folded are words.x out TILE";
    let piece =
        (select(pieces.split(' ').collect::<Vec<_>>()), select(vec!["", " ", " ", "\n//   "]))
            .prop_map(|(piece, gap)| format!("{piece}{gap}"));
    let line = (select(starts.split('|').collect::<Vec<_>>()), prop::collection::vec(piece, 0..10))
        .prop_map(|(start, rest)| format!("// {start} {}\n", rest.concat()));
    prop::collection::vec(line, 1..4).prop_map(|lines| lines.concat())
}

fn expr() -> impl Strategy<Value = String> {
    let leaf = select(vec!["p", "q", "x", "rows", "TILE", "3"]).prop_map(str::to_owned);
    leaf.prop_recursive(3, 8, 2, |inner| {
        let forms = vec![
            "(A + B)",
            "(A - B)",
            "A*B",
            "(A / B)",
            "(A % B)",
            "ceil((A) / (B))",
            "min(A, B)",
            "max(A, B)",
        ];
        (select(forms), inner.clone(), inner)
            .prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_text_gives_a_contract_or_an_error(header in prop_oneof![4 => soup(), 1 => "(// [^\\p{C}\\p{Zl}\\p{Zp}]{0,40}\n){1,3}"]) {
        let checked = checked(&format!("{header}{CODE}"));
        prop_assert!(checked.contract.is_some() || checked.diagnostics.has_errors());
        prop_assert_eq!(checked.diagnostics.to_string().is_empty(), checked.diagnostics.is_empty());
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_printed_header_reads_back(
        axes in prop::collection::vec(expr(), 1..4),
        at_least: bool,
        exprs in [expr(), expr(), expr(), expr()],
        relation in select(vec!["<", "<=", "==", "!=", "> 0 || q >=", "> 0 && q >"]),
        grid in select(vec!["(N, q)", "(p, N, rows)", "N workgroups", "N workgroups, folded to 2-D", "by the caller"]),
    ) {
        let shape = if at_least { format!("len >= {}", axes[0]) } else { axes.iter().map(|axis| format!("[{axis}]")).collect() };
        let [value, bound, count, limit] = exprs;
        let grid = grid.replace('N', &count);
        let shader = compile("test.wgsl", &format!(
            "// binding 0: out f32, write {shape}\n// binding 1: params (p, q, gain_bits, last)\n// Host: rows, x\n\
             // Where: last = {value}\n// Requires: len(out) >= {bound}, p + {limit} {relation} rows\n// Dispatch: {grid}\n{CODE}"
        ));
        let kernel = shader.kernel(shader.entry(None).unwrap()).unwrap();
        let printed = check::print(kernel.unit(), kernel.entry(), kernel.contract());
        let again = checked(&format!("{printed}{CODE}"));
        prop_assert!(again.diagnostics.is_empty(), "{printed}\n{}", again.diagnostics);
        prop_assert_eq!(again.contract.as_ref(), Some(kernel.contract()));
    }
}

/// A line of each kind as tokens. `E` stands for a formula, and an edit goes at a `§`.
const LINES: &[&str] = &[
    "binding 0: out f32, write § [ E ] §",
    "binding 0: out f32, write [ E ][ q ] §",
    "binding 0: out f32, write len >= E §",
    "binding 0: out f32, write E * q § floats §",
    "Dispatch: § E § workgroups § of 64 §",
    "Dispatch: § ceil( E / 64 ) §",
    "Dispatch: § ( E § , q § ) § workgroups §",
    "Dispatch: one thread per cell , § ceil( E / 64 ) § workgroups §",
    "Dispatch: x = E § , y = q §",
    "Requires: § E § > 1 § , q < 9 §",
    "Where: last = § E §",
];

/// What an author could add to change a value: the operation, then what sets it off from the formula.
fn edit() -> impl Strategy<Value = (String, String)> {
    let signs =
        ["+", "-", "*", "×", "x", "/", "%", "–", "^", ">>", "<<", "**", "plus", "minus", "times"];
    let operand = select(vec!["2", "5", "r", "(r + 1)", "two"]);
    let frame = select(vec!["@", ", @", "(@)", "; @", "— @", "\n//     @"]);
    (select(signs.to_vec()), operand, frame).prop_map(|(sign, operand, frame)| {
        (format!("{operand} {sign}"), frame.replace('@', &format!("{sign} {operand}")))
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_edit_that_changes_a_meaning_leaves_the_contract_the_same(
        line in select(LINES),
        formula in select(vec!["p", "3", "p*q", "(p + 1)", "max(p, 3)"]),
        place: prop::sample::Index,
        (before, after) in edit(),
    ) {
        let parts: Vec<_> = line.split('§').map(|part| part.replace('E', formula)).collect();
        let (head, tail) = parts.split_at(1 + place.index(parts.len() - 1));
        let (head, tail) = (head.concat(), tail.concat());
        let is_at_start = head.trim_end().ends_with([':', ',', '=']) || head.ends_with("write ");
        let read = |line: String| {
            let out = if line.starts_with("binding") { "" } else { "// binding 0: out f32, write [p]\n" };
            let checked = checked(&format!("{out}// binding 1: params (p, q, gain_bits, r)\n// {line}\n{CODE}"));
            checked.contract.filter(|_| !checked.diagnostics.has_errors())
        };
        let plain = read(format!("{head}{tail}"));
        let line = format!("{head}{}{tail}", if is_at_start { before } else { after });
        let edited = read(line.clone());
        prop_assert!(plain.is_some(), "{head}{tail}");
        prop_assert!(edited != plain, "{line}");
    }
}
