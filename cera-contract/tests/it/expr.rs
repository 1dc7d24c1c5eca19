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
        ("1 << x + 1", 16),
        ("size.y >> x", -1),
        ("n + 3 & -4", 12),
        ("n & x << 2 == 8", 1),
        ("is_pow2(n - 2) && is_pow2(1)", 1),
        ("is_pow2(n) || is_pow2(0) || is_pow2(-8)", 0),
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
    assert_eq!(Expr::parse_prefix("rows & columns").unwrap().1, 4);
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
        ("n << 64", 5, "a shift is by 0 to 63"),
        ("n > 0 & x > 0", 6, "write `&&`"),
        ("n + 1 < 0.5", 8, "whole numbers"),
        ("n < 1e999", 4, "as a float"),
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

const OPS: [Op; 21] = {
    use Op::*;
    [
        Add, Sub, Mul, Div, Rem, CeilDiv, TruncDiv, TruncRem, Min, Max, Eq, Ne, Lt, Le, Gt, Ge,
        And, Or, Shl, Shr, BitAnd,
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
            1 => inner.clone().prop_map(|a| Expr::IsPow2(Box::new(a))),
            8 => (prop::sample::select(&OPS[..]), inner.clone(), inner)
                .prop_map(|(op, a, b)| {
                    // The parser refuses a constant shift that is too far.
                    let is_refused = op.shifts() && b.constant().is_some_and(|it| it >> 6 != 0);
                    Expr::binary(op, a, if is_refused { Expr::symbol("x") } else { b })
                }),
        ]
    })
}

#[derive(Debug, PartialEq)]
enum Failure {
    DivisionByZero,
    Overflow,
    Shift,
}

/// The same expression in unbounded integers. A step that leaves `i128` is an overflow.
fn exact(expr: &Expr) -> Result<BigInt, Failure> {
    if let Expr::Wrap(ty, inner) = expr {
        let (least, most) = ty.integer_range().unwrap().into_inner();
        return Ok((exact(inner)? - least).mod_floor(&(most - least + 1).into()) + least);
    }
    if let Expr::IsPow2(inner) = expr {
        let value = exact(inner)?;
        return Ok((0..127).any(|bits| value == BigInt::from(2).pow(bits)).into());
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
        _ if op.shifts() && (b < zero || b > 63.into()) => return Err(Failure::Shift),
        Op::Shl => a << u8::try_from(b).unwrap(),
        Op::Shr => a >> u8::try_from(b).unwrap(),
        Op::BitAnd => a & b,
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
        EvalError::Shift(..) => Failure::Shift,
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
    fn any_text_is_read_or_refused_at_a_character(text in "[nxe0-9 &>().,+*/<=·×⌈⌉_-]{0,24}") {
        let end = Expr::parse_prefix(&text).map_or_else(|error| error.offset, |(_, length)| length);
        prop_assert!(text.is_char_boundary(end));
        let end = Expr::parse_formula(&text).map_or_else(|error| error.offset, |it| it.1);
        prop_assert!(text.is_char_boundary(end));
    }
}
