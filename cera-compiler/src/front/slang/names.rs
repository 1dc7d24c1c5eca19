//! Gives slangc's output the names of its source again.
//!
//! slangc squeezes each run of `_` to one, drops a final one, and adds `_0`, `_1`, …. Before that,
//! it adds to a struct's name the layout that it is stored in.

use std::collections::{HashMap, HashSet};

use naga::{Function, Module, TypeInner};

use crate::front::Language;
use crate::front::lex::{Kind, lex};
use crate::front::stored::Output;

const LAYOUTS: [&str; 4] = ["_std140", "_std430", "_natural", "_default"];

/// The source's words, by what slangc makes of each.
struct Names<'a>(HashMap<String, &'a str>);

impl Names<'_> {
    fn source(&self, name: &str) -> Option<String> {
        let (stem, number) = name.rsplit_once('_')?;
        number.parse::<u32>().ok()?;
        Some(self.0.get(stem).copied().unwrap_or(stem).to_owned())
    }

    fn restore(&self, name: &mut Option<String>) {
        if let Some(source) = name.as_deref().and_then(|name| self.source(name)) {
            *name = Some(source);
        }
    }

    fn restore_function(&self, function: &mut Function) {
        function.arguments.iter_mut().for_each(|argument| self.restore(&mut argument.name));
        function.local_variables.iter_mut().for_each(|(_, local)| self.restore(&mut local.name));
    }
}

/// A struct's name without the layout that slangc has added to it, if it has added one.
pub(in crate::front) fn bare_struct_name(name: &str) -> Option<&str> {
    let bare = LAYOUTS.iter().find_map(|layout| name.strip_suffix(layout))?;
    Some(bare.strip_prefix("SLANG_ParameterGroup_").unwrap_or(bare))
}

pub(super) fn squeezed(word: &str) -> String {
    let parts: Vec<&str> = word.split('_').filter(|part| !part.is_empty()).collect();
    format!("{}{}", if word.starts_with('_') { "_" } else { "" }, parts.join("_"))
}

pub(super) fn restore(module: &mut Module, output: &Output) {
    let words: HashSet<&str> = (output.files.iter())
        .flat_map(|file| {
            let tokens = lex(file.text(), Language::Slang);
            tokens.filter(|token| token.kind == Kind::Word).map(|token| token.text(file.text()))
        })
        .collect();
    let mut odd: Vec<&str> =
        words.iter().copied().filter(|word| word.contains("__") || word.ends_with('_')).collect();
    odd.sort_unstable();
    let odd = odd.into_iter().map(|word| (squeezed(word), word));
    let names = Names(odd.filter(|(squeezed, _)| !words.contains(squeezed.as_str())).collect());

    restore_structs(module, &names, &words);
    module.global_variables.iter_mut().for_each(|(_, global)| {
        let parameter = global.name.as_deref().and_then(|it| it.strip_prefix("entryPointParams_"));
        // The struct of an entry point's `uniform` parameters has only a number after that.
        match parameter.and_then(|name| names.source(name)) {
            Some(name) => global.name = Some(name),
            None => names.restore(&mut global.name),
        }
        let declared = output.compiled.record.bindings.iter().filter(|(group, index, _)| {
            global.binding.as_ref().is_some_and(|it| (it.group, it.binding) == (*group, *index))
        });
        // Reflection knows the exact name, unless several variables share the binding.
        if let [(_, _, name)] = declared.collect::<Vec<_>>()[..] {
            global.name = Some(name.clone());
        }
    });
    module.constants.iter_mut().for_each(|(_, constant)| names.restore(&mut constant.name));
    module.overrides.iter_mut().for_each(|(_, constant)| names.restore(&mut constant.name));
    for (_, function) in module.functions.iter_mut() {
        names.restore(&mut function.name);
        names.restore_function(function);
    }
    for entry in &mut module.entry_points {
        if let Some(name) = output.compiled.record.renamed.get(&entry.name) {
            entry.name = name.clone();
            entry.function.name = Some(name.clone());
        }
        names.restore_function(&mut entry.function);
    }
}

/// One struct of the source may have become several, one for each layout. The first that is stored
/// in a buffer gets its name, and the others keep names of their own.
fn restore_structs(module: &mut Module, names: &Names, words: &HashSet<&str>) {
    let mut structs: Vec<_> = (module.types.iter())
        .filter(|(_, ty)| matches!(ty.inner, TypeInner::Struct { .. }))
        .filter_map(|(handle, ty)| {
            let full = names.source(ty.name.as_ref()?)?;
            let bare = bare_struct_name(&full).filter(|_| !words.contains(full.as_str()));
            let bare = bare.map(|bare| names.0.get(bare).copied().unwrap_or(bare).to_owned());
            Some((handle, bare, full))
        })
        .collect();
    structs.sort_by_key(|(_, bare, _)| bare.is_none());

    let mut taken: HashSet<String> =
        module.types.iter().filter_map(|(_, ty)| ty.name.clone()).collect();
    for (handle, bare, full) in structs {
        let mut ty = module.types[handle].clone();
        ty.name =
            bare.into_iter().chain([full]).find(|name| taken.insert(name.clone())).or(ty.name);
        if let TypeInner::Struct { members, .. } = &mut ty.inner {
            let mut seen = HashSet::new();
            for member in members {
                let source = member.name.as_deref().and_then(|name| names.source(name));
                member.name =
                    source.filter(|name| seen.insert(name.clone())).or(member.name.take());
            }
        }
        if module.types.get(&ty).is_none() {
            module.types.replace(handle, ty);
        }
    }
}
