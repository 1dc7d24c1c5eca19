//! What the WGSL standard allows, or older wgpu did, and naga refuses. Each has one meaning, which
//! is put in a form that naga takes.

use naga::valid::FunctionInfo;
use naga::{Block, Expression, GatherMode, Handle, Module, Scalar, Statement, TypeInner};

use crate::front::Language;
use crate::front::lex::lex;
use crate::ir::{self, Body, Rewrite};

/// Language extensions that work here, though naga refuses their names.
const UNNAMED: [&str; 2] = ["subgroup_id", "unrestricted_pointer_parameters"];

/// Respells `var<push_constant>`, and blanks what `requires` needs not say. Every other byte keeps
/// its place.
pub(super) fn respelt(mut respelt: String) -> String {
    let text = &*respelt;
    if !text.contains("push_constant") && !text.contains("requires") {
        return respelt;
    }
    let tokens: Vec<_> = lex(text, Language::Wgsl).collect();
    let mut edits = Vec::new();
    for run in tokens.windows(4) {
        if run.iter().map(|it| it.text(text)).eq(["var", "<", "push_constant", ">"]) {
            edits.push((run[2].range(), "immediate"));
        }
    }
    for directive in tokens.split_inclusive(|token| token.text(text) == ";") {
        let [keyword, names @ .., _] = directive else { continue };
        if keyword.text(text) == "requires" {
            let items = names.split_inclusive(|token| token.text(text) == ",");
            let (unnamed, others): (Vec<_>, Vec<_>) =
                items.partition(|item| item.len() <= 2 && UNNAMED.contains(&item[0].text(text)));
            let blank =
                if others.is_empty() && !unnamed.is_empty() { vec![directive] } else { unnamed };
            edits.extend(blank.into_iter().flatten().map(|token| (token.range(), "")));
        }
    }
    for (range, word) in edits {
        respelt.replace_range(range.clone(), &format!("{word:0$}", range.len()));
    }
    respelt
}

/// Mends a module that has been parsed, before it is validated.
pub(super) fn mend(module: &mut Module) {
    for function in ir::functions_mut(module) {
        if let Some(result) = &function.result {
            let mut zero = || {
                function.expressions.append(Expression::ZeroValue(result.ty), Default::default())
            };
            return_after_endless_loops(&mut function.body, &mut zero);
        }
    }
    super::pointers::resolve(module);
    unsign_lanes(module);
}

/// A function may end in a loop that only `return` leaves. naga puts a bare `return` behind it.
fn return_after_endless_loops(block: &mut Block, zero: &mut impl FnMut() -> Handle<Expression>) {
    match &mut block[..] {
        [
            ..,
            Statement::Loop { body, break_if: None, .. },
            Statement::Return { value: value @ None },
        ] if !breaks(body) => {
            *value = Some(zero());
        }
        [.., last] => {
            ir::blocks_mut(last).into_iter().for_each(|it| return_after_endless_loops(it, zero));
        }
        [] => {}
    }
}

/// Whether a `break` leaves the loop whose body is `block`.
fn breaks(block: &Block) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Break => true,
        Statement::Block(inner) => breaks(inner),
        Statement::If { accept, reject, .. } => breaks(accept) || breaks(reject),
        _ => false,
    })
}

/// The lane that a subgroup operation reads, if the standard lets it be an `i32`, as a bare `0` is.
fn lane(statement: &mut Statement) -> Option<&mut Handle<Expression>> {
    match statement {
        Statement::SubgroupGather {
            mode:
                GatherMode::Broadcast(lane)
                | GatherMode::Shuffle(lane)
                | GatherMode::QuadBroadcast(lane),
            ..
        } => Some(lane),
        _ => None,
    }
}

fn unsign_lanes(module: &mut Module) {
    struct Unsign<'a>(&'a Module, &'a FunctionInfo);

    impl Unsign<'_> {
        fn is_signed(&self, statement: &Statement) -> bool {
            matches!(statement, Statement::SubgroupGather { .. })
                && lane(&mut statement.clone()).is_some_and(|lane| {
                    *self.1[*lane].ty.inner_with(&self.0.types) == TypeInner::Scalar(Scalar::I32)
                })
        }
    }

    impl Rewrite for Unsign<'_> {
        fn statement(&mut self, body: &mut Body, old: &Statement, mut new: Statement) {
            if let Some(lane) = lane(&mut new).filter(|_| self.is_signed(old)) {
                match ir::integer(self.0, &body.function.expressions[*lane]).map(u32::try_from) {
                    Some(Ok(value)) => *lane = body.u32(value),
                    // A negative constant stays an error.
                    Some(Err(_)) => {}
                    None => *lane = body.convert(*lane, Scalar::U32),
                }
            }
            body.push(new);
        }
    }

    let gathers = |function: &naga::Function| {
        ir::statements(&function.body).any(|(it, _)| matches!(it, Statement::SubgroupGather { .. }))
    };
    // What is wrong with the types is for the validator to say.
    let Some(Ok(info)) = ir::functions(module).any(gathers).then(|| ir::infer_types(module)) else {
        return;
    };
    let rewritten = ir::typed_functions(module, &info).map(|(function, types)| {
        let mut pass = Unsign(module, types);
        let is_needed = ir::statements(&function.body).any(|(it, _)| pass.is_signed(it));
        if is_needed { ir::rewrite(function, &mut pass) } else { function.clone() }
    });
    let rewritten = rewritten.collect();
    ir::replace_functions(module, rewritten);
}
