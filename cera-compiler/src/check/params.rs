//! Which variable holds the params, and what its fields are.

use cera_contract::{Field, Params, ParamsLocation, Scalar, Type};
use naga::{AddressSpace, GlobalVariable, Handle};

use super::code::{Code, slot};
use super::layout::{self, Contents};
use super::locals::Locals;
use super::words::{self, Words};
use super::{Checker, Element, flow, uniforms};
use crate::header::{self, BindingLine, Header, Stated, Tuple, limits};
use crate::source::Span;
use crate::{Diagnostic, Fix};
use cera_contract::Expr;

/// The most bytes of params: the size of a uniform buffer on every device.
pub(super) const MAX_SIZE: u32 = 65536;

/// The least claim to be the params that rests on the header's own words.
const STATED: u8 = 7;

/// The variable that holds the params.
pub(super) struct Source {
    pub global: Handle<GlobalVariable>,
    pub contents: Contents,
    pub name: String,
    pub span: Option<Span>,
}

/// The params as checked.
#[derive(Default)]
pub(super) struct Found {
    pub params: Option<Params>,
    /// Where the header or the code names each field.
    pub spans: Vec<Option<Span>>,
    /// Words that the tuple itself defines.
    pub definitions: Vec<Stated<(String, Expr)>>,
    /// The second name of each variable that header and code call differently, with the first.
    pub aliases: Vec<(String, String)>,
}

fn is_named_params(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let parts =
        ["par", "prm", "args", "uniforms", "constants", "consts", "config", "cfg", "meta", "pc"];
    name.contains("param") || name.split('_').any(|part| parts.contains(&part))
}

/// Picks the variable that holds the params: the one with the best claim, if only one has that.
///
/// If the header names any uniform by a path, one whose members it uses alone wins a tie.
pub(super) fn choose(code: &Code<'_>, header: &Header) -> Option<Source> {
    let named = uniforms::named(code, header);
    let mut claims: Vec<((u8, bool), Source)> = Vec::new();
    for (handle, global) in code.globals() {
        let is_buffer = matches!(
            global.space,
            AddressSpace::Uniform | AddressSpace::Storage { .. } | AddressSpace::Immediate
        );
        if !is_buffer || code.writes(handle) {
            continue;
        }
        let Ok(contents) = Contents::of(code.unit, handle) else { continue };
        let (name, span) = code.declaration(handle);
        let source = Source { global: handle, contents, name, span };
        let line = slot(global).and_then(|slot| header.binding(slot));
        let members = match &source.contents {
            Contents::Fixed(Type::Struct(whole))
            | Contents::Runtime { element: Type::Struct(whole), .. } => &whole.fields[..],
            _ => &[],
        };
        let names = members.iter().map(|it| &it.name);
        let is_used = names.clone().any(|name| header.mentions(name));
        // `size.x` speaks of a uniform `size`, which params with a member of that name would hide.
        let hides = |name: &String| named.iter().any(|it| it.global != handle && it.is_root(name));
        let is_used_alone = !named.is_empty()
            && matches!(source.contents, Contents::Fixed(_))
            && names.clone().any(|name| !hides(name) && header.mentions_alone(name));
        let may_be = is_used_alone || !names.clone().any(hides);
        let claim = claim(code, line, &source, is_used).filter(|&it| may_be || it >= STATED);
        claims.extend(claim.map(|claim| ((claim, is_used_alone), source)));
    }
    claims.sort_by_key(|(claim, _)| *claim);
    let (best, source) = claims.pop()?;
    claims.last().is_none_or(|(second, _)| *second < best).then_some(source)
}

