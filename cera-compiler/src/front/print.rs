//! Brings each language's print and assert to the one form that [`cera_contract::print`] describes.
//!
//! naga reads both as `debugPrintf`, with the format as it was written and any arguments. An assert
//! has the format [`ASSERT`]. No language has an `assert` of its own, so each front end declares one
//! where the source calls it and declares none:
//!
//! | language | `assert` is | given when |
//! |---|---|---|
//! | WGSL | an empty function, whose calls are replaced | the text has no such function |
//! | GLSL, Slang | a macro | the compiler has said that it does not know the name |

use cera_contract::Scalar;
use cera_contract::print::{Conversion, Format, Site};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Arena, Block, Expression, Handle, Module, Statement, TypeInner};

use super::lex::lex;
use super::{Language, LineMap};
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, ir};

/// The format that marks an assert. The one argument is its condition.
pub(super) const ASSERT: &str = "<cera assert>";
/// The characters of a line that a site keeps. A generated shader may be one line.
const LONGEST_SOURCE: usize = 400;
/// The lines that are searched for the start of a call.
const LONGEST_CALL: usize = 64;

/// Makes each call of the function `assert`, which is ours, a marked print.
pub(super) fn mark_asserts(module: &mut Module) {
    let assert = module.functions.fetch_if(|it| it.name.as_deref() == Some("assert"));
    for function in ir::functions_mut(module) {
        each_block(&mut function.body, &mut |block| {
            for statement in block.iter_mut() {
                if let Statement::Call { function, arguments, .. } = statement
                    && Some(*function) == assert
                {
                    let arguments = std::mem::take(arguments);
                    *statement = Statement::DebugPrintf { format: ASSERT.to_owned(), arguments };
                }
            }
        });
    }
}

fn each_block(block: &mut Block, visit: &mut dyn FnMut(&mut Block)) {
    block.iter_mut().flat_map(ir::blocks_mut).for_each(|inner| each_block(inner, visit));
    visit(block);
}

/// Checks each print and assert of `module`, whose types are `info`, and rewrites it.
///
/// New expressions go to the end of their arena. The others keep their order, and so the text
/// that runs with prints off is that of a source which never had them.
pub(super) fn settle(
    module: &mut Module,
    info: &ModuleInfo,
    file: &SourceFile,
    line_map: &LineMap,
) -> Result<(), Diagnostic> {
    let mut fault = None;
    let settled = ir::typed_functions(module, info).map(|(function, info)| {
        let mut function = function.clone();
        let mut settler =
            Settler { module, info, file, line_map, expressions: &mut function.expressions };
        each_block(&mut function.body, &mut |block| {
            for (statement, span) in std::mem::take(block).span_into_iter() {
                let Statement::DebugPrintf { format, arguments } = &statement else {
                    block.push(statement, span);
                    continue;
                };
                if let Err(error) = settler.push(block, format, arguments, span) {
                    fault.get_or_insert(error);
                }
            }
        });
        function
    });
    let settled = settled.collect();
    ir::replace_functions(module, settled);
    fault.map_or(Ok(()), Err)
}

struct Settler<'a> {
    module: &'a Module,
    info: &'a FunctionInfo,
    file: &'a SourceFile,
    line_map: &'a LineMap,
    expressions: &'a mut Arena<Expression>,
}

impl Settler<'_> {
    /// Adds to `block` the statement for a print as it was read.
    fn push(
        &mut self,
        block: &mut Block,
        written: &str,
        given: &[Handle<Expression>],
        span: naga::Span,
    ) -> Result<(), Diagnostic> {
        let place = self.line_map.locate(span).map(start_of_call);
        let types: Vec<&TypeInner> =
            given.iter().map(|&it| self.info[it].ty.inner_with(&self.module.types)).collect();
        let format = match written {
            ASSERT => check_condition(&types).map(|()| None),
            _ => read_format(written, &types).map(Some),
        };
        let format = format.map_err(|error| error.label(place.clone(), ""))?;

        let start = self.expressions.len();
        let (mut arguments, mut scalars) = (Vec::new(), Vec::new());
        for (&whole, ty) in given.iter().zip(types) {
            let (components, scalar) = numbers(ty).expect("the types have been checked");
            let target = widened(scalar);
            for index in 0..components as u32 {
                let mut value = whole;
                if components > 1 {
                    let part = Expression::AccessIndex { base: whole, index };
                    value = self.expressions.append(part, span);
                }
                if target != scalar {
                    value = self.expressions.append(Expression::As { expr: value, target }, span);
                }
                arguments.push(value);
                scalars.extend(ir::scalar(target));
            }
        }
        if self.expressions.len() > start {
            block.push(Statement::Emit(self.expressions.range_from(start)), span);
        }
        let format = site(self.file, place, format, scalars).encode();
        block.push(Statement::DebugPrintf { format, arguments }, span);
        Ok(())
    }
}

/// The line on which a call opens its bracket, if `place` is a later line of it. glslang gives a
/// call the line of its closing bracket.
fn start_of_call(place: Span) -> Span {
    let (mut open, text) = (0, place.text().to_ascii_lowercase());
    if text.contains("assert") || text.contains("printf") {
        return place;
    }
    let lines = (1..=place.line()).rev().map_while(|line| place.file().line_span(line));
    let start = lines.take(LONGEST_CALL).find(|line| {
        let words = lex(line.text(), Language::Glsl).map(|token| token.text(line.text()));
        open += words.map(|word| i32::from(word == "(") - i32::from(word == ")")).sum::<i32>();
        open >= 0
    });
    start.filter(|start| start.line() < place.line()).unwrap_or(place)
}

