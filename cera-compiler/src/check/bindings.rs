//! Each resource that the entry point uses, against its line in the header.

use cera_contract::{Access, Binding, Resource, Sample, Texture, TextureDimension};
use naga::common::wgsl::ToWgsl;
use naga::{
    AddressSpace, GlobalVariable, Handle, ImageClass, ImageDimension, ScalarKind, StorageAccess,
    TypeInner,
};

use super::code::slot;
use super::symbols::Symbols;
use super::{Checker, Element, draft};
use crate::header::{self, BindingLine, limits};
use crate::source::Span;
use crate::{Diagnostic, Fix, Warning};

/// A binding that is being checked.
pub(super) struct Subject<'a> {
    pub global: Handle<GlobalVariable>,
    pub line: Option<&'a BindingLine>,
    /// The header's name for it, or else the code's.
    pub name: String,
    pub declaration: Option<Span>,
}

impl<'a> Checker<'a> {
    /// The bindings other than `params`, by group and index.
    pub(super) fn bindings(
        &mut self,
        params: Option<Handle<GlobalVariable>>,
        symbols: &mut Symbols<'_>,
    ) -> Vec<Binding> {
        let (code, header) = (self.code, self.header);
        self.check_lines();
        let mut globals: Vec<_> =
            code.globals().filter_map(|(handle, global)| Some((slot(global)?, handle))).collect();
        globals.sort();
        if let Some(&(_, handle)) = globals.get(limits::BINDINGS) {
            self.refuse(limits::exceeded("bindings", limits::BINDINGS, code.declaration(handle).1));
            return Vec::new();
        }
        let mut bindings: Vec<Binding> = Vec::new();
        for ((group, index), global) in globals {
            let (code_name, declaration) = code.declaration(global);
            let line = header.binding((group, index));
            let stated = line.filter(|line| !line.name.is_empty());
            let mut name = stated.map_or(code_name, |line| line.name.clone());
            if stated.is_none() && bindings.iter().any(|binding| binding.name == name) {
                name = format!("{name}_{group}_{index}");
            }
            let subject = Subject { global, line, name, declaration };
            if Some(global) == params {
                if let Some(line) = line {
                    let words = line.tuple.as_ref().and_then(|tuple| tuple.as_ref().ok());
                    let end = words.map_or(0, |tuple| tuple.span.range().end);
                    self.settle(&line.description.statements(end), symbols);
                }
                self.check_listed(&subject, || {
                    format!("{}: params …", draft::slot_text(group, index))
                });
                continue;
            }
            let resource = match code.module.types[code.module.global_variables[global].ty].inner {
                TypeInner::Image { dim, arrayed, class } => {
                    self.texture(&subject, dim, arrayed, class).map(|texture| {
                        let shape = self.texture_shape(&subject, texture.dimension, symbols);
                        Resource::Texture(Texture { shape, ..texture })
                    })
                }
                TypeInner::Sampler { comparison } => {
                    self.check_shapeless(&subject);
                    Ok(Resource::Sampler { comparison })
                }
                _ => self.buffer(&subject, symbols).map(Resource::Buffer),
            };
            match resource {
                Ok(resource) => {
                    let binding = Binding {
                        group,
                        index,
                        name: subject.name.clone(),
                        access: self.access(&subject),
                        resource,
                    };
                    self.check_kind(&subject, &binding);
                    self.check_listed(&subject, || {
                        draft::binding_line(&Binding {
                            access: draft::used_access(code, global),
                            ..binding.clone()
                        })
                    });
                    bindings.push(binding);
                }
                Err(reason) => self.refuse(
                    Diagnostic::error(format!("`{}` cannot be bound: {reason}", subject.name))
                        .label(subject.declaration, ""),
                ),
            }
        }
        bindings
    }

    /// Reports lines that the code has no binding for, and names given twice.
    fn check_lines(&mut self) {
        let (unit, lines) = (self.code.unit, &self.header.bindings);
        // Each entry point of Slang can have a parameter of one name.
        let code = self.code;
        let is_anothers = |line: &BindingLine| {
            let here = Some((line.group, line.index));
            code.globals().all(|(_, global)| slot(global) != here)
                && (unit.declared.iter())
                    .any(|it| Some((it.group, it.index)) == here && it.name == line.name)
        };
        for (position, line) in lines.iter().enumerate() {
            if let Some(first) = lines[..position].iter().find(|first| {
                first.name == line.name && !line.name.is_empty() && !is_anothers(first)
            }) && !is_anothers(line)
            {
                self.refuse(header::twice(
                    &format!("the name `{}`", line.name),
                    line.span.clone(),
                    first.span.clone(),
                ));
            }
            let is_here = |group, index| (group, index) == (line.group, line.index);
            if unit.declared.iter().any(|declared| is_here(declared.group, declared.index))
                || unit
                    .module
                    .global_variables
                    .iter()
                    .filter_map(|(_, global)| slot(global))
                    .any(|(group, index)| is_here(group, index))
            {
                continue;
            }
            let slot = draft::slot_text(line.group, line.index);
            let finding =
                Diagnostic::error(format!("the header has {slot}, but the code does not"))
                    .label(line.span.clone(), "");
            self.report(match unit.declared.iter().find(|declared| declared.name == line.name) {
                Some(declared) => {
                    let meant = draft::slot_text(declared.group, declared.index);
                    finding
                        .label(
                            declared.span.clone(),
                            format!("the code's `{}` is {meant}", line.name),
                        )
                        .help(format!("write `{meant}`"))
                        .fix(
                            (!line.is_informal).then(|| {
                                Fix::replace(&line.span, format!("{meant}: {}", line.name))
                            }),
                        )
                }
                None => finding.help("remove this line, or declare the binding"),
            });
        }
    }