/// `is_used` says that the header's expressions have a member of it.
fn claim(
    code: &Code<'_>,
    line: Option<&BindingLine>,
    source: &Source,
    is_used: bool,
) -> Option<u8> {
    let global = &code.module.global_variables[source.global];
    let (is_indexed, is_uniform) =
        (code.touch(source.global).is_indexed, global.space == AddressSpace::Uniform);
    let (ty, is_fixed) = match &source.contents {
        _ if global.space == AddressSpace::Immediate => return Some(u8::MAX),
        Contents::Runtime { head: Some(_), .. } => return None,
        Contents::Runtime { element, .. } => (element, false),
        Contents::Fixed(ty) => (ty, true),
    };
    let is_record = !matches!(layout::sole_member(ty).unwrap_or(ty), Type::Array { .. });
    let is_small = source.contents.min_size() as usize <= 4 * limits::WORDS;
    let is_bounded = !is_indexed || (is_fixed && (is_small || is_record));
    let is_written = code.any_entry_writes(source.global)
        || line
            .and_then(|line| line.description.access.as_ref())
            .is_some_and(|(access, _)| access.writes());
    let words = line
        .and_then(|line| line.tuple.as_ref())
        .map(|tuple| tuple.as_ref().map_or(0, |tuple| tuple.words.len()));
    let is_round = line.and_then(|line| line.tuple.as_ref()?.as_ref().ok()).is_some_and(|tuple| {
        !tuple.span.text().starts_with('[') || tuple.span.text().contains('=')
    });
    let header_says = line.is_some_and(|line| is_named_params(&line.name));
    let has_shape = line.is_some_and(|line| {
        line.description.shapes.iter().any(|shape| shape.certainty == header::Certainty::Firm)
    });
    let is_float = matches!(ty, Type::Scalar(scalar) if scalar.integer_range().is_none());
    let is_words =
        matches!(ty, Type::Scalar(Scalar::U32) | Type::Vector { scalar: Scalar::U32, .. })
            || matches!(ty, Type::Array { element, .. } if **element == Type::Scalar(Scalar::U32));
    let names_type = matches!(ty, Type::Struct(whole) if is_named_params(&whole.name));
    Some(match () {
        _ if line.is_some_and(|line| line.name.eq_ignore_ascii_case("params"))
            && (is_bounded || (is_round && !is_float)) =>
        {
            9
        }
        _ if !is_bounded || is_written => return None,
        _ if header_says && (!has_shape || is_round) => 8,
        _ if has_shape => return None,
        _ if is_round && words > Some(1) => STATED,
        _ if line.is_some() && !is_fixed && !matches!(ty, Type::Struct(_)) => return None,
        _ if is_used => 6,
        _ if is_named_params(&source.name) || names_type => 5,
        _ if is_uniform && is_record => 4,
        _ if is_fixed && is_record && !matches!(ty, Type::Scalar(_)) && line.is_none() => 3,
        _ if line.is_none() && is_words && !is_indexed && code.touch(source.global).extent > 4 => 2,
        _ => return None,
    })
}

