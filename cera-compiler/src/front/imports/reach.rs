//! Chooses the declarations that are compiled.
//!
//! They are what the shader's compute entry points reach, so code for other stages or other flags
//! need not compile. The shader's own constants, types and variables are kept too, as its header and
//! its host may name them, but only if every name that they reach resolves.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::module::{Module, Role};
use super::resolve::{Id, Resolved, Resolver, Target};
use super::uses::is_predeclared;
use crate::Diagnostic;
use crate::source::Span;

pub(super) type Kept = BTreeMap<Id, Resolved>;

pub(super) fn kept(resolver: &mut Resolver) -> Result<Kept, Diagnostic> {
    let shader = Rc::clone(&resolver.modules[0]);
    let own = |roles: [Role; 2]| -> Vec<Id> {
        let all = shader.declarations.iter().enumerate().rev();
        all.filter(|(_, it)| roles.contains(&it.role)).map(|(index, _)| (0, index)).collect()
    };
    let mut kept = Kept::new();
    let mut walk = Walk { pending: own([Role::Kernel, Role::Assertion]), ..Walk::default() };
    while let Some((id, resolved)) = walk.next(resolver) {
        kept.insert(id, resolved?);
    }

    let wanted = own([Role::Interface, Role::Value]);
    let (mut spare, mut broken) = (Kept::new(), Vec::new());
    walk.pending.clone_from(&wanted);
    while let Some((id, resolved)) = walk.next(resolver) {
        let code = &resolver.modules[id.0].code;
        let is_whole = |resolved: &Resolved| {
            let mut free = resolved.uses.iter().filter(|(_, it)| matches!(it, Target::Free));
            free.all(|(words, _)| is_predeclared(code.text(words.start)))
        };
        match resolved.ok().filter(is_whole) {
            Some(resolved) => drop(spare.insert(id, resolved)),
            None => broken.push(id),
        }
    }
    let mut users: HashMap<Id, Vec<Id>> = HashMap::new();
    for (&user, used) in &walk.edges {
        used.iter().for_each(|&used| users.entry(used).or_default().push(user));
    }
    while let Some(id) = broken.pop() {
        spare.remove(&id);
        broken.extend(users.remove(&id).unwrap_or_default());
    }
    let mut pending = wanted;
    while let Some(id) = pending.pop() {
        if let Some(resolved) = spare.remove(&id) {
            kept.insert(id, resolved);
            pending.extend(&walk.edges[&id]);
        }
    }
    refuse_cycles(&resolver.modules, &kept)?;
    Ok(kept)
}

/// A search through the declarations, which meets each one once.
#[derive(Default)]
struct Walk {
    pending: Vec<Id>,
    /// What each declaration that has been met brings with it.
    edges: HashMap<Id, Vec<Id>>,
    modules: HashSet<usize>,
}

impl Walk {
    fn next(&mut self, resolver: &mut Resolver) -> Option<(Id, Result<Resolved, Diagnostic>)> {
        let id =
            std::iter::from_fn(|| self.pending.pop()).find(|it| !self.edges.contains_key(it))?;
        let resolved = resolver.declaration(id);
        let mut edges: Vec<Id> = resolved.iter().flat_map(used).map(|(id, _)| id).collect();
        // A module's assertions hold wherever any of it is used.
        if self.modules.insert(id.0) {
            let all = resolver.modules[id.0].declarations.iter().enumerate();
            edges.extend(all.filter(|(_, it)| it.role == Role::Assertion).map(|it| (id.0, it.0)));
        }
        self.pending.extend(edges.iter().rev());
        self.edges.insert(id, edges);
        Some((id, resolved))
    }
}

fn used(resolved: &Resolved) -> impl Iterator<Item = (Id, &Span)> {
    resolved.uses.iter().filter_map(|(_, target)| match target {
        Target::Declaration(id, span) => Some((*id, span)),
        _ => None,
    })
}

/// naga_oil's modules may not use each other in a circle. WESL's may.
fn refuse_cycles(modules: &[Rc<Module>], kept: &Kept) -> Result<(), Diagnostic> {
    let mut edges: BTreeMap<usize, BTreeMap<usize, &Span>> = BTreeMap::new();
    for (&(from, _), resolved) in kept.iter().filter(|(id, _)| modules[id.0].is_oil) {
        let others = used(resolved).filter(|(id, _)| id.0 != from);
        edges.entry(from).or_default().extend(others.map(|(id, span)| (id.0, span)));
    }
    let (mut open, mut done) = (Vec::new(), BTreeSet::new());
    while let Some(from) = open.last().copied().or_else(|| edges.keys().next().copied()) {
        open.extend(open.is_empty().then_some(from));
        let Some((to, span)) = edges.get_mut(&from).and_then(BTreeMap::pop_first) else {
            edges.remove(&from);
            done.extend(open.pop());
            continue;
        };
        if let Some(first) = open.iter().position(|&it| it == to) {
            let cycle = open[first..].iter().chain([&to]);
            let cycle: Vec<_> =
                cycle.map(|&it| modules[it].file.path().display().to_string()).collect();
            let message = format!("the imports form a cycle: {}", cycle.join(" → "));
            return Err(Diagnostic::error(message).label(span.clone(), ""));
        }
        open.extend((!done.contains(&to)).then_some(to));
    }
    Ok(())
}
