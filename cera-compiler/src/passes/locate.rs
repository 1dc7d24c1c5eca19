//! Keeps the user's lines and names through WGSL, for the interpreter.
//!
//! naga's IR can be embedded in a program only as WGSL, whose writer drops every span. So each
//! statement is preceded by a *marker*, a store of its line's place in the map, and the markers are
//! then cut out of the text again:
//!
//! ```text
//! cera_line_marker = 8u;              (gone: a piece of the line at place 7 starts here)
//! let _e4 = x_cera[i_cera];           let _e4 = x_cera[i_cera];
//! ```

use std::collections::{BTreeMap, HashSet};

use cera_contract::{Contract, Located, Property, SourceLine, SourceMap};
use naga::{
    Arena, Block, Expression, GlobalVariable, Handle, Literal, Module, Range, Span, Statement,
    TypeInner,
};

use crate::allowance::Allowance;
use crate::front::{Language, Unit};
use crate::{ir, source};

const MARKER: &str = "cera_line_marker";

/// The map of the spans in `module`, which is a part of `unit`.
pub(crate) fn source_map(
    module: &Module,
    unit: &Unit,
    contract: &Contract,
    allowances: &[Allowance],
    assumptions: &[source::Span],
) -> SourceMap {
    let (mut lines, mut places) = (Vec::new(), BTreeMap::new());
    let mut place = |span: &source::Span| {
        *places.entry((span.file().path().to_owned(), span.line())).or_insert_with(|| {
            lines.push(source_line(unit, span));
            lines.len() as u32 - 1
        })
    };
    let spans = ir::functions(module).flat_map(|function| {
        let (expressions, locals) = (&function.expressions, &function.local_variables);
        (ir::statements(&function.body).map(|(_, span)| span))
            .chain(expressions.iter().map(|(handle, _)| expressions.get_span(handle)))
            .chain(locals.iter().map(|(handle, _)| locals.get_span(handle)))
    });
    let starts: BTreeMap<_, _> = spans.filter_map(|it| Some((it.to_range()?.start, it))).collect();
    let mut pieces: Vec<_> = (starts.into_iter())
        .map(|(start, span)| (start as u32, unit.line_map.locate(span).map(|it| place(&it))))
        .collect();
    pieces.dedup_by_key(|piece| piece.1);
    let allowed = allowances.iter().map(|it| (it.property, place(&it.line))).collect();
    let assumptions = assumptions.iter().map(place).collect();
    let zeroes_workgroup_memory = Language::of(unit.file.path()) == Some(Language::Wgsl);
    let is_excused = |span| {
        let place = unit.line_map.locate(span);
        place.is_some_and(|place| allowances.iter().any(|it| it.covers(Property::Coverage, &place)))
    };
    let sparse = contract.bindings.iter().filter(|binding| {
        let global = ir::global_at(module, Some((binding.group, binding.index)));
        !allowances.is_empty() && global.is_some_and(|it| writes(module, it).any(is_excused))
    });
    let sparse = sparse.map(|binding| binding.name.clone()).collect();
    SourceMap { lines, pieces, allowed, sparse, assumptions, zeroes_workgroup_memory }
}

/// The declaration of `global`, and each statement that writes it.
fn writes(module: &Module, global: Handle<GlobalVariable>) -> impl Iterator<Item = Span> {
    let statements = ir::functions(module).flat_map(move |function| {
        ir::statements(&function.body).filter_map(move |(statement, span)| {
            let pointer = match *statement {
                Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => pointer,
                Statement::CooperativeStore { data, .. } => data.pointer,
                _ => return None,
            };
            let root = &function.expressions[ir::root(function, pointer)];
            (*root == Expression::GlobalVariable(global)).then_some(span)
        })
    });
    statements.chain([module.global_variables.get_span(global)])
}

/// glslang passes each argument in a variable called `param`. It gets its parameter's name.
pub(crate) fn name_arguments(module: &mut Module) {
    let parameters: Vec<Vec<_>> = (module.functions.iter())
        .map(|(_, function)| function.arguments.iter().map(|it| it.name.clone()).collect())
        .collect();
    for caller in ir::functions_mut(module) {
        for (statement, _) in ir::statements(&caller.body) {
            let Statement::Call { function, arguments, .. } = statement else { continue };
            for (&argument, name) in arguments.iter().zip(&parameters[function.index()]) {
                if let Expression::LocalVariable(local) = caller.expressions[argument]
                    && caller.local_variables[local].name.as_deref() == Some("param")
                {
                    caller.local_variables[local].name.clone_from(name);
                }
            }
        }
    }
}