    /// A header that lists any binding must list all that the entry point uses.
    fn check_listed(&mut self, subject: &Subject<'_>, line: impl FnOnce() -> String) {
        if let (None, Some(last), false) = (
            subject.line,
            self.header.bindings.last(),
            self.header.is_unreadable || !self.header.has_list,
        ) {
            self.report(
                Diagnostic::error(format!(
                    "the code uses `{}`, which the header does not list",
                    subject.name
                ))
                .label(subject.declaration.clone(), "")
                .label(last.span.clone(), "the header's list ends here")
                .add_line(&last.span, &line()),
            );
        }
    }

    /// Reports a line that calls a texture a buffer, or the like.
    fn check_kind(&mut self, subject: &Subject<'_>, binding: &Binding) {
        let Some(stated) = subject.line.and_then(|line| line.ty.as_ref()) else { return };
        let kind = match (&binding.resource, &stated.elements[0]) {
            (Resource::Texture(_), Element::Sampler) => "texture",
            (Resource::Sampler { .. }, Element::Texture | Element::Known(_)) => "sampler",
            _ => return,
        };
        self.report(
            Diagnostic::error(format!(
                "the header calls `{}` `{}`, but the code declares a {kind}",
                subject.name,
                stated.span.text()
            ))
            .label(stated.span.clone(), "")
            .label(subject.declaration.clone(), "declared here")
            .write(&stated.span, kind),
        );
    }

    /// The header's access, or else the declared one.
    fn access(&mut self, subject: &Subject<'_>) -> Access {
        let (code, name) = (self.code, &subject.name);
        let global = &code.module.global_variables[subject.global];
        let flags = match (global.space, &code.module.types[global.ty].inner) {
            (AddressSpace::Storage { access }, _)
            | (_, &TypeInner::Image { class: ImageClass::Storage { access, .. }, .. }) => access,
            _ => StorageAccess::LOAD,
        };
        let declared =
            match (flags.contains(StorageAccess::LOAD), flags.contains(StorageAccess::STORE)) {
                (true, true) => Access::ReadWrite,
                (false, true) => Access::Write,
                (_, false) => Access::Read,
            };
        let Some((stated, span)) = subject.line.and_then(|line| line.description.access.clone())
        else {
            return declared;
        };
        let (entry, touch, writes) =
            (&code.entry.name, code.touch(subject.global), code.writes(subject.global));
        let says = format!(
            "the header says that `{name}` is {}",
            if stated == Access::Write { "written" } else { "read-write" }
        );
        let (finding, place, label) = match stated {
            Access::Read if writes => (
                Diagnostic::error(format!(
                    "the header says that `{name}` is only read, but `{entry}` writes it"
                )),
                code.locate(touch.first_write),
                "written here",
            ),
            Access::Write if !writes => (
                Diagnostic::error(format!("{says}, but `{entry}` never writes it")),
                None,
                "declared here",
            ),
            Access::ReadWrite if declared == Access::Read => (
                Diagnostic::error(format!("{says}, but the code declares it read-only")),
                None,
                "declared here",
            ),
            Access::ReadWrite if !code.any_entry_writes(subject.global) => (
                Diagnostic::warning(format!("{says}, but the code never writes it"))
                    .named(Warning::NeverWritten),
                None,
                "declared here",
            ),
            Access::Write if touch.early_read.is_some() => (
                Diagnostic::warning(format!(
                    "the header says that `{name}` is only written, but `{entry}` reads it first"
                ))
                .named(Warning::ReadFirst),
                code.locate(touch.early_read),
                "read here",
            ),
            _ => return stated,
        };
        let finding = finding.write(&span, draft::used_access(code, subject.global));
        self.report(finding.label(span, "").label(place.or(subject.declaration.clone()), label));
        stated
    }

    fn texture(
        &self,
        subject: &Subject<'_>,
        dim: ImageDimension,
        arrayed: bool,
        class: ImageClass,
    ) -> Result<Texture, String> {
        let dimension = match (dim, arrayed) {
            (ImageDimension::D1, false) => TextureDimension::D1,
            (ImageDimension::D2, false) => TextureDimension::D2,
            (ImageDimension::D2, true) => TextureDimension::D2Array,
            (ImageDimension::D3, false) => TextureDimension::D3,
            (ImageDimension::Cube, false) => TextureDimension::Cube,
            (ImageDimension::Cube, true) => TextureDimension::CubeArray,
            _ => return Err("there are no arrays of 1-D or 3-D textures".to_owned()),
        };
        let (sample, multisampled) = match class {
            ImageClass::Sampled { kind: ScalarKind::Sint, multi } => (Sample::Sint, multi),
            ImageClass::Sampled { kind: ScalarKind::Uint, multi } => (Sample::Uint, multi),
            ImageClass::Sampled { multi, .. } => {
                (Sample::Float { sampled: self.code.sampled().contains(&subject.global) }, multi)
            }
            ImageClass::Depth { multi } => (Sample::Depth, multi),
            ImageClass::Storage { format, access } => (
                Sample::Storage {
                    format: format.to_wgsl().to_owned(),
                    atomic: access.contains(StorageAccess::ATOMIC),
                },
                false,
            ),
            ImageClass::External => return Err("external textures are not supported".to_owned()),
        };
        Ok(Texture { dimension, multisampled, sample, shape: None })
    }
}
