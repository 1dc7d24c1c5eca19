//! The source's `name = expression` locals, and which word of the params each names.
//!
//! This reads the source's text, as Slang's and GLSL's compilers drop the names from the IR.

use std::collections::BTreeMap;

use cera_contract::Type;

use super::code::Code;
use super::layout::{self, Contents};
use crate::front::Local;

/// Calls that change a value's type and nothing else that a name cares about.
const CASTS: [&str; 17] = [
    "bitcast",
    "asfloat",
    "asint",
    "asuint",
    "uintBitsToFloat",
    "intBitsToFloat",
    "floatBitsToUint",
    "floatBitsToInt",
    "bit_cast",
    "reinterpret",
    "u32",
    "i32",
    "uint",
    "int",
    "f32",
    "float",
    "bool",
];

/// The locals that an entry point can see.
pub(super) struct Locals<'a> {
    by_name: BTreeMap<&'a str, Vec<&'a Local>>,
    /// The params' variable.
    params: Option<(String, Type)>,
    /// The locals that hold a part of the params, with its offset and type.
    aliases: BTreeMap<(Option<&'a str>, &'a str), (u32, Type)>,
    /// The locals that hold one word, with its offset, in source order.
    pub words: Vec<(u32, &'a Local)>,
}

impl<'a> Locals<'a> {
    pub fn new(code: &Code<'a>, params: Option<(&str, &Contents)>) -> Self {
        let params = params.map(|(name, contents)| {
            let ty = match contents.clone() {
                Contents::Fixed(ty) => ty,
                Contents::Runtime { element, stride, .. } => {
                    Type::Array { element: Box::new(element), len: 1, stride }
                }
            };
            (name.to_owned(), ty)
        });
        let mut locals = Locals {
            by_name: BTreeMap::new(),
            params,
            aliases: BTreeMap::new(),
            words: Vec::new(),
        };
        // Functions that only other entry points call have locals of their own.
        let names = |function: &'a naga::Function| function.name.as_deref();
        let functions =
            code.module.functions.iter().filter(|(handle, _)| !code.called.contains_key(handle));
        let entries = code.unit.entries.iter().filter(|entry| entry.index != code.entry.index);
        let foreign: std::collections::BTreeSet<&str> = functions
            .filter_map(|(_, function)| names(function))
            .chain(entries.map(|entry| entry.name.as_str()))
            .collect();
        for local in &code.unit.locals {
            let function = local.function.as_deref();
            if function.is_some_and(|function| foreign.contains(function)) {
                continue;
            }
            locals.by_name.entry(&local.name).or_default().push(local);
            match locals
                .path(uncast(&local.value), function)
                .filter(|(_, _, rest)| rest.is_empty() && !local.reassigned)
            {
                Some((offset, Type::Scalar(_), _)) => locals.words.push((offset, local)),
                Some((offset, ty, _)) => {
                    drop(locals.aliases.insert((function, &local.name), (offset, ty)))
                }
                None => {}
            }
        }
        locals
    }

    /// The local called `name`, if all that are agree on a value that never changes.
    pub fn named(&self, name: &str) -> Option<&'a Local> {
        let all = self.by_name.get(name)?;
        all.iter().all(|local| !local.reassigned && local.value == all[0].value).then_some(all[0])
    }

    /// Whether the source has any local called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Reads a path into the params such as `p[1].z`, and returns its offset, its type and the rest.
    pub fn path<'t>(&self, text: &'t str, function: Option<&str>) -> Option<(u32, Type, &'t str)> {
        let (root, whole) = self.params.as_ref()?;
        let (name, mut rest) = split_word(text);
        let (mut offset, mut ty) = match self.aliases.get(&(function, name)) {
            Some((offset, ty)) => (*offset, ty.clone()),
            None if name == root => (0, whole.clone()),
            // The members of a GLSL block with no instance name are global names.
            None if !self.by_name.contains_key(name) && matches!(whole, Type::Struct(_)) => {
                field(whole, name)?
            }
            None => return None,
        };
        loop {
            let (step, part) = if let Some(after) = rest.strip_prefix('.') {
                let (name, after) = split_word(after);
                rest = after;
                match member(&ty, name) {
                    Some(found) => found,
                    // The one member of a GLSL block, whose wrapper is gone.
                    None if offset == 0 && matches!(ty, Type::Array { .. }) => continue,
                    None => return None,
                }
            } else if let Some(after) = rest.strip_prefix('[') {
                let (index, after) = after.split_once(']')?;
                rest = after;
                element(&ty, index.trim().trim_end_matches(['u', 'i']).parse().ok()?)?
            } else {
                return Some((offset, ty, rest));
            };
            (offset, ty) = (offset.checked_add(step)?, part);
        }
    }
}

pub(super) fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// `text` without the casts and parentheses around it.
fn uncast(mut text: &str) -> &str {
    loop {
        text = text.trim();
        let (word, mut rest) = split_word(text);
        if rest.starts_with('<') {
            rest = rest.split_once('>').map_or(rest, |(_, after)| after);
        }
        let inside = rest
            .trim_start()
            .strip_prefix('(')
            .filter(|_| word.is_empty() || CASTS.contains(&word));
        let c_style = inside
            .and_then(|inside| inside.split_once(')'))
            .filter(|(ty, _)| word.is_empty() && CASTS.contains(ty));
        match c_style.map(|(_, after)| after).or_else(|| inside?.strip_suffix(')')) {
            Some(inside) => text = inside,
            None => return text,
        }
    }
}

fn field(ty: &Type, name: &str) -> Option<(u32, Type)> {
    let Type::Struct(whole) = ty else { return None };
    whole
        .fields
        .iter()
        .find(|field| field.name == name)
        .map(|field| (field.offset, field.ty.clone()))
}

fn member(ty: &Type, name: &str) -> Option<(u32, Type)> {
    if let Type::Vector { .. } = ty {
        let index =
            ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|letter| *letter == name)?;
        return element(ty, index as u32 % 4);
    }
    field(ty, name).or_else(|| member(layout::sole_member(ty)?, name))
}

fn element(ty: &Type, index: u32) -> Option<(u32, Type)> {
    match ty {
        Type::Vector { scalar, len } if index < *len => {
            Some((index * scalar.size(), Type::Scalar(*scalar)))
        }
        Type::Array { element, stride, .. } => {
            Some((index.checked_mul(*stride)?, (**element).clone()))
        }
        _ => element(layout::sole_member(ty)?, index),
    }
}
