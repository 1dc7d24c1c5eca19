//! The params' words: the header's names for them, against what the code does with each.

use std::collections::BTreeMap;

use cera_contract::{Field, Scalar, Type};

use super::Checker;
use super::flow::{Use, Uses};
use super::layout;
use super::locals::Locals;
use super::params::Source;
use crate::header::{self, Tuple, Word, limits};
use crate::source::Span;
use crate::{Diagnostic, Fix, Warning};

/// The code's side of the params.
pub(super) struct Words<'a> {
    pub source: &'a Source,
    /// Their type, without wrappers. A runtime array is given as a long one.
    pub ty: &'a Type,
    pub is_fixed: bool,
    /// The offset and declared type of each word.
    pub scalars: &'a [(u32, Scalar)],
    /// The members, if the type is a struct.
    pub members: Option<&'a [Field]>,
    pub uses: &'a Uses,
    pub locals: &'a Locals<'a>,
}

impl Words<'_> {
    /// The type that the host gives a word: the declared one, unless the code only bit-casts it.
    fn host_type(&self, offset: u32, declared: Scalar) -> Scalar {
        match self.uses.get(&offset) {
            Some(Use { plain: None, casts, .. })
                if casts.len() == 1 && casts[0].size() == declared.size() =>
            {
                casts[0]
            }
            _ => declared,
        }
    }

    fn number(&self, offset: u32) -> usize {
        self.scalars.partition_point(|&(at, _)| at < offset)
    }

    /// The local that the source binds a word to.
    fn local(&self, offset: u32) -> Option<&crate::front::Local> {
        self.locals.words.iter().find(|(at, _)| *at == offset).map(|&(_, local)| local)
    }

    /// The offset and type of each item of a tuple, as far as they fit.
    fn places(&self, tuple: &Tuple) -> Vec<(u32, Type)> {
        // `(origin, n)` may list a struct's members, where those are not all single words.
        if let Some(members) = self.members
            && members.iter().zip(&tuple.words).all(|(member, word)| {
                matches!(member.ty, Type::Scalar(_)) || word.name.as_ref() == Some(&member.name)
            })
        {
            return members
                .iter()
                .take(tuple.words.len())
                .map(|member| (member.offset, member.ty.clone()))
                .collect();
        }
        let mut next = 0;
        let places = tuple.words.iter().map_while(|word| {
            if let (Some(row), Type::Array { stride, .. }) = (word.row, self.ty) {
                next = next.max(self.number(row.saturating_mul(*stride)));
            }
            next += 1;
            self.scalars.get(next - 1).map(|&(offset, scalar)| (offset, Type::Scalar(scalar)))
        });
        places.collect()
    }
}

/// The name of the field for the item at `index` of a tuple. Padding has none.
pub(super) fn field_name(word: &Word, index: usize) -> Option<String> {
    word.name.clone().or_else(|| word.value.is_some().then(|| format!("word{index}")))
}

/// Whether params of this type are one value, rather than a list of words.
pub(super) fn is_one_value(ty: &Type) -> bool {
    let scalars = layout::words(ty, limits::WORDS + 1);
    scalars.len() > limits::WORDS || matches!(ty, Type::Matrix { .. })
}