impl Checker<'_> {
    /// Checks the params against the header, and finds their fields.
    pub(super) fn params(&mut self, source: &Source, locals: &Locals<'_>) -> Found {
        let (code, header) = (self.code, self.header);
        let global = &code.module.global_variables[source.global];
        let location = match (global.space, slot(global)) {
            (AddressSpace::Uniform, Some((group, index))) => {
                ParamsLocation::Uniform { group, index }
            }
            (_, Some((group, index))) => ParamsLocation::Storage { group, index },
            (_, None) => ParamsLocation::Immediate,
        };
        let line = location.slot().and_then(|slot| header.binding(slot));
        let mut tuple = self.tuple(source, line);
        if let Some(line) = line {
            self.params_type(line, source);
        }
        let touch = code.touch(source.global);
        let (record, whole) = match &source.contents {
            Contents::Fixed(ty) => (Some(ty), ty.clone()),
            Contents::Runtime { element, stride, .. } => {
                let is_one = matches!(element, Type::Struct(_))
                    && touch.extent <= *stride
                    && !touch.is_indexed;
                let len = (MAX_SIZE / stride).max(1);
                (
                    is_one.then_some(element),
                    Type::Array { element: Box::new(element.clone()), len, stride: *stride },
                )
            }
        };
        let scalars = layout::words(record.unwrap_or(&whole), limits::WORDS);
        let uses = flow::of_global(code, source.global, scalars.iter().map(|&(offset, _)| offset));
        let mut record = record;
        // GLSL must wrap an array of words in a block. Any other array keeps its member's name.
        let is_words = tuple.is_some()
            || (!locals.words.is_empty()
                && scalars.iter().all(|(_, scalar)| matches!(scalar, Scalar::U32 | Scalar::I32)));
        while let Some(inner @ (Type::Struct(_) | Type::Array { .. })) =
            record.and_then(layout::sole_member)
            && (is_words || matches!(inner, Type::Struct(_)))
        {
            record = Some(inner);
        }
        let members = match record {
            Some(Type::Struct(whole)) => Some(&whole.fields[..]),
            _ => None,
        };
        let words = Words {
            source,
            ty: record.unwrap_or(&whole),
            is_fixed: record.is_some(),
            scalars: &scalars,
            members,
            uses: &uses,
            locals,
        };
        // With no header, or one that names their struct, a comment after the declaration names the
        // words only if it fits the code.
        let names_struct = line.is_some_and(|line| {
            line.tuple.is_none() && line.ty.as_ref().is_some_and(|ty| !ty.is_builtin())
        });
        tuple.take_if(|tuple| {
            (header.is_empty() || names_struct && header.params.is_none()) && {
                let mut trial = Checker {
                    code,
                    header,
                    findings: Vec::new(),
                    has_contract: true,
                    constants: Vec::new(),
                };
                trial.tuple_fields(&words, tuple, &mut 0);
                !trial.findings.is_empty() || tuple.words.iter().any(|word| word.value.is_some())
            }
        });
        let mut end = touch.extent;
        let fields: Vec<(Field, Option<Span>)> = match (&tuple, members, record) {
            (Some(tuple), ..) => self.tuple_fields(&words, tuple, &mut end),
            (None, Some(members), _) => {
                let is_used = |field: &Field| {
                    uses.range(field.offset..field.offset + field.ty.size()).next().is_some()
                };
                let is_tracked =
                    |field: &Field| scalars.last().is_some_and(|&(last, _)| field.offset <= last);
                let is_padding = |field: &Field| {
                    header::may_be_padding(&field.name)
                        && is_tracked(field)
                        && !is_used(field)
                        && !header.mentions(&field.name)
                };
                members
                    .iter()
                    .filter(|field| !is_padding(field))
                    .map(|field| (field.clone(), None))
                    .collect()
            }
            (None, _, Some(ty)) if words::is_one_value(ty) => {
                vec![(Field { name: source.name.clone(), ty: ty.clone(), offset: 0 }, None)]
            }
            (None, ..) => self.unnamed_fields(&words, touch.extent),
        };
        let size = match source.contents {
            Contents::Runtime { stride, .. } => {
                end.max(1).checked_next_multiple_of(stride).unwrap_or(u32::MAX)
            }
            Contents::Fixed(ref ty) => ty.size(),
        };
        if size > MAX_SIZE {
            self.refuse(limits::exceeded(
                "bytes of params",
                MAX_SIZE as usize,
                source.span.clone(),
            ));
        }
        let defined = tuple.iter().flat_map(|tuple| tuple.words.iter().enumerate()).filter_map(
            |(index, word)| {
                Some(Stated {
                    value: (words::field_name(word, index)?, word.value.clone()?),
                    span: word.span.clone(),
                })
            },
        );
        let (fields, spans) = fields.into_iter().unzip();
        Found {
            definitions: defined.collect(),
            params: Some(Params { location, size, fields, uniforms: Vec::new() }),
            spans,
            aliases: Vec::from_iter(line.map(|line| (line.name.clone(), source.name.clone()))),
        }
    }

    /// The words that the header lists: on the binding's line, on one of their own, or after the declaration.
    fn tuple(&mut self, source: &Source, line: Option<&BindingLine>) -> Option<Tuple> {
        let is_struct = matches!(
            source.contents,
            Contents::Fixed(Type::Struct(_)) | Contents::Runtime { element: Type::Struct(_), .. }
        );
        let stated = match line.and_then(|line| line.tuple.clone()) {
            Some(Ok(tuple)) => Some(tuple),
            Some(Err(error)) => {
                self.refuse(error);
                None
            }
            None => None,
        };
        // After a struct's name, one word in parentheses is a remark.
        let is_remark = |tuple: &Tuple| {
            is_struct
                && tuple.words.len() == 1
                && line.is_some_and(|line| line.ty.as_ref().is_some_and(|ty| !ty.is_builtin()))
        };
        let trailing =
            || header::trailing(source.span.as_ref()?).1.filter(|tuple| tuple.words.len() > 1);
        stated
            .filter(|tuple| !is_remark(tuple))
            .or_else(|| self.header.params.clone())
            .or_else(trailing)
    }

    /// Compares the type on the params' line with the code's.
    fn params_type(&mut self, line: &BindingLine, source: &Source) {
        let Some(stated) = self.stated_type(line) else { return };
        let (Contents::Fixed(ty) | Contents::Runtime { element: ty, .. }) = &source.contents;
        let scalars = layout::words(ty, limits::WORDS + 1);
        let agrees = stated.elements.iter().any(|element| match element {
            Element::Named(name) => {
                self.names_type(name, ty) || !self.is_struct(name) && !matches!(ty, Type::Struct(_))
            }
            Element::Known(part) => {
                let parts = layout::words(part, 16);
                // `u32` alone names the words, however many there are.
                let count = stated
                    .count
                    .as_ref()
                    .and_then(|count| usize::try_from(count.constant()?).ok())
                    .map(|count| count.saturating_mul(parts.len()))
                    .or((parts.len() > 1).then_some(parts.len()));
                let fits = match source.contents {
                    Contents::Fixed(_) => count.is_none_or(|count| {
                        count == scalars.len()
                            || (stated.count.as_ref().and_then(Expr::constant).is_none()
                                && stated.span.text().contains("array"))
                    }),
                    Contents::Runtime { .. } => true,
                };
                matches!(ty, Type::Struct(_))
                    || (fits && scalars.iter().all(|scalar| scalar.1 == parts[0].1))
            }
            _ => false,
        });
        if !agrees {
            self.report(
                Diagnostic::error(format!(
                    "the header gives the params the type `{}`, but the code declares `{}`",
                    stated.span.text(),
                    source.contents
                ))
                .label(stated.span.clone(), "")
                .label(source.span.clone(), "declared here")
                .help(format!("write `{}`, or leave the type out", source.contents))
                .fix(Fix::replace(&stated.span, source.contents.to_string())),
            );
        }
    }
}
