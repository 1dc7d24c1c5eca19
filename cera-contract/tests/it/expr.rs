use cera_contract::{EvalError, Expr, Op, Scalar};
use num_bigint::BigInt;
use num_integer::Integer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SYMBOLS: [(&str, i128); 4] = [("n", 10), ("x", 3), ("size.y", -7), ("big", u32::MAX as i128)];

fn value(text: &str) -> i128 {
    text.parse::<Expr>().unwrap().eval_with(&SYMBOLS).unwrap()
}

#[test]
fn spellings_mean_what_a_reader_expects() {
    for (text, expected) in [
        ("2 + 3*n", 32),
        ("n · 2 × 3", 60),
        ("n x x", 30),
        ("3x3", 9),
        ("n + 6 >> 1 + 1", 4),
        ("n << 2 == 40", 1),
        ("max(16,256,1)", 256),
        ("n - 1 - 2", 7),
        ("size.y / 2", -4),
        ("size.y % 2", 1),
        ("trunc(size.y / 2)", -3),
        ("rem(size.y, 2)", -1),
        ("u32(size.y)", 4294967289),
        ("i32(big) + u16(65536 + n)", 9),
        ("ceil(n / 4)", 3),
        ("CEIL(n*3/4 / 2)", 4),
        ("⌈n / 4⌉", 3),
        ("n.div_ceil(4).min(2)", 2),
        ("max(1, n, x)", 10),
        ("65_535u + 0x10", 65_551),
        ("0 < x <= n", 1),
        ("0 < n <= x", 0),
        ("n == 10 || 1 / 0 > 0", 1),
        ("big*big*big > 0", 1),
    ] {
        assert_eq!(value(text), expected, "{text}");
    }
}

#[test]
fn a_prefix_ends_before_prose() {
    let (expr, length) = Expr::parse_prefix("n / 2 floats each").unwrap();
    assert_eq!((expr.to_string().as_str(), length), ("n / 2", 5));
}

#[test]
fn errors_name_the_cause_and_the_place() {
    for (text, offset, message) in [
        ("n +", 3, "found the end"),
        ("ceil(n + 1)", 5, "`ceil` takes a division"),
        ("2 * sqrt(n)", 4, "unknown function `sqrt`"),
        ("n * 1.5", 4, "whole numbers"),
        ("2n", 0, "is a `*` missing?"),
        ("2(n + 1)", 1, "is a `*` missing"),
        ("n^2", 1, "no powers"),
        ("1 << n", 5, "a shift takes a number"),
        ("min(n, 65,535)", 7, "write `65535`"),
        ("(n", 2, "expected `)`"),
        ("n m", 2, "expected an operator, found `m`"),
    ] {
        let error = text.parse::<Expr>().unwrap_err();
        assert!(error.message.contains(message) && error.offset == offset, "{text}: {error:?}");
    }
}

#[test]
fn limits_stop_deep_and_long_expressions() {
    let message = |text: String| text.parse::<Expr>().unwrap_err().message;
    assert!(message("(".repeat(100_000)).contains("nested more than 64"));
    assert!(message("-".repeat(100_000)).contains("nested more than 64"));
    assert!(message("n + ".repeat(100_000)).contains("more than 512 operators"));
    assert!(message("n < ".repeat(100_000)).contains("more than 512 operators"));
}

/// The values at which some integer type ends, and their neighbours.
fn edges() -> Vec<i128> {
    let ends = [0, 1 << 31, 1 << 32, 1 << 63, 1 << 64, 1 << 126, i128::MAX - 1];
    ends.into_iter().flat_map(|end| [end - 1, end, end + 1]).flat_map(|it| [it, -it]).collect()
}

const OPS: [Op; 18] = {
    use Op::*;
    [
        Add, Sub, Mul, Div, Rem, CeilDiv, TruncDiv, TruncRem, Min, Max, Eq, Ne, Lt, Le, Gt, Ge,
        And, Or,
    ]
};

