//! The `Requires:` lines of a contract that compare floats.

use crate::{Contract, Expr, Scalar, Scope};

impl Contract {
    /// Whether `expr` is a comparison of a float param or override.
    pub fn compares_floats(&self, expr: &Expr) -> bool {
        let is_float = |side: &Expr| matches!(side, Expr::Symbol(it) if self.float(it).is_some());
        matches!(expr, Expr::Binary(op, a, b) if op.is_comparison() && (is_float(a) || is_float(b)))
    }

    fn float(&self, symbol: &str) -> Option<(Scalar, u32)> {
        self.locate(symbol).filter(|(ty, _)| ty.integer_range().is_none())
    }

    /// Moves the floats in `arguments` to where most of the `Requires:` comparisons hold, for those
    /// who make up launches.
    pub fn suit_floats(&self, arguments: &mut [u8]) {
        let parts = self.requires.iter().flat_map(Expr::parts);
        let comparisons: Vec<&Expr> = parts.filter(|it| self.compares_floats(it)).collect();
        let unmet = |arguments: &[u8]| {
            let scope = Scope::new(self, arguments, &[]);
            comparisons.iter().filter(|it| it.eval(&scope) != Ok(1)).count()
        };
        let mut marks = vec![0.0];
        marks.extend(comparisons.iter().flat_map(|it| it.leaves()).filter_map(Expr::literal));
        marks.sort_by(f64::total_cmp);
        marks.dedup();
        let between = marks.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let beyond = marks.iter().flat_map(|it| [it + it.abs() + 1.0, *it, it - it.abs() - 1.0]);
        let values: Vec<f64> = between.chain(beyond).take(64).collect();
        let symbols = comparisons.iter().flat_map(|it| it.symbols()).take(64);
        for (ty, offset) in symbols.filter_map(|name| self.float(name)) {
            let (mut least, mut tried) = (unmet(arguments), arguments.to_vec());
            for bytes in values.iter().filter_map(|&value| ty.float_bytes(value)) {
                tried[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
                if least > 0 && unmet(&tried) < least {
                    least = unmet(&tried);
                    arguments.copy_from_slice(&tried);
                }
            }
        }
    }
}
