//! The third pass: removes trivial φs, and then dead code.
//!
//! A *φ* is a result of an op with regions, or a value that a loop carries. It is trivial if all that
//! reaches it, apart from itself, is one value that is in scope there.
//!
//! What can fault is never dead, since a proof must cover it: a load, an index, an integer division.

use naga::{BinaryOperator, ScalarKind};

use crate::{Def, Kind, Nest, OpId, Operator, RegionId, Target, Value};

pub(super) fn simplify(nest: &mut Nest) {
    let mut pass = Simplify {
        arrivals: vec![Vec::new(); nest.ops.len()],
        replaced: (0..nest.values.len() as u32).map(Value).collect(),
        is_open: vec![false; nest.ops.len()],
        encloses: vec![false; nest.ops.len()],
        is_live: vec![false; nest.values.len()],
        needed: Vec::new(),
    };
    pass.find_trivial(nest, nest.body);
    pass.mark(nest);
    pass.sweep(nest, nest.body);
}

struct Simplify {
    /// By op, the regions that jump behind it.
    arrivals: Vec<Vec<RegionId>>,
    /// By value: itself, or another that stands for it.
    replaced: Vec<Value>,
    /// By op, whether its results are in scope at this point of the walk.
    is_open: Vec<bool>,
    /// By op, whether this point of the walk is inside it.
    encloses: Vec<bool>,
    is_live: Vec<bool>,
    /// The live values whose own operands are yet to be marked.
    needed: Vec<Value>,
}

/// Whether `op` stays even if no result of it is used.
fn is_observable(nest: &Nest, op: OpId) -> bool {
    match nest[op].kind {
        Kind::Pure { operator: Operator::Index | Operator::Override(_), .. } => true,
        Kind::Pure {
            operator: Operator::Binary(BinaryOperator::Divide | BinaryOperator::Modulo),
            ..
        } => nest.ty(nest[op].results[0]).scalar_kind() != Some(ScalarKind::Float),
        Kind::Pure { .. } | Kind::Length { .. } => false,
        _ => true,
    }
}

impl Simplify {
    fn resolve(&self, mut value: Value) -> Value {
        while self.replaced[value.index()] != value {
            value = self.replaced[value.index()];
        }
        value
    }

    /// Inner ops come first, so that a value which passes unchanged through several is seen to.
    fn find_trivial(&mut self, nest: &Nest, region: RegionId) {
        for &op in &nest[region].ops {
            let kind = &nest[op].kind;
            if kind.has_regions() {
                self.encloses[op.index()] = true;
                kind.regions().for_each(|inner| self.find_trivial(nest, inner));
                self.encloses[op.index()] = false;
                self.replace_trivial(nest, op);
            } else if is_observable(nest, op) {
                kind.uses(|value| self.needed.push(value));
            }
            self.is_open[op.index()] = true;
        }
        nest[region].ops.iter().for_each(|op| self.is_open[op.index()] = false);
        if let Target::After(op) = nest[region].jump.target {
            self.arrivals[op.index()].push(region);
        }
    }

    fn replace_trivial(&mut self, nest: &Nest, op: OpId) {
        match nest[op].kind {
            Kind::If { condition, .. } => self.needed.push(condition),
            Kind::Loop { ref carried, body } => {
                for (carried, &next) in carried.iter().zip(&nest[body].jump.values) {
                    let (start, next) = (self.resolve(carried.start), self.resolve(next));
                    if next == carried.value || next == start {
                        self.replaced[carried.value.index()] = start;
                    }
                }
            }
            _ => {}
        }
        for (position, &result) in nest[op].results.iter().enumerate() {
            let regions = self.arrivals[op.index()].iter();
            let mut values =
                regions.map(|&region| self.resolve(nest[region].jump.values[position]));
            let Some(first) = values.next().filter(|&first| values.all(|it| it == first)) else {
                continue;
            };
            let is_in_scope = match nest[first].def {
                Def::Result(other) => self.is_open[other.index()],
                Def::Carried(other) => self.encloses[other.index()],
                _ => true,
            };
            if is_in_scope {
                self.replaced[result.index()] = first;
            }
        }
    }

    fn mark(&mut self, nest: &Nest) {
        while let Some(value) = self.needed.pop() {
            let value = self.resolve(value);
            if std::mem::replace(&mut self.is_live[value.index()], true) {
                continue;
            }
            match nest[value].def {
                Def::Result(op) if self.arrivals[op.index()].is_empty() => {
                    nest[op].kind.uses(|operand| self.needed.push(operand));
                }
                // An op's φs are numbered one after another.
                Def::Result(op) => {
                    let position = value.index() - nest[op].results[0].index();
                    let regions = self.arrivals[op.index()].iter();
                    self.needed.extend(regions.map(|&region| nest[region].jump.values[position]));
                }
                Def::Carried(op) => {
                    let Kind::Loop { ref carried, body } = nest[op].kind else { continue };
                    let position = value.index() - carried[0].value.index();
                    self.needed.extend([carried[position].start, nest[body].jump.values[position]]);
                }
                _ => {}
            }
        }
    }

    fn sweep(&self, nest: &mut Nest, region: RegionId) {
        let is_live = |value: &Value| self.is_live[value.index()];
        let mut ops = std::mem::take(&mut nest[region].ops);
        ops.retain(|&op| nest[op].results.iter().any(is_live) || is_observable(nest, op));
        for &op in &ops {
            // The jumps inside need the op's φs as they were.
            nest[op].kind.regions().for_each(|inner| self.sweep(nest, inner));
            if !self.arrivals[op.index()].is_empty() {
                nest[op].results.retain(is_live);
            }
            if let Kind::Loop { carried, .. } = &mut nest[op].kind {
                carried.retain(|it| is_live(&it.value));
            }
            nest[op].kind.map_uses(|value| self.resolve(value));
        }
        nest[region].ops = ops;

        let phis: Vec<Value> = match nest[region].jump.target {
            Target::After(op) => nest[op].results.clone(),
            Target::Repeat(op) => nest.carried(op).iter().map(|it| it.value).collect(),
            Target::Return | Target::Unreachable => Vec::new(),
        };
        let jump = &mut nest[region].jump;
        let kept = phis.iter().zip(&jump.values).filter(|(phi, _)| is_live(phi));
        jump.values = kept.map(|(_, &value)| self.resolve(value)).collect();
    }
}