impl Checker<'_> {
    /// The fields that a tuple names. `end` grows to the end of its last word.
    pub(super) fn tuple_fields(
        &mut self,
        words: &Words<'_>,
        tuple: &Tuple,
        end: &mut u32,
    ) -> Vec<(Field, Option<Span>)> {
        let places = words.places(tuple);
        self.check_fit(words, tuple, &places);
        let mut fields = Vec::new();
        for (index, (word, (offset, ty))) in tuple.words.iter().zip(places).enumerate() {
            *end = (*end).max(offset + ty.size());
            let used = words.uses.range(offset..offset + ty.size()).next().map(|(_, used)| used);
            let Some(name) = field_name(word, index) else {
                self.check_padding(words, word, offset, used);
                continue;
            };
            if header::may_be_padding(&name)
                && used.is_none()
                && word.value.is_none()
                && !self.header.mentions(&name)
            {
                continue;
            }
            let ty = match ty {
                Type::Scalar(declared) if word.is_float => {
                    self.check_bits(word, &name, declared, used);
                    Type::Scalar(if declared.size() == 4 { Scalar::F32 } else { declared })
                }
                Type::Scalar(declared) => Type::Scalar(words.host_type(offset, declared)),
                other => other,
            };
            fields.push((Field { name, ty, offset }, Some(word.span.clone())));
        }
        self.check_order(words, &fields);
        fields
    }

    /// Checks that the tuple fits the declared type, and covers what the code reads.
    fn check_fit(&mut self, words: &Words<'_>, tuple: &Tuple, places: &[(u32, Type)]) {
        // Trailing padding after a struct only rounds its size up.
        let mut extra = tuple.words[places.len()..]
            .iter()
            .filter(|word| words.members.is_none() || word.name.is_some());
        if let Some(word) = extra.next() {
            self.report_extra(words, tuple, word, places.len());
        }
        let covers =
            |offset: u32| places.iter().any(|(at, ty)| (*at..at + ty.size()).contains(&offset));
        let extent = self.code.touch(words.source.global).extent;
        let missing =
            words.uses.iter().find(|&(&offset, used)| used.first.is_some() && !covers(offset));
        if let Some((&offset, used)) = missing {
            let (number, local) = (words.number(offset), words.local(offset));
            let member = words
                .members
                .and_then(|members| members.iter().rfind(|member| member.offset <= offset));
            let name = member
                .map(|member| member.name.as_str())
                .or(local.map(|local| local.name.as_str()))
                .unwrap_or("a_name");
            self.report(
                Diagnostic::error(format!(
                    "the code reads word {number} of the params, which the header does not list"
                ))
                .label(tuple.span.clone(), format!("this lists {}", count(tuple.words.len())))
                .label(
                    local.map(|local| local.span.clone()).or_else(|| self.code.locate(used.first)),
                    "read here",
                )
                .help(format!("add `{name}` as word {number}, counting from 0")),
            );
        } else if !words.is_fixed && extent as usize > 4 * limits::WORDS {
            self.refuse(limits::exceeded(
                "words of params",
                limits::WORDS,
                words.source.span.clone(),
            ));
        }
    }

    fn report_extra(&mut self, words: &Words<'_>, tuple: &Tuple, word: &Word, fitting: usize) {
        if words.scalars.len() == limits::WORDS {
            return self.refuse(limits::exceeded(
                "words of params",
                limits::WORDS,
                word.span.clone(),
            ));
        }
        self.report(
            Diagnostic::error(format!(
                "the header lists {} of params, but `{}` holds {fitting}",
                count(tuple.words.len()),
                words.source.contents
            ))
            .label(word.span.clone(), "this does not fit")
            .label(words.source.span.clone(), "declared here")
            .help("remove words from the header, or declare a larger type"),
        );
    }

    fn check_padding(&mut self, words: &Words<'_>, word: &Word, offset: u32, used: Option<&Use>) {
        let Some(Use { first: Some(first), casts, .. }) = used else { return };
        let local = words.local(offset);
        let suffix = if casts.contains(&Scalar::F32) { "_bits" } else { "" };
        let name = local.map_or("a_name", |local| local.name.trim_end_matches("_bits"));
        self.report(
            Diagnostic::error(format!(
                "the header calls word {} of the params padding, but `{}` uses it",
                words.number(offset),
                self.code.entry.name
            ))
            .label(word.span.clone(), "the launcher would pass 0 here")
            .label(
                local.map(|local| local.span.clone()).or_else(|| self.code.locate(*first)),
                "used here",
            )
            .help(format!("replace `{}` with `{name}{suffix}`", word.span.text()))
            .fix(Fix::replace(&word.span, format!("{name}{suffix}"))),
        );
    }

    fn check_bits(&mut self, word: &Word, name: &str, declared: Scalar, used: Option<&Use>) {
        if let Some(Use { plain: Some(plain), casts, .. }) = used
            && declared.integer_range().is_some()
            && !casts.contains(&Scalar::F32)
        {
            self.report(
                Diagnostic::error(format!(
                    "`{}` holds a float's bits, but the code uses it as an integer",
                    word.span.text()
                ))
                .label(word.span.clone(), "")
                .label(self.code.locate(*plain), "used as an integer here")
                .help(format!(
                    "bit-cast it to `f32` in the code, or call it `{name}` in the header"
                )),
            );
        }
    }

    /// Reports each word that the code calls by the header's name for another.
    fn check_order(&mut self, words: &Words<'_>, fields: &[(Field, Option<Span>)]) {
        let by_name: BTreeMap<&str, &(Field, Option<Span>)> =
            fields.iter().map(|field| (field.0.name.as_str(), field)).collect();
        let locals = words
            .locals
            .words
            .iter()
            .map(|&(offset, local)| (offset, local.name.as_str(), Some(&local.span)));
        let members = words
            .members
            .into_iter()
            .flatten()
            .map(|member| (member.offset, member.name.as_str(), words.source.span.as_ref()));
        let mut reported = Vec::new();
        for (offset, name, span) in members.chain(locals) {
            let stem = name.strip_suffix("_bits").unwrap_or(name);
            let Some((meant, stated)) = by_name.get(stem) else { continue };
            let here = fields.iter().find(|(field, _)| field.offset == offset);
            if here.is_some_and(|(field, _)| field.name == stem)
                || reported.contains(&offset)
                || !words.uses.contains_key(&offset)
            {
                continue;
            }
            // Two words that changed places are one mistake.
            reported.extend([offset, meant.offset]);
            let (in_code, in_header) = (words.number(offset), words.number(meant.offset));
            self.report(
                Diagnostic::error(format!("the header has `{stem}` as word {in_header} of the params, but the code takes it from word {in_code}"))
                    .label(stated.clone(), format!("word {in_header}"))
                    .label(span.cloned(), format!("word {in_code}"))
                    .help(match here {
                        Some((other, _)) => format!("swap `{stem}` and `{}` in the header, or in the code", other.name),
                        None => format!("move `{stem}` to word {in_code} in the header, counting from 0"),
                    }),
            );
        }
    }

    /// A field for each word that the code uses, where the header lists none.
    pub(super) fn unnamed_fields(
        &mut self,
        words: &Words<'_>,
        extent: u32,
    ) -> Vec<(Field, Option<Span>)> {
        if !words.is_fixed
            && words.scalars.last().is_some_and(|&(last, scalar)| extent > last + scalar.size())
        {
            self.refuse(limits::exceeded(
                "words of params",
                limits::WORDS,
                words.source.span.clone(),
            ));
        }
        let mut fields: Vec<(Field, Option<Span>)> = Vec::new();
        for (number, &(offset, declared)) in words.scalars.iter().enumerate() {
            let local = words.local(offset);
            if !words.uses.contains_key(&offset)
                && !local.is_some_and(|local| offset < extent && self.header.mentions(&local.name))
            {
                continue;
            }
            let ty = words.host_type(offset, declared);
            let name = match local {
                _ if words.scalars.len() == 1 && local.is_none() => words.source.name.as_str(),
                Some(local) => local
                    .name
                    .strip_suffix("_bits")
                    .filter(|_| ty == Scalar::F32)
                    .unwrap_or(&local.name),
                None => "",
            };
            let is_free = !name.is_empty()
                && !name.starts_with('_')
                && fields.iter().all(|(field, _)| field.name != name);
            let name = if is_free { name.to_owned() } else { format!("word{number}") };
            fields.push((
                Field { name, ty: Type::Scalar(ty), offset },
                local.map(|local| local.span.clone()),
            ));
        }
        if !fields.is_empty() && !self.header.is_empty() && !self.header.is_unreadable {
            let tuple = super::draft::tuple(
                &fields.iter().map(|(field, _)| field.clone()).collect::<Vec<_>>(),
                words.scalars,
                false,
            );
            let global = &self.code.module.global_variables[words.source.global];
            let line = super::code::slot(global).and_then(|slot| self.header.binding(slot));
            let fix = line.map(|line| {
                let end = line.span.range().end;
                let (title, text) = (format!("Add `{tuple}`"), format!(" {tuple}"));
                Fix { title, span: line.span.file().span(end..end), text }
            });
            self.report(
                Diagnostic::warning(
                    "the header does not list the params' words, so their names come from the code",
                )
                .named(Warning::UnlistedParams)
                .label(words.source.span.clone(), "")
                .help(format!("write `params {tuple}` on that binding's line"))
                .fix(fix),
            );
        }
        fields
    }
}

fn count(words: usize) -> String {
    if words == 1 { "1 word".to_owned() } else { format!("{words} words") }
}
