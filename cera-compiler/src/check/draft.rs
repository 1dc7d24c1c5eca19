//! Prints a contract as a header, and finds the contract that a draft starts from.

use std::fmt::Write;

use cera_contract::{Access, Binding, Contract, Expr, Field, Op, Params, Resource, Scalar, Type};
use naga::{GlobalVariable, Handle};

use super::code::{Code, slot};
use super::layout::{self, Contents};
use super::{check_header, params};
use crate::Diagnostics;
use crate::front::{Entry, Unit};
use crate::header::{Element, Header, limits};
use crate::source::SourceFile;

/// The contract that the code alone gives, with the access that the entry point makes of each binding.
pub fn reflect(unit: &Unit, entry: &Entry) -> Result<Contract, Diagnostics> {
    crate::stack::guarded(&unit.file, || {
        let checked = check_header(unit, entry, &Header::default());
        let Some(mut contract) = checked.contract.filter(|_| !checked.diagnostics.has_errors())
        else {
            return Err(checked.diagnostics);
        };
        let code = Code::new(unit, entry);
        for binding in &mut contract.bindings {
            let place = Some((binding.group, binding.index));
            let own = code.globals().filter(|(_, global)| slot(global) == place);
            let accesses = own.map(|(handle, _)| used_access(&code, handle));
            let both = accesses.reduce(|a, b| if a == b { a } else { Access::ReadWrite });
            binding.access = both.unwrap_or(binding.access);
            if let Resource::Buffer(layout) = &mut binding.resource {
                layout.shape = None;
            }
        }
        Ok(contract)
    })
}

/// The lines for the bindings and the params of a contract that has its params from [`reflect`].
pub fn binding_lines_of(unit: &Unit, entry: &Entry, contract: &Contract) -> String {
    let code = Code::new(unit, entry);
    let params = contract.params.as_ref();
    let params = params.and_then(|it| Some((it, params_text(&code, it, &Header::default())?)));
    binding_lines(&contract.bindings, params)
}

/// The header that states all of a kernel's contract, in the documented spelling.
pub fn print(unit: &Unit, entry: &Entry, contract: &Contract) -> String {
    let code = Code::new(unit, entry);
    let header = Header::read(unit, entry);
    let params = contract
        .params
        .as_ref()
        .and_then(|params| Some((params, params_text(&code, params, &header)?)));
    let mut text = binding_lines(&contract.bindings, params) + "//\n";
    let is_override = |name: &String| {
        unit.module.overrides.iter().any(|(_, item)| item.name.as_ref() == Some(name))
    };
    let definitions =
        contract.definitions.iter().filter(|definition| !is_override(&definition.name));
    let lines = (contract.host.iter().map(|name| format!("Host: {name}")))
        .chain(
            definitions
                .map(|definition| format!("Where: {} = {}", definition.name, definition.value)),
        )
        .chain(contract.requires.iter().map(|condition| format!("Requires: {condition}")))
        .chain(contract.assumes.iter().map(|assumption| format!("Assumes: {assumption}")));
    let dispatch = match &contract.dispatch {
        Some([x, y, z]) => format!(
            "Dispatch: ({x}, {y}, {z}) workgroups of {}",
            size_text(&contract.workgroup_size)
        ),
        None => "Dispatch: by the caller".to_owned(),
    };
    for line in lines.chain([dispatch]) {
        let _ = writeln!(text, "// {line}");
    }
    text
}

/// What follows `params`: a struct's name, or the words.
fn params_text(code: &Code<'_>, params: &Params, header: &Header) -> Option<String> {
    let source = params::choose(code, header)?;
    let mut ty = match source.contents {
        Contents::Fixed(ty) => ty,
        Contents::Runtime { element: ty @ Type::Struct(_), stride, .. }
            if params.size == stride =>
        {
            ty
        }
        Contents::Runtime { element, stride, .. } => {
            Type::Array { element: Box::new(element), len: params.size / stride, stride }
        }
    };
    while let Some(inner @ (Type::Struct(_) | Type::Array { .. })) = layout::sole_member(&ty)
        && !matches!(&ty, Type::Struct(whole) if whole.fields == params.fields)
    {
        ty = inner.clone();
    }
    let is_words = match &ty {
        Type::Struct(whole) => !params.fields.iter().all(|field| whole.fields.contains(field)),
        other => !super::words::is_one_value(other),
    };
    let scalars = layout::words(&ty, limits::WORDS);
    Some(match ty {
        _ if is_words => tuple(&params.fields, &scalars, true),
        Type::Struct(whole) if !reads_as_struct(&whole.name) => String::new(),
        ty => ty.to_string(),
    })
}

