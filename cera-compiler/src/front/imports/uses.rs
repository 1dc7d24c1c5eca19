//! The names that a declaration takes from outside itself, by WGSL's rules of scope.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::module::{Declaration, Role};
use super::words::Code;
use crate::front::lex::Kind;

/// For each name of a parameter or a local, the words that can see it, innermost last.
pub(super) type Locals = HashMap<Rc<str>, Vec<Range<usize>>>;

/// Each `name` or `a::b::name` in `declaration` that is no local, and the locals.
pub(super) fn find(code: &Code, declaration: &Declaration) -> (Vec<Range<usize>>, Locals) {
    let (mut uses, mut locals) = (Vec::new(), Locals::new());
    let Range { start: mut at, end } = declaration.words;
    let is_function = matches!(declaration.role, Role::Kernel | Role::Function);
    let body = match is_function {
        true => code.find(at, |it| code.text(it) == "{"),
        false => end,
    };
    // The ends of the open scopes.
    let mut scopes = Vec::new();
    while at < end {
        while scopes.pop_if(|end| *end <= at).is_some() {}
        let (before, text, next) =
            (code.text(at.wrapping_sub(1)), code.text(at), code.text(at + 1));
        let mut declare = |name: usize, scope: Range<usize>| {
            for word in code.words.get(name).iter() {
                locals.entry(Rc::clone(&word.text)).or_default().push(scope.clone());
            }
        };
        at = match text {
            // Their arguments are words of the language.
            "@" if matches!(next, "builtin" | "interpolate" | "diagnostic") => code.after(at + 2),
            "@" | "." => at + 2,
            "{" => {
                scopes.push(code.after(at));
                at + 1
            }
            "for" => {
                scopes.push(code.after(code.find(at, |it| code.text(it) == "{")));
                at + 1
            }
            "let" | "var" | "const" if at > body => {
                let (name, visible) = (code.declared(at), code.find(at, |it| code.text(it) == ";"));
                declare(name, visible..scopes.last().copied().unwrap_or(end));
                name + 1
            }
            "var" => code.declared(at),
            _ if [declaration.name, declaration.prefix].contains(&Some(at)) => at + 1,
            // A parameter or a member.
            _ if next == ":" && at < body => {
                if is_function {
                    declare(at, body..end);
                }
                at + 1
            }
            "read" | "write" | "read_write" if before == "," && next.starts_with('>') => at + 1,
            _ if next == "<" && (text == "ptr" || text.starts_with("texture_storage_")) => {
                uses.push(at..at + 1);
                at + 3
            }
            _ if code.is(at, Kind::Word) || code.is(at, Kind::String) && next == "::" => {
                let mut last = at;
                while code.text(last + 1) == "::" && code.is(last + 2, Kind::Word) {
                    last += 2;
                }
                let is_local = locals.get_mut(text).is_some_and(|scopes| {
                    while scopes.pop_if(|scope| scope.end <= at).is_some() {}
                    scopes.iter().rev().any(|scope| scope.contains(&at))
                });
                uses.extend((last > at || !is_local).then_some(at..last + 1));
                last + 1
            }
            _ => at + 1,
        };
    }
    (uses, locals)
}

/// Whether WGSL itself gives `name` a meaning.
pub(super) fn is_predeclared(name: &str) -> bool {
    use naga::keywords::wgsl::{BUILTIN_IDENTIFIER_SET, RESERVED_SET};
    let is_shorthand = (name.starts_with("vec") || name.starts_with("mat"))
        && name
            .strip_suffix(['i', 'u', 'f', 'h'])
            .is_some_and(|it| BUILTIN_IDENTIFIER_SET.contains(it));
    RESERVED_SET.contains(name)
        || BUILTIN_IDENTIFIER_SET.contains(name)
        || is_shorthand
        || matches!(name, "binding_array" | "acceleration_structure")
}
