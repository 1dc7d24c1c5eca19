//! A [`Nest`] as text, for people. Nothing reads it back.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter, Write};

use naga::common::wgsl::{TryToWgsl, TypeContext};
use naga::{BinaryOperator, Literal, TypeInner, UnaryOperator};

use crate::{Def, Kind, Nest, OpId, Operator, Place, RegionId, Target, Update, Value};

impl Display for Nest {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&Names::new(self).code(&|_| None))
    }
}

/// What the text calls each value and each op that is jumped to.
pub(crate) struct Names<'a> {
    nest: &'a Nest,
    values: HashMap<Value, String>,
    labels: HashMap<OpId, String>,
}

impl<'a> Names<'a> {
    /// Names in the order of the code, so that the text does not depend on the arenas.
    pub fn new(nest: &'a Nest) -> Self {
        let (mut values, mut labels) = (HashMap::new(), HashMap::new());
        let mut counts: HashMap<&str, u32> = HashMap::new();
        nest.walk(nest.body, &mut |op| {
            match nest[op].kind {
                Kind::Loop { .. } => _ = labels.insert(op, format!("L{}", labels.len() + 1)),
                Kind::Block { .. } => _ = labels.insert(op, format!("B{}", labels.len() + 1)),
                _ => {}
            }
            let carried = nest.carried(op).iter().map(|it| &it.value);
            for &value in carried.chain(&nest[op].results) {
                let name = nest[value].name.as_deref().unwrap_or_default();
                let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
                values.insert(
                    value,
                    match (name, *count) {
                        ("", count) => format!("%{count}"),
                        (name, 1) => format!("%{name}"),
                        (name, count) => format!("%{name}'{count}"),
                    },
                );
            }
        });
        Names { nest, values, labels }
    }

    pub fn label(&self, op: OpId) -> &str {
        &self.labels[&op]
    }

    pub fn value(&self, value: Value) -> String {
        let module = &self.nest.module;
        match self.nest[value].def {
            Def::Literal(Literal::U32(it)) => format!("{it}u"),
            Def::Literal(Literal::I32(it)) => format!("{it}i"),
            Def::Literal(Literal::F32(it)) => format!("{it:?}"),
            Def::Literal(Literal::Bool(it)) => it.to_string(),
            Def::Literal(other) => format!("{other:?}").to_lowercase(),
            Def::Zero => format!("{}()", self.ty(value)),
            Def::Constant(it) => module.constants[it].name.clone().unwrap_or("table".into()),
            Def::Resource(it) => module.global_variables[it].name.clone().unwrap_or_default(),
            Def::BuiltIn(which, axis) => {
                let name = which.try_to_wgsl().unwrap_or("built_in");
                if crate::has_axes(which) {
                    format!("{name}.{}", &"xyz"[axis..=axis])
                } else {
                    name.into()
                }
            }
            // A nest that is being shown because it is malformed may use what it does not define.
            Def::Result(_) | Def::Carried(_) => {
                self.values.get(&value).cloned().unwrap_or("%?".into())
            }
        }
    }

