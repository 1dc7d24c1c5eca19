//! Gives the declarations of all modules names in one scope.
//!
//! Each keeps the *name* that its author gave it. Of two with one name, the one that matters less to
//! the host gets its file's name in front: `noise_Params`. A name may still be hidden where it is
//! used, by a local, or may itself hide a built-in function that another module calls. Then naga
//! reads another *spelling*, and the IR gets the name back.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::module::{Module, Role};
use super::reach::Kept;
use super::resolve::{Id, Target};

pub(super) type Names = HashMap<Id, Rc<str>>;

pub(super) fn names(modules: &[Rc<Module>], kept: &Kept) -> Names {
    let mut order: Vec<Id> = kept.keys().copied().collect();
    order.sort_by_key(|&(module, index)| match modules[module].declarations[index].role {
        Role::Function => (2, module),
        _ if module == 0 => (0, module),
        Role::Interface => (1, module),
        _ => (2, module),
    });
    let written = |&(module, index): &Id| modules[module].name(index).map(|word| &word.text);
    let mut taken: HashSet<Rc<str>> = order.iter().filter_map(written).cloned().collect();
    let mut claimed = HashSet::new();
    let names = order.iter().filter_map(|id| {
        let name = written(id)?;
        if claimed.insert(name) {
            return Some((*id, Rc::clone(name)));
        }
        let stem = modules[id.0].file.path().file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = stem.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        Some((
            *id,
            fresh(&format!("{}_{name}", if stem.is_empty() { "m" } else { stem }), &mut taken),
        ))
    });
    names.collect()
}

pub(super) fn spellings(modules: &[Rc<Module>], kept: &Kept, names: &Names) -> Names {
    let (mut free, mut hidden) = (HashSet::new(), HashSet::new());
    let mut taken: HashSet<Rc<str>> = names.values().cloned().collect();
    for (&(module, _), resolved) in kept {
        taken.extend(resolved.locals.keys().cloned());
        for (words, target) in &resolved.uses {
            let first = &modules[module].code.words[words.start].text;
            match target {
                Target::Free => drop(free.insert(Rc::clone(first))),
                Target::Declaration(id, _) if words.len() > 1 || *first != names[id] => {
                    hidden.extend(resolved.locals.contains_key(&names[id]).then_some(*id));
                }
                _ => {}
            }
        }
    }
    taken.extend(free.iter().cloned());
    let spellings = kept.keys().filter_map(|id| {
        let name = names.get(id)?;
        let is_usable = !free.contains(name) && !hidden.contains(id);
        Some((*id, if is_usable { Rc::clone(name) } else { fresh(name, &mut taken) }))
    });
    spellings.collect()
}

/// `name`, with a number if it is taken.
fn fresh(name: &str, taken: &mut HashSet<Rc<str>>) -> Rc<str> {
    let (mut found, mut number): (Rc<str>, _) = (name.into(), 1);
    while !taken.insert(Rc::clone(&found)) {
        number += 1;
        found = format!("{name}_{number}").into();
    }
    found
}

/// The name for each spelling that differs from it.
#[derive(Default)]
pub(in crate::front) struct Respelt(HashMap<String, String>);

impl Respelt {
    pub(super) fn new(names: &Names, spellings: &Names) -> Self {
        let pairs = spellings.iter().filter(|(id, spelling)| names[id] != **spelling);
        Respelt(pairs.map(|(id, it)| (it.to_string(), names[id].to_string())).collect())
    }

    pub fn restore(&self, module: &mut naga::Module) {
        let names = (module.global_variables.iter_mut().map(|(_, it)| &mut it.name))
            .chain(module.constants.iter_mut().map(|(_, it)| &mut it.name))
            .chain(module.overrides.iter_mut().map(|(_, it)| &mut it.name))
            .chain(module.functions.iter_mut().map(|(_, it)| &mut it.name));
        let entries = module.entry_points.iter_mut();
        let entries = entries.flat_map(|it| it.function.name.iter_mut().chain([&mut it.name]));
        for name in names.flatten().chain(entries) {
            self.0.get(name).into_iter().for_each(|own| name.clone_from(own));
        }
        let types = module.types.iter().filter_map(|(handle, ty)| {
            let name = Some(self.0.get(ty.name.as_ref()?)?.clone());
            Some((handle, naga::Type { name, inner: ty.inner.clone() }))
        });
        for (handle, ty) in types.collect::<Vec<_>>() {
            if module.types.get(&ty).is_none() {
                module.types.replace(handle, ty);
            }
        }
    }
}