/// Whether a header takes `name` for a struct's, and not for an access or a type of its own.
fn reads_as_struct(name: &str) -> bool {
    let header = Header::alone(&SourceFile::new("draft", &format!("// binding 0: x {name}, read")));
    let stated = header.bindings.first().and_then(|line| line.ty.as_ref());
    stated.is_some_and(|ty| ty.elements == [Element::Named(name.to_owned())])
}

/// The tuple for `fields`, among the words at `scalars`. It ends at the last field unless `pad`.
pub(super) fn tuple(fields: &[Field], scalars: &[(u32, Scalar)], pad: bool) -> String {
    let last = fields.iter().map(|field| field.offset).max().unwrap_or(0);
    let words =
        scalars.iter().filter(|(offset, _)| pad || *offset <= last).map(|&(offset, declared)| {
            match fields.iter().find(|field| field.offset == offset) {
                Some(field) if field.ty == Type::Scalar(Scalar::F32) && declared != Scalar::F32 => {
                    format!("{}_bits", field.name)
                }
                // That suffix would make an integer a float.
                Some(field) => field
                    .name
                    .strip_suffix("_bits")
                    .map_or(field.name.clone(), |stem| format!("{stem}_nbits")),
                None => "_".to_owned(),
            }
        });
    format!("({})", words.collect::<Vec<_>>().join(", "))
}

/// The lines of the bindings and the params, in columns.
fn binding_lines(bindings: &[Binding], params: Option<(&Params, String)>) -> String {
    let mut rows: Vec<_> = bindings
        .iter()
        .map(|binding| ((binding.group, binding.index), binding.name.clone(), describe(binding)))
        .collect();
    let mut immediates = String::new();
    if let Some((params, words)) = params {
        let mut name = "params".to_owned();
        while bindings.iter().any(|binding| binding.name == name) {
            name.push('_');
        }
        match params.location.slot() {
            Some(slot) => rows.push((slot, name, words)),
            None if words.starts_with('(') => immediates = format!("//   params: {words}\n"),
            None => {}
        }
    }
    rows.sort();
    let slots = rows.iter().map(|&((group, index), ..)| slot_text(group, index).len());
    let slot_width = slots.max().unwrap_or(0) + 1;
    let width = rows.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0);
    let lines = rows.iter().map(|&((group, index), ref name, ref rest)| {
        let line =
            format!("//   {:slot_width$} {name:width$}  {rest}", slot_text(group, index) + ":");
        format!("{}\n", line.trim_end())
    });
    lines.chain([immediates]).collect()
}

fn describe(binding: &Binding) -> String {
    let access = binding.access;
    match &binding.resource {
        Resource::Buffer(layout) => {
            let ty = layout
                .head
                .as_ref()
                .filter(|_| layout.code_stride == Some(layout.stride))
                .map_or(layout.element.to_string(), |head| head.name.clone());
            // The header would read `array<f32, 4>` as a buffer of `f32`.
            let is_struct = layout.head.is_some() || matches!(layout.element, Type::Struct(_));
            let is_misread = is_struct && !reads_as_struct(&ty);
            let ty = if is_misread || matches!(layout.element, Type::Array { .. }) {
                String::new()
            } else {
                ty + ", "
            };
            layout
                .shape
                .as_ref()
                .map_or(format!("{ty}{access}"), |shape| format!("{ty}{access}  {shape}"))
        }
        Resource::Texture(texture) => match &texture.shape {
            Some(shape) => format!("texture, {access}  {shape}"),
            None => format!("texture, {access}"),
        },
        Resource::Sampler { .. } => "sampler".to_owned(),
    }
}

pub(super) fn binding_line(binding: &Binding) -> String {
    format!("{}: {} {}", slot_text(binding.group, binding.index), binding.name, describe(binding))
}

pub(super) fn slot_text(group: u32, index: u32) -> String {
    if group == 0 { format!("binding {index}") } else { format!("group {group} binding {index}") }
}

/// The access that says what the entry point does.
pub(super) fn used_access(code: &Code<'_>, global: Handle<GlobalVariable>) -> Access {
    match (code.reads(global), code.writes(global)) {
        (true, true) => Access::ReadWrite,
        (false, true) => Access::Write,
        (_, false) => Access::Read,
    }
}

/// A workgroup size as a header gives it: `256` or `(8, 8)`.
pub fn size_text(size: &[Expr; 3]) -> String {
    match size {
        [x, Expr::Int(1), Expr::Int(1)] => x.to_string(),
        [x, y, Expr::Int(1)] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

pub(super) fn example_dispatch(size: &[Expr; 3]) -> String {
    let groups =
        |name, axis: usize| Expr::binary(Op::CeilDiv, Expr::symbol(name), size[axis].clone());
    let count = if size[1] == Expr::Int(1) {
        groups("n", 0).to_string()
    } else {
        format!("({}, {})", groups("cols", 0), groups("rows", 1))
    };
    format!("Dispatch: {count} workgroups of {}", size_text(size))
}
