//! Prints an expression so that it parses back to the same tree.

use std::fmt;

use super::{Expr, Op};

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (op, left, right) = match self {
            Expr::Int(value) => return write!(f, "{value}"),
            Expr::Float(value) => return write!(f, "{:?}", value.get()),
            Expr::IsPow2(inner) => return write!(f, "is_pow2({inner})"),
            Expr::Symbol(name) => return f.write_str(name),
            Expr::Len(name) => return write!(f, "len({name})"),
            Expr::Wrap(ty, inner) => return write!(f, "{ty}({inner})"),
            Expr::Binary(op, left, right) => (*op, &**left, &**right),
        };
        let sign = match op {
            Op::Min => return write!(f, "min({left}, {right})"),
            Op::Max => return write!(f, "max({left}, {right})"),
            Op::TruncRem => return write!(f, "rem({left}, {right})"),
            Op::CeilDiv | Op::TruncDiv => {
                f.write_str(if op == Op::CeilDiv { "ceil(" } else { "trunc(" })?;
                infix(f, Op::Div, " / ", left, right)?;
                return f.write_str(")");
            }
            Op::Add => " + ",
            Op::Sub => " - ",
            Op::Mul => "*",
            Op::Div => " / ",
            Op::Rem => " % ",
            Op::Shl => " << ",
            Op::Shr => " >> ",
            Op::BitAnd => " & ",
            Op::Eq => " == ",
            Op::Ne => " != ",
            Op::Lt => " < ",
            Op::Le => " <= ",
            Op::Gt => " > ",
            Op::Ge => " >= ",
            Op::And => " && ",
            Op::Or => " || ",
        };
        infix(f, op, sign, left, right)
    }
}

fn infix(f: &mut fmt::Formatter<'_>, op: Op, sign: &str, left: &Expr, right: &Expr) -> fmt::Result {
    // Languages disagree on how tightly operators on bits bind, so nothing rests on that.
    let least = match op {
        Op::Shl | Op::Shr | Op::BitAnd => Op::Min.precedence(),
        _ => op.precedence(),
    };
    // Operators group to the left, except comparisons, which would read as a chain.
    operand(f, left, least + u8::from(op.is_comparison()))?;
    f.write_str(sign)?;
    operand(f, right, least.max(op.precedence() + 1))
}

fn operand(f: &mut fmt::Formatter<'_>, expr: &Expr, least: u8) -> fmt::Result {
    match expr {
        Expr::Binary(op, ..) if op.precedence() < least || *op == Op::BitAnd => {
            write!(f, "({expr})")
        }
        _ => write!(f, "{expr}"),
    }
}