    fn ty(&self, value: Value) -> String {
        self.nest.module.to_ctx().type_to_string(self.nest[value].ty)
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    /// `place`, with each index of an array or a vector as `index` spells it.
    pub fn place(&self, place: &Place, index: &dyn Fn(usize, Value) -> String) -> String {
        let steps = self.nest.steps(place).0.into_iter().enumerate();
        steps.fold(self.nest[place.root].name.clone(), |text, (at, (step, ty))| {
            match (ty, self.nest.position(step.index)) {
                (TypeInner::Struct { members, .. }, Some(member)) => {
                    format!("{text}.{}", members[member as usize].name.as_deref().unwrap_or("_"))
                }
                (TypeInner::Vector { .. }, Some(lane @ 0..4)) => {
                    format!("{text}.{}", &"xyzw"[lane as usize..][..1])
                }
                _ => format!("{text}[{}]", index(at, step.index)),
            }
        })
    }

    /// The whole entry point. An op's line ends in the comment that `remark` gives it.
    pub fn code(&self, remark: &dyn Fn(OpId) -> Option<String>) -> String {
        let mut text = format!("entry {} {{\n", self.nest.module.entry_points[0].name);
        self.region(&mut text, self.nest.body, Target::Return, 1, remark);
        text + "}\n"
    }

    /// A jump to `plain` that has no values goes without saying.
    fn region(
        &self,
        text: &mut String,
        region: RegionId,
        plain: Target,
        depth: usize,
        remark: &dyn Fn(OpId) -> Option<String>,
    ) {
        let (nest, indent) = (self.nest, "  ".repeat(depth));
        for &op in &nest[region].ops {
            let results =
                nest[op].results.iter().map(|&it| format!("{}: {}", self.value(it), self.ty(it)));
            let results = results.collect::<Vec<_>>().join(", ");
            let equals = if results.is_empty() { "" } else { " = " };
            let _ = write!(text, "{indent}{results}{equals}{}", self.head(op));
            let mut regions: Vec<RegionId> = nest[op].kind.regions().collect();
            if let [accept, reject] = regions[..] {
                let is_silent = |arm: RegionId| {
                    let jump = &nest[arm].jump;
                    nest[arm].ops.is_empty()
                        && jump.target == Target::After(op)
                        && jump.values.is_empty()
                };
                if is_silent(reject) {
                    regions = vec![accept];
                } else if is_silent(accept) {
                    regions = vec![reject];
                    text.insert_str(text.rfind("if ").map_or(0, |at| at + 3), "not ");
                }
            }
            *text += if regions.is_empty() { "" } else { " {" };
            let remarks: Vec<String> = self.count(op).into_iter().chain(remark(op)).collect();
            if !remarks.is_empty() {
                let _ = write!(text, "  // {}", remarks.join("; "));
            }
            text.push('\n');
            for (position, &inner) in regions.iter().enumerate() {
                self.region(text, inner, Target::After(op), depth + 1, remark);
                let _ = writeln!(
                    text,
                    "{indent}}}{}",
                    if position + 1 < regions.len() { " else {" } else { "" }
                );
            }
        }
        let jump = &nest[region].jump;
        let word = match jump.target {
            target if target == plain && jump.values.is_empty() => return,
            target if target == plain => "yield".to_owned(),
            Target::After(op) => format!("leave {}", self.labels.get(&op).map_or("?", |it| it)),
            Target::Repeat(op) => format!("repeat {}", self.labels.get(&op).map_or("?", |it| it)),
            Target::Return => "return".to_owned(),
            Target::Unreachable => "unreachable".to_owned(),
        };
        let _ = match jump.values.is_empty() {
            true => writeln!(text, "{indent}{word}"),
            false => writeln!(text, "{indent}{word}({})", self.list(&jump.values)),
        };
    }

    fn count(&self, op: OpId) -> Option<String> {
        let counted = self.nest.counted(op)?;
        let carried = self.nest.carried(op)[counted.counter];
        let [i, start, end, step] =
            [carried.value, carried.start, counted.end, counted.step].map(|it| self.value(it));
        let (test, advance) = (symbol(counted.test), symbol(counted.advance));
        Some(format!("for ({i} = {start}; {i} {test} {end}; {i} {advance}= {step})"))
    }

    /// `op` without its results and its regions.
    fn head(&self, op: OpId) -> String {
        let at = |place| self.place(place, &|_, index| self.value(index));
        match &self.nest[op].kind {
            Kind::Pure { operator, operands } => self.pure(*operator, operands),
            Kind::Load { place } => format!("load {}", at(place)),
            Kind::Store { place, value } => format!("store {}, {}", at(place), self.value(*value)),
            Kind::Length { place } => format!("length {}", at(place)),
            Kind::UniformLoad { place } => format!("uniform_load {}", at(place)),
            Kind::Atomic { place, update, operands } => {
                let update = match update {
                    Update::Apply(naga::AtomicFunction::Exchange { .. }) => "exchange".to_owned(),
                    Update::Apply(function) => snake_case(function),
                    Update::CompareExchange => snake_case(update),
                };
                format!("atomic_{update} {}, {}", at(place), self.list(operands))
            }
            Kind::Barrier { memory, waits } => {
                let spaces: Vec<_> =
                    memory.iter_names().map(|it| it.0.to_lowercase().replace('_', "")).collect();
                format!("{} {}", if *waits { "barrier" } else { "fence" }, spaces.join(", "))
            }
            Kind::Opaque { effect, place, operands, .. } => {
                let place = place.as_ref().map(|place| at(place) + ", ").unwrap_or_default();
                format!("{} {place}{}", snake_case(effect), self.list(operands))
            }
            Kind::If { condition, .. } => format!("if {}", self.value(*condition)),
            Kind::Block { .. } => format!("block {}", self.label(op)),
            Kind::Loop { carried, .. } => {
                let carried = carried
                    .iter()
                    .map(|it| format!("{} = {}", self.value(it.value), self.value(it.start)));
                format!("loop {}({})", self.label(op), carried.collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn pure(&self, operator: Operator, operands: &[Value]) -> String {
        let operand = |position: usize| self.value(operands[position]);
        let function = match operator {
            Operator::Binary(op) => return format!("{} {} {}", operand(0), symbol(op), operand(1)),
            Operator::Unary(UnaryOperator::Negate) => return format!("-{}", operand(0)),
            Operator::Unary(UnaryOperator::LogicalNot) => return format!("!{}", operand(0)),
            Operator::Unary(UnaryOperator::BitwiseNot) => return format!("~{}", operand(0)),
            Operator::Select => return format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            Operator::Extract(index) => return format!("{}.{index}", operand(0)),
            Operator::Index => return format!("{}[{}]", operand(0), operand(1)),
            Operator::Override(it) => {
                format!(
                    "override {}",
                    self.nest.module.overrides[it].name.as_deref().unwrap_or("_")
                )
            }
            Operator::Math(function) => snake_case(&function),
            Operator::Relational(function) => snake_case(&function),
            other => snake_case(&other),
        };
        format!("{function}({})", self.list(operands))
    }
}

/// The name of a variant that has no fields.
fn snake_case(variant: &dyn fmt::Debug) -> String {
    format!("{variant:?}").chars().fold(String::new(), |mut text, letter| {
        text.extend((letter.is_uppercase() && !text.is_empty()).then_some('_'));
        text + letter.to_ascii_lowercase().encode_utf8(&mut [0; 4])
    })
}

fn symbol(op: BinaryOperator) -> &'static str {
    naga::back::binary_operation_str(op)
}
