//! The uniforms that the header's expressions name, as in `goal.count`. A launch takes each as a
//! value, so it is one more field of the params, and a block of its own.

use cera_contract::{Block, Expr, Field, Params, ParamsLocation, Type};
use naga::{AddressSpace, GlobalVariable, Handle};

use super::Checker;
use super::code::{Code, slot};
use super::layout::Contents;
use super::locals::split_word;
use super::params::{Found, MAX_SIZE};
use crate::header::{Certainty, Header, limits};
use crate::source::Span;

/// A uniform that the header names.
pub(super) struct Uniform {
    pub global: Handle<GlobalVariable>,
    pub slot: (u32, u32),
    /// The header's name for it, or else the code's.
    name: String,
    code_name: String,
    ty: Type,
    span: Option<Span>,
    /// The symbols that name it or its parts.
    symbols: Vec<String>,
}

impl Uniform {
    /// Whether the header has a path such as `name.x` into it.
    pub fn is_root(&self, name: &str) -> bool {
        self.name == name && !matches!(self.ty, Type::Scalar(_))
    }

    /// Whether the params give another meaning to each symbol that seems to name it.
    pub fn is_hidden_by(&self, found: &Found) -> bool {
        let fields = found.params.iter().flat_map(|params| &params.fields);
        self.symbols.iter().all(|name| fields.clone().any(|field| field.locate(name).is_some()))
    }
}

/// By group and index. One that only other entry points use counts too, as the file's
/// directives speak of every entry point.
pub(super) fn named(code: &Code<'_>, header: &Header) -> Vec<Uniform> {
    let used: Vec<_> =
        code.globals().filter_map(|(it, global)| Some((slot(global)?, it))).collect();
    let symbols = symbols(header, &|at| used.iter().any(|(slot, _)| *slot == at));
    let is_taken = |name: &str| {
        header.host.iter().any(|it| it.value == name)
            || header.definitions.iter().any(|it| it.value.0 == name)
            || code.module.overrides.iter().any(|(_, it)| it.name.as_deref() == Some(name))
            || code.module.constants.iter().any(|(_, it)| it.name.as_deref() == Some(name))
    };
    let uniform = |(handle, global): (Handle<GlobalVariable>, &GlobalVariable)| {
        let slot = slot(global).filter(|_| global.space == AddressSpace::Uniform)?;
        let is_used = used.contains(&(slot, handle));
        (is_used || used.iter().all(|(other, _)| *other != slot)).then_some(())?;
        let Ok(Contents::Fixed(ty)) = Contents::of(code.unit, handle) else { return None };
        let (code_name, declaration) = code.declaration(handle);
        let line = header.binding(slot).filter(|line| !line.name.is_empty());
        let name = line.map_or(code_name.clone(), |line| line.name.clone());
        let names_it = |&&(symbol, is_sure): &&(&str, bool)| {
            let (root, path) = split_word(symbol);
            // The header's names come before the code's.
            let is_own = root == name
                || (root == code_name && header.bindings.iter().all(|line| line.name != root));
            is_own
                && match ty {
                    Type::Scalar(scalar) => {
                        path.is_empty()
                            && !is_taken(root)
                            && (is_sure || scalar.integer_range().is_some())
                    }
                    // The params' words may have no variable here, and are then the host's.
                    _ => !path.is_empty() && (is_used || root != "params"),
                }
        };
        let symbols: Vec<_> = symbols.iter().filter(names_it).map(|it| it.0.to_owned()).collect();
        let span = line.map(|line| line.span.clone()).or(declaration);
        (!symbols.is_empty()).then_some(Uniform {
            global: handle,
            slot,
            name,
            code_name,
            ty,
            span,
            symbols,
        })
    };
    let mut uniforms: Vec<_> = code.module.global_variables.iter().filter_map(uniform).collect();
    // Entry points may each have a parameter of one name. This one's own is meant, or else the first.
    uniforms.sort_by_key(|it| (it.name.clone(), !used.contains(&(it.slot, it.global)), it.slot));
    uniforms.dedup_by(|later, first| {
        later.name == first.name && !used.contains(&(later.slot, later.global))
    });
    uniforms.sort_by_key(|uniform| uniform.slot);
    uniforms.dedup_by_key(|uniform| uniform.slot);
    uniforms
}

/// The symbols of the expressions that count for an entry point which `binds` some slots, each
/// with whether it is surely one. Text that is an expression only if its symbols are known has none.
fn symbols<'h>(header: &'h Header, binds: &dyn Fn((u32, u32)) -> bool) -> Vec<(&'h str, bool)> {
    let (mut sure, mut offsets): (Vec<&Expr>, Vec<&Expr>) = (header.formulas().collect(), vec![]);
    let mut tuples = Vec::from_iter(&header.params);
    for line in header.bindings.iter().filter(|line| binds((line.group, line.index))) {
        for found in &line.description.shapes {
            if found.certainty == Certainty::Firm {
                sure.extend(found.shape.expressions());
                offsets.extend(found.offset.iter().map(|offset| &offset.value));
            }
        }
        sure.extend(line.ty.iter().flat_map(|ty| &ty.count));
        tuples.extend(line.tuple.iter().flatten().filter(|_| line.name == "params"));
    }
    sure.extend(tuples.iter().flat_map(|tuple| &tuple.words).flat_map(|word| &word.value));
    let mut symbols: Vec<_> =
        sure.into_iter().flat_map(Expr::symbols).map(|it| (it, true)).collect();
    symbols.extend(offsets.into_iter().flat_map(Expr::symbols).map(|it| (it, false)));
    for assumed in header.assumes.iter().filter(|it| it.is_sure) {
        // A buffer's name stands for its elements there, unless the condition is about another.
        let names = || assumed.condition.value.symbols();
        let is_bound = |name: &str| header.bindings.iter().any(|line| line.name == name);
        let is_value =
            |name: &&str| name.contains('.') || names().any(|it| it != *name && is_bound(it));
        symbols.extend(names().filter(is_value).map(|it| (it, false)));
    }
    symbols
}

impl Checker<'_> {
    /// Makes each of `uniforms` a field of the params.
    pub(super) fn add_uniforms(&mut self, uniforms: &[Uniform], found: &mut Found) {
        for Uniform { slot: (group, index), name, code_name, ty, span, .. } in uniforms {
            let location = ParamsLocation::Uniform { group: *group, index: *index };
            let end = found.params.as_ref().map_or(0, |params| params.end().max(1));
            if end.saturating_add(ty.size()) > MAX_SIZE {
                let error = limits::exceeded("bytes of params", MAX_SIZE as usize, span.clone());
                return self.refuse(error);
            }
            let (offset, size) = (end.next_multiple_of(Block::ALIGNMENT), ty.size());
            let field = Field { name: name.clone(), ty: ty.clone(), offset };
            match &mut found.params {
                Some(params) if params.blocks().count() == Params::MOST_BLOCKS => {
                    let what = "uniforms that a launch takes as values";
                    return self.refuse(limits::exceeded(what, Params::MOST_BLOCKS, span.clone()));
                }
                Some(params) => {
                    params.fields.push(field);
                    params.uniforms.push(Block { location, offset, size });
                }
                None => {
                    let (fields, uniforms) = (vec![field], Vec::new());
                    found.params = Some(Params { location, size, fields, uniforms });
                }
            }
            found.spans.push(span.clone());
            if uniforms.iter().all(|other| other.name != *code_name) {
                found.aliases.push((code_name.clone(), name.clone()));
            }
        }
    }
}