/// The components and the scalar of a scalar or a vector.
fn numbers(ty: &TypeInner) -> Option<(usize, naga::Scalar)> {
    match *ty {
        TypeInner::Scalar(scalar) => Some((1, scalar)),
        TypeInner::Vector { size, scalar } => Some((size as usize, scalar)),
        _ => None,
    }
}

/// The type in which `scalar` is printed.
fn widened(scalar: naga::Scalar) -> naga::Scalar {
    match scalar.kind {
        naga::ScalarKind::Bool => naga::Scalar::U32,
        naga::ScalarKind::Float => scalar,
        kind => naga::Scalar { kind, width: scalar.width.max(4) },
    }
}

/// What a message calls `ty`, in words that suit each language.
fn described(ty: &TypeInner) -> String {
    let name = |scalar| ir::scalar(scalar).map_or("number", Scalar::name);
    match numbers(ty) {
        Some((1, scalar)) => format!("of type {}", name(scalar)),
        Some((components, scalar)) => format!("a vector of {components} {}", name(scalar)),
        None => "neither a scalar nor a vector".to_owned(),
    }
}

fn check_condition(types: &[&TypeInner]) -> Result<(), Diagnostic> {
    match types {
        [TypeInner::Scalar(naga::Scalar::BOOL)] => Ok(()),
        [other] => Err(Diagnostic::error(format!(
            "`assert` takes a bool, but its argument is {}",
            described(other)
        ))),
        _ => Err(Diagnostic::error("`assert` takes one argument, a bool")),
    }
}

/// The format, if it fits arguments of these `types`.
fn read_format(written: &str, types: &[&TypeInner]) -> Result<Format, Diagnostic> {
    let format: Format = unescape(written)?.parse().map_err(|error| {
        Diagnostic::error(format!("{error}")).help(
            "there are %d %i %u %o %x %X for integers, %f %e %g %a for floats, %v3f and the like \
             for vectors, and %% for a percent sign",
        )
    })?;
    let (needs, has) = (format.conversions().len(), types.len());
    if needs != has {
        let plural = if needs == 1 { "" } else { "s" };
        let message = format!("the format takes {needs} argument{plural}, but is given {has}");
        return Err(Diagnostic::error(message));
    }
    (1..).zip(format.conversions().zip(types)).try_for_each(|(at, (it, ty))| fits(it, at, ty))?;
    Ok(format)
}

fn fits(conversion: &Conversion, position: usize, ty: &TypeInner) -> Result<(), Diagnostic> {
    let given = numbers(ty);
    let is_float = |scalar: naga::Scalar| scalar.kind == naga::ScalarKind::Float;
    let wanted = (conversion.components, conversion.takes_floats());
    if given.map(|(components, scalar)| (components, is_float(scalar))) == Some(wanted) {
        return Ok(());
    }
    let takes = match wanted {
        (1, true) => "a float".to_owned(),
        (1, false) => "an integer".to_owned(),
        (components, true) => format!("a vector of {components} floats"),
        (components, false) => format!("a vector of {components} integers"),
    };
    let help = given.map_or("print its parts one by one".to_owned(), |(components, scalar)| {
        let vector = if components > 1 { format!("v{components}") } else { String::new() };
        let letter = match scalar.kind {
            naga::ScalarKind::Float => 'f',
            naga::ScalarKind::Sint => 'd',
            _ => 'u',
        };
        format!("write `%{vector}{letter}`")
    });
    let (text, given) = (&conversion.text, described(ty));
    Err(Diagnostic::error(format!("`{text}` takes {takes}, but value {position} is {given}"))
        .help(help))
}

/// What follows a `\` in a WGSL string, and what the two stand for.
const ESCAPES: [(char, char); 6] =
    [('n', '\n'), ('t', '\t'), ('r', '\r'), ('\\', '\\'), ('"', '"'), ('\'', '\'')];

/// The inside of a WGSL string that stands for `text`.
pub(super) fn escape(text: &str) -> String {
    let escaped = text.chars().flat_map(|c| match ESCAPES.iter().find(|it| it.1 == c) {
        Some(&(letter, _)) => [Some('\\'), Some(letter)],
        None => [None, Some(c)],
    });
    escaped.flatten().collect()
}

/// naga leaves a string as it was written.
fn unescape(written: &str) -> Result<String, Diagnostic> {
    let (mut chars, mut text) = (written.chars(), String::new());
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            let letter = chars.next().unwrap_or(' ');
            let unknown = || {
                Diagnostic::error(format!("`\\{}` is not an escape", letter.escape_debug()))
                    .help(r#"there are \n \t \r \" \' and \\"#)
            };
            c = ESCAPES.iter().find(|it| it.0 == letter).ok_or_else(unknown)?.1;
        }
        text.push(c);
    }
    Ok(text)
}

fn site(
    shader: &SourceFile,
    place: Option<Span>,
    format: Option<Format>,
    arguments: Vec<Scalar>,
) -> Site {
    let path = place.as_ref().map_or(shader.path(), |place| place.file().path());
    let relative = shader.path().parent().and_then(|folder| path.strip_prefix(folder).ok());
    let name = relative.map_or(path.file_name().unwrap_or_default(), |path| path.as_os_str());
    let line = place.as_ref().and_then(|place| place.file().line_span(place.line()));
    Site {
        file: name.to_string_lossy().into_owned(),
        line: place.as_ref().map_or(0, |place| place.line() as u32),
        source: line.iter().flat_map(|line| line.text().chars()).take(LONGEST_SOURCE).collect(),
        format,
        arguments,
    }
}