fn source_line(unit: &Unit, span: &source::Span) -> SourceLine {
    let (file, line) = (span.file(), span.line());
    let relative = unit.file.path().parent().and_then(|it| file.path().strip_prefix(it).ok());
    let name = relative.map_or(file.path().file_name().unwrap_or_default(), |it| it.as_os_str());
    SourceLine {
        file: name.to_string_lossy().into_owned(),
        line: line as u32,
        source: file.line_span(line).map_or_else(String::new, |line| line.text().to_owned()),
    }
}

/// `module` with its markers, and with an end to each name. `map` is its own.
pub(crate) fn marked(mut module: Module, map: &SourceMap) -> Module {
    end_names(&mut module);
    let marker = GlobalVariable {
        name: Some(MARKER.into()),
        space: naga::AddressSpace::Private,
        binding: None,
        ty: ir::add_type(&mut module, TypeInner::Scalar(naga::Scalar::U32)),
        init: None,
        memory_decorations: Default::default(),
    };
    let marker = module.global_variables.append(marker, Span::UNDEFINED);
    for function in ir::functions_mut(&mut module) {
        let expressions = &mut function.expressions;
        let pointer = expressions.append(Expression::GlobalVariable(marker), Span::UNDEFINED);
        Marking { map, expressions, pointer }.block(&mut function.body);
    }
    module
}

struct Marking<'a> {
    map: &'a SourceMap,
    expressions: &'a mut Arena<Expression>,
    pointer: Handle<Expression>,
}

impl Marking<'_> {
    fn block(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            if let Statement::Emit(range) = statement {
                // One `Emit` may reach over several lines.
                let lines: Vec<_> =
                    range.map(|it| (it, self.number(self.expressions.get_span(it)))).collect();
                for run in lines.chunk_by(|a, b| a.1 == b.1) {
                    self.mark(block, run[0].1);
                    let range = Range::new_from_bounds(run[0].0, run[run.len() - 1].0);
                    block.push(Statement::Emit(range), span);
                }
            } else {
                self.mark(block, self.number(span));
                ir::blocks_mut(&mut statement).into_iter().for_each(|inner| self.block(inner));
                block.push(statement, span);
            }
        }
    }

    /// What a marker stores: the line's place plus one, or 0 for code that the user did not write.
    /// What has no span at all belongs to the line before it.
    fn number(&self, span: Span) -> Option<u32> {
        Some(self.map.place_of(span.to_range()?.start).map_or(0, |place| place + 1))
    }

    fn mark(&mut self, block: &mut Block, number: Option<u32>) {
        if let Some(number) = number {
            let value = Expression::Literal(Literal::U32(number));
            let value = self.expressions.append(value, Span::UNDEFINED);
            block.push(Statement::Store { pointer: self.pointer, value }, Span::UNDEFINED);
        }
    }
}

/// Ends each name that a report can show with [`Located::NAME_END`].
fn end_names(module: &mut Module) {
    let end = |name: &mut String| name.push_str(Located::NAME_END);
    module.global_variables.iter_mut().flat_map(|(_, it)| &mut it.name).for_each(end);
    for function in ir::functions_mut(module) {
        (function.arguments.iter_mut().flat_map(|it| &mut it.name))
            .chain(function.local_variables.iter_mut().flat_map(|(_, it)| &mut it.name))
            .chain(function.named_expressions.values_mut())
            .for_each(end);
    }
    // The members of WGSL's own structs keep their names.
    let own: HashSet<_> = module.special_types.predeclared_types.values().copied().collect();
    let types = module.types.iter().filter(|(handle, _)| !own.contains(handle));
    for (handle, mut ty) in types.map(|(at, ty)| (at, ty.clone())).collect::<Vec<_>>() {
        if let TypeInner::Struct { members, .. } = &mut ty.inner {
            members.iter_mut().flat_map(|it| &mut it.name).for_each(end);
            if module.types.get(&ty).is_none() {
                module.types.replace(handle, ty);
            }
        }
    }
}

/// Takes the markers out of `text`, which was written of what [`marked`] made with `map`.
pub(crate) fn located(text: &str, mut map: SourceMap) -> Located {
    let mut wgsl = String::new();
    map.pieces.clear();
    for line in text.split_inclusive('\n') {
        let stored = line.trim().strip_prefix(MARKER).and_then(|rest| rest.strip_prefix(" = "));
        match stored.and_then(|number| number.strip_suffix("u;")?.parse::<u32>().ok()) {
            Some(number) => map.pieces.push((wgsl.len() as u32, number.checked_sub(1))),
            None => {
                // What a function declares first is on no line of the function before it.
                if line.starts_with("fn ") {
                    map.pieces.push((wgsl.len() as u32, None));
                }
                wgsl.push_str(line.trim_start_matches(' '));
            }
        }
    }
    map.pieces.dedup_by_key(|piece| piece.1);
    Located { wgsl, map }
}
