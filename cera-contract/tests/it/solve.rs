use cera_contract::{Contract, Given, Solver};
use serde_json::{Value, json};

/// Buffers `a`, `b`, … of these shapes, over the params `n`, `k` and `size` and the override `W`.
fn contract(shapes: &[&[&str]], requires: &[&str]) -> Contract {
    let buffer = |(index, axes): (usize, &&[&str])| {
        let layout = json!({
            "space": "storage", "element": "f32", "stride": 4, "code_stride": 4, "min_size": 4,
            "shape": { "axes": axes },
        });
        let name = ["a", "b"][index];
        json!({ "group": 0, "index": index, "name": name, "access": "read", "buffer": layout })
    };
    let fields = json!([
        { "name": "n", "type": "u32", "offset": 0 },
        { "name": "k", "type": "u32", "offset": 4 },
        { "name": "size", "type": { "vector": { "scalar": "u32", "len": 2 } }, "offset": 8 },
    ]);
    serde_json::from_value(json!({
        "name": "f", "entry": "main", "workgroup_size": ["1", "1", "1"], "dispatch": ["1", "1", "1"],
        "bindings": shapes.iter().enumerate().map(buffer).collect::<Vec<Value>>(),
        "params": { "location": "immediate", "size": 16, "fields": fields },
        "overrides": [{ "name": "W", "id": 0, "type": "u32", "default": null }],
        "definitions": [{ "name": "words", "value": "k / 8" }],
        "requires": requires,
    }))
    .unwrap()
}

/// The arguments that are solved, or the error. Every other is 3.
fn solve(shapes: &[&[&str]], requires: &[&str], extents: &[&[usize]]) -> String {
    let contract = contract(shapes, requires);
    let given: Vec<_> = extents.iter().map(|axes| Given::Axes(axes)).collect();
    let (solver, mut block) = (Solver::new(&contract, &given, &[]), [3, 0, 0, 0].repeat(5));
    if let Err(error) = solver.solve(&contract, &given, &mut block) {
        return error.to_string();
    }
    let symbols = ["n", "k", "size.x", "size.y", "W"].into_iter().zip(block.chunks(4));
    let solved = symbols.filter(|(name, _)| solver.solves(name.split('.').next().unwrap()));
    solved.map(|(name, bytes)| format!("{name}={}", bytes[0])).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_axis_with_one_unknown_gives_it() {
    assert_eq!(solve(&[&["n + k - 1"], &["k"]], &[], &[&[10], &[4]]), "n=7 k=4");
    assert_eq!(solve(&[&["n*k"], &["k"]], &[], &[&[2, 6], &[4]]), "n=3 k=4");
    assert_eq!(solve(&[&["20 - n", "words"]], &[], &[&[0, 4]]), "n=20 k=32");
    assert_eq!(solve(&[&["words"], &["k"]], &[], &[&[4], &[35]]), "k=35");
    assert_eq!(solve(&[&["n", "n / k"]], &["k > 0 && n % k == 0"], &[&[12, 3]]), "n=12 k=4");
    assert_eq!(solve(&[&["ceil(n / 4)"]], &["n % 8 == 0"], &[&[2]]), "n=8");
    assert_eq!(solve(&[&["size.y", "size.x", "W"]], &[], &[&[1, 2, 5]]), "size.x=2 size.y=1 W=5");
    assert_eq!(solve(&[&["1"]], &[], &[&[]]), "");
}

#[test]
fn what_is_ambiguous_is_left_to_the_caller() {
    assert_eq!(solve(&[&["n*k"]], &[], &[&[9]]), "");
    assert_eq!(solve(&[&["n*n", "ceil(k / 4)"]], &[], &[&[9, 1]]), "");
    assert_eq!(solve(&[&["n", "n / k"]], &[], &[&[5, 1]]), "n=5");
    assert_eq!(solve(&[&["n*W"]], &[], &[&[12]]), "n=4");
    assert_eq!(solve(&[&["size.x", "n + size.x"]], &[], &[&[3, 7]]), "n=4");

    let (contract, given) = (contract(&[&["n", "k"]], &[]), [Given::Len(12)]);
    assert!(!Solver::new(&contract, &given, &[]).solves("n"));
    assert!(Solver::new(&contract, &given, &["k"]).solves("n"));
}

#[test]
fn a_wrong_shape_names_the_axis() {
    let two = |axis, extent| solve(&[&["n", "k"], &[axis]], &[], &[&[2, 64], &[extent]]);
    assert_eq!(two("k", 9), "f: b is [9], but k is 64, from axis 1 of a");
    assert_eq!(two("4", 9), "f: b is [9], but its axis 0 must be 4");
    assert_eq!(
        two("words", 9),
        "f: b is [9], but words is k / 8 = 64 / 8 = 8, with k from axis 1 of a"
    );
    assert_eq!(
        two("n + k", 9),
        "f: b is [9], but n + k is 2 + 64 = 66, with n from axis 0 of a and k from axis 1 of a"
    );
    let one = |axes, extents| solve(&[axes], &[], &[extents]);
    assert_eq!(one(&["n", "k"], &[6]), "f: a is [6], but needs 2 axes: [n][k]");
    assert_eq!(one(&["n*3"], &[7]), "f: a is [7], but n*3 = 7 gives no value for n");
    assert_eq!(one(&["n + 2"], &[1]), "f: a is [1], but n + 2 = 1 gives no value for n");
    assert_eq!(one(&["n", "n*k"], &[0, 0]), "f: a is [0, 0], but n*k = 0 gives no value for k");
    assert!(one(&["n"], &[1 << 32]).ends_with("gives no value for n"));
}
