//! Compiles the shader, and checks the attribute against it.

use std::path::{Path, PathBuf};

use cera_compiler::internal::config::Config;
use cera_compiler::internal::variant::Variants;
use cera_compiler::{Diagnostic, Diagnostics, FrontOptions, Selection, Severity};
use cera_contract::{Contract, Struct, Type};
use syn::{Error, LitStr, Result};

use crate::ast::KernelAttribute;
use crate::compiled::Compiled;

/// What the runtime's features ask to have embedded.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    /// The kernel with the lines of its source.
    pub cpu: bool,
    /// The instrumented kernel.
    pub sanitize: bool,
    /// Where the kernel came from.
    pub reload: bool,
}

/// A kernel that can be expanded.
pub struct Valid {
    pub compiled: Compiled,
    /// Every struct in the kernel's interface, each after those that it holds.
    pub structs: Vec<Struct>,
    /// The files whose change must rebuild the crate.
    pub files: Vec<PathBuf>,
    /// If it was asked for: the shader's path, the options and the crate's settings, as JSON.
    pub origin: Option<String>,
}

pub fn config(options: &KernelAttribute, manifest_dir: Option<&Path>) -> Result<Config> {
    let Some(manifest_dir) = manifest_dir else {
        let message = "CARGO_MANIFEST_DIR is not set, and shaders are found from there";
        return Err(Error::new(options.file.span(), message));
    };
    Config::for_crate(manifest_dir, Some(env!("OUT_DIR").as_ref()))
        .map_err(|error| report(&options.file, error))
}

/// How the attribute's shader is compiled.
pub fn front(options: &KernelAttribute, config: &Config) -> FrontOptions {
    let defines =
        options.defines.iter().map(|it| (it.name.to_string(), it.value.clone())).collect();
    config.settings.behind(FrontOptions { defines, use_generated: true, ..Default::default() })
}

/// An attribute in its crate.
pub struct Request<'a> {
    pub options: &'a KernelAttribute,
    pub config: &'a Config,
    pub extras: Extras,
}

/// Why a variant gives no kernel.
pub struct Refusal {
    pub error: Error,
    /// Whether the file is not meant to be compiled so. A generic launcher then does without.
    pub is_excused: bool,
}

impl Request<'_> {
    fn path(&self) -> PathBuf {
        self.config.shaders.join(self.options.file.value())
    }

    /// What the shader's header says of variants.
    pub fn variants(&self) -> Result<Variants> {
        let variants = || Variants::of(&self.config.source(&self.path())?);
        variants().map_err(|errors| report(&self.options.file, errors))
    }

    /// `variant` is the attribute's own, or another of a generic launcher.
    pub fn compile(&self, variant: Option<String>) -> std::result::Result<Valid, Refusal> {
        let Request { options, config, extras } = *self;
        let entry = options.entry.as_ref().map(LitStr::value);
        let select = Selection { entry, variant, front: front(options, config) };
        match Compiled::get(config, &self.path(), &select, extras.sanitize, extras.cpu) {
            Ok(compiled) => {
                check(self, &select, compiled).map_err(|error| Refusal { error, is_excused: false })
            }
            Err(errors) => {
                let name = select.variant.as_deref();
                let is_excused =
                    self.variants().is_ok_and(|it| it.excuses(name, &select.front, &errors));
                Err(Refusal { error: report(&options.file, errors), is_excused })
            }
        }
    }
}

fn check(request: &Request, select: &Selection, compiled: Compiled) -> Result<Valid> {
    let Request { options, config, extras } = *request;
    let (file, path) = (&options.file, request.path());
    let program = &compiled.program;

    if let Some(wide) = program.contract.overrides.iter().find(|item| item.ty.size() > 4) {
        let message = format!("the override `{}` is an {}, which has 64 bits", wide.name, wide.ty);
        return Err(report(file, Diagnostic::error(message).help("pass it in the params instead")));
    }
    if let Some(params) =
        options.params.as_ref().filter(|_| program.contract.arguments().is_empty())
    {
        return Err(Error::new_spanned(params, "this kernel has nothing to set"));
    }
    let structs = structs(&program.contract);
    for substitute in &options.types {
        if !structs.iter().any(|item| substitute.name == item.name) {
            let names: Vec<_> = structs.iter().map(|item| format!("`{}`", item.name)).collect();
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            let message = format!(
                "no struct `{}` is in this kernel's buffers or among its params; it has {known}",
                substitute.name
            );
            return Err(Error::new(substitute.name.span(), message));
        }
    }
    let files = config.settings.files.iter().chain(&compiled.dependencies).cloned().collect();
    let origin =
        extras.reload.then(|| serde_json::to_string(&(path, select, config)).ok()).flatten();
    Ok(Valid { compiled, structs, files, origin })
}

/// All errors as one, since rustc can point only at the attribute.
fn report(file: &LitStr, diagnostics: impl Into<Diagnostics>) -> Error {
    let errors = diagnostics.into().into_iter().filter(|item| item.severity == Severity::Error);
    let text = errors.collect::<Diagnostics>().to_string();
    Error::new(file.span(), text.strip_prefix("error: ").unwrap_or(&text))
}

fn structs(contract: &Contract) -> Vec<Struct> {
    fn visit(ty: &Type, found: &mut Vec<Struct>) {
        match ty {
            Type::Array { element, .. } => visit(element, found),
            Type::Struct(item) => add(item, found),
            _ => {}
        }
    }
    fn add(item: &Struct, found: &mut Vec<Struct>) {
        if !found.contains(item) {
            item.fields.iter().for_each(|field| visit(&field.ty, found));
            found.push(item.clone());
        }
    }
    let mut found = Vec::new();
    for layout in contract.bindings.iter().filter_map(|binding| binding.buffer()) {
        layout.head.iter().filter(|head| head.size > 0).for_each(|head| add(head, &mut found));
        visit(&layout.element, &mut found);
    }
    contract.param_fields().iter().for_each(|field| visit(&field.ty, &mut found));
    found
}