fn expressions() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![
        3 => (-9i128..10).prop_map(Expr::Int),
        1 => (-i128::MAX..i128::MAX).prop_map(Expr::Int),
        1 => prop::sample::select(edges()).prop_map(Expr::Int),
        2 => prop::sample::select(&SYMBOLS[..]).prop_map(|(name, _)| Expr::symbol(name)),
    ];
    leaf.prop_recursive(6, 48, 2, |inner| {
        let types = prop::sample::select(&[Scalar::U32, Scalar::I32, Scalar::I64][..]);
        prop_oneof![
            1 => (types, inner.clone()).prop_map(|(ty, a)| Expr::Wrap(ty, Box::new(a))),
            8 => (prop::sample::select(&OPS[..]), inner.clone(), inner)
                .prop_map(|(op, a, b)| Expr::binary(op, a, b)),
        ]
    })
}

#[derive(Debug, PartialEq)]
enum Failure {
    DivisionByZero,
    Overflow,
}

/// The same expression in unbounded integers. A step that leaves `i128` is an overflow.
fn exact(expr: &Expr) -> Result<BigInt, Failure> {
    if let Expr::Wrap(ty, inner) = expr {
        let (least, most) = ty.integer_range().unwrap().into_inner();
        return Ok((exact(inner)? - least).mod_floor(&(most - least + 1).into()) + least);
    }
    let Expr::Binary(op, left, right) = expr else {
        return Ok(match expr {
            Expr::Int(value) => *value,
            symbol => SYMBOLS.iter().find(|(name, _)| *name == symbol.to_string()).unwrap().1,
        }
        .into());
    };
    let (a, zero) = (exact(left)?, BigInt::from(0));
    if (*op == Op::And && a == zero) || (*op == Op::Or && a != zero) {
        return Ok(u8::from(a != zero).into());
    }
    let b = exact(right)?;
    let value: BigInt = match op {
        _ if op.divides() && b == zero => return Err(Failure::DivisionByZero),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a.div_floor(&b),
        Op::Rem => a.mod_floor(&b),
        Op::CeilDiv => -(-a).div_floor(&b),
        Op::TruncDiv => a / b,
        Op::TruncRem => a % b,
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Ge => (a >= b).into(),
        Op::And | Op::Or => (b != zero).into(),
    };
    if i128::try_from(&value).is_ok() { Ok(value) } else { Err(Failure::Overflow) }
}

fn evaluated(expr: &Expr) -> Result<BigInt, Failure> {
    expr.eval_with(&SYMBOLS).map(BigInt::from).map_err(|error| match error {
        EvalError::DivisionByZero(_) => Failure::DivisionByZero,
        EvalError::Overflow(_) => Failure::Overflow,
        EvalError::Unknown(name) => panic!("no `{name}`"),
    })
}

#[test]
fn every_operator_agrees_with_big_integers_at_the_edges() {
    let edges = [edges(), vec![i128::MIN]].concat();
    for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        for expr in OPS.map(|op| Expr::binary(op, Expr::Int(a), Expr::Int(b))) {
            assert_eq!(evaluated(&expr), exact(&expr), "{expr}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn printing_and_parsing_give_the_same_tree(expr in expressions()) {
        prop_assert_eq!(expr.to_string().parse::<Expr>().unwrap(), expr);
    }

    #[test]
    fn the_evaluator_agrees_with_big_integers(expr in expressions()) {
        prop_assert_eq!(evaluated(&expr), exact(&expr));
    }

    #[test]
    fn any_text_is_read_or_refused_at_a_character(text in "[nx0-9 ().,+*/<=·×⌈⌉_-]{0,24}") {
        let end = Expr::parse_prefix(&text).map_or_else(|error| error.offset, |(_, length)| length);
        prop_assert!(text.is_char_boundary(end));
    }
}
