//! Lays out structs as the WGSL standard does.
//!
//! A member's `@align` also raises the alignment of its struct. naga forgets that, and so puts the
//! struct at another offset within an outer one than a browser does. Its IR keeps no attribute, so
//! each is added to the text as a constant, whose value naga works out for us.

use std::collections::HashMap;

use naga::proc::Layouter;
use naga::{ArraySize, Expression, Module, TypeInner};

use crate::front::Language;
use crate::front::lex::lex;
use crate::ir;

const PREFIX: &str = "cera_attribute_";

/// The name of the constant for each attribute: by struct, member, and `align` or `size`.
#[derive(Default)]
pub(super) struct Attributes(HashMap<(String, usize, &'static str), String>);

impl Attributes {
    /// The attributes in `text`, and the constants to add to it. There are none without an `@align`.
    pub fn find(text: &str) -> (Self, String) {
        let (mut found, mut constants) = (Attributes::default(), String::new());
        let tokens: Vec<_> = lex(text, Language::Wgsl).collect();
        let word = |at: usize| tokens.get(at).map_or("", |token| token.text(text));
        let mut within: Option<(&str, usize)> = None;
        for at in 0..tokens.len() {
            match (word(at), &mut within) {
                ("struct", _) => within = Some((word(at + 1), 0)),
                ("}", _) => within = None,
                (":", Some((_, member))) => *member += 1,
                ("@", &mut Some((name, member))) if word(at + 2) == "(" => {
                    let Some(attribute) =
                        ["align", "size"].into_iter().find(|&it| it == word(at + 1))
                    else {
                        continue;
                    };
                    let mut depth = 0;
                    let end = (at + 2..tokens.len()).find(|&end| {
                        depth += i32::from(word(end) == "(") - i32::from(word(end) == ")");
                        depth == 0
                    });
                    let Some(end) = end else { break };
                    let constant = format!("{PREFIX}{at}");
                    let value = &text[tokens[at + 2].start..tokens[end].end];
                    constants.push_str(&format!("const {constant} = u32{value};\n"));
                    found.0.insert((name.to_owned(), member, attribute), constant);
                }
                _ => {}
            }
        }
        if found.0.keys().any(|key| key.2 == "align") {
            (found, constants)
        } else {
            Default::default()
        }
    }

    /// Moves the members of `module`'s structs. The error names one whose `@size` is then too small.
    pub fn apply(&self, module: &mut Module) -> Result<(), String> {
        let mut natural = Layouter::default();
        if self.0.is_empty() || natural.update(module.to_ctx()).is_err() {
            return Ok(());
        }
        let values: HashMap<String, u32> = (module.constants.iter())
            .filter_map(|(handle, constant)| {
                let value = ir::integer(module, &Expression::Constant(handle))?;
                Some((constant.name.clone()?, value.try_into().ok()?))
            })
            .collect();
        // With no name, a constant that nothing uses is not written.
        for (_, constant) in module.constants.iter_mut() {
            constant.name.take_if(|name| name.starts_with(PREFIX));
        }
        // The size and the alignment of each type. A type comes after its parts.
        let mut layouts: Vec<(u32, u32)> = Vec::new();
        for (handle, mut ty) in
            module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect::<Vec<_>>()
        {
            let name = ty.name.clone().unwrap_or_default();
            let rounded = |bytes: u32, align| {
                bytes.checked_next_multiple_of(align).ok_or("a type is too large")
            };
            layouts.push(match &mut ty.inner {
                TypeInner::Array { base, size, stride } => {
                    let (element, align) = layouts[base.index()];
                    *stride = rounded(element, align)?;
                    let len = if let ArraySize::Constant(len) = size { len.get() } else { 1 };
                    (stride.saturating_mul(len), align)
                }
                TypeInner::Struct { members, span } => {
                    let (mut end, mut whole) = (0, 1);
                    for (index, member) in members.iter_mut().enumerate() {
                        let stated = |attribute| values.get(self.0.get(&(name.clone(), index, attribute))?).copied();
                        let (size, align) = layouts[member.ty.index()];
                        if stated("size").is_some_and(|stated| stated < size) {
                            let member = member.name.as_deref().unwrap_or_default();
                            return Err(format!("the `@size` of `{name}.{member}` is less than the {size} bytes of its type"));
                        }
                        let align = stated("align").unwrap_or(align);
                        member.offset = rounded(end, align)?;
                        end = member.offset.saturating_add(stated("size").unwrap_or(size));
                        whole = whole.max(align);
                    }
                    *span = rounded(end, whole)?;
                    (*span, whole)
                }
                _ => (natural[handle].size, natural[handle].alignment.round_up(1)),
            });
            if module.types.get(&ty).is_none() {
                module.types.replace(handle, ty);
            }
        }
        Ok(())
    }
}
