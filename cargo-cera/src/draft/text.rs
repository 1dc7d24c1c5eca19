//! An inferred header as text.

use std::fmt::Write;

use cera_compiler::internal::check;
use cera_compiler::internal::front::{Entry, Unit};
use cera_contract::{Contract, Expr, Resource};
use cera_infer::{Extent, Inferred};

/// The columns after which a list goes on in a further line.
const WIDTH: usize = 100;

/// The header for `inferred`, with `notes` as its last paragraph. `bare` is what it was inferred from.
pub fn header(
    unit: &Unit,
    entry: &Entry,
    bare: &Contract,
    inferred: &Inferred,
    notes: &[String],
) -> String {
    let mut contract = bare.clone();
    let mut used: Vec<&Expr> = inferred.requires.iter().chain(&inferred.dispatch).collect();
    used.extend(inferred.assumes.iter().map(|it| &it.condition));
    for (binding, line) in contract.bindings.iter_mut().zip(&inferred.bindings) {
        binding.access = line.access;
        let shape = match &line.extent {
            Extent::Shape(shape) => Some(shape),
            _ => None,
        };
        used.extend(shape.iter().flat_map(|shape| shape.expressions()));
        match &mut binding.resource {
            Resource::Buffer(layout) => layout.shape = shape.cloned(),
            Resource::Texture(texture) => texture.shape = shape.cloned(),
            Resource::Sampler { .. } => {}
        }
    }
    let is_among =
        |name: &str, used: &[&Expr]| used.iter().any(|it| it.symbols().any(|it| it == name));
    let mut definitions = Vec::new();
    for definition in inferred.definitions.iter().rev() {
        if is_among(&definition.name, &used) {
            used.push(&definition.value);
            definitions.insert(0, format!("{} = {}", definition.name, definition.value));
        }
    }

    let mut text = check::binding_lines_of(unit, entry, &contract);
    if !text.is_empty() {
        text.push_str("//\n");
    }
    list(&mut text, "Host", inferred.host.iter().filter(|name| is_among(name, &used)));
    list(&mut text, "Where", &definitions);
    list(&mut text, "Requires", &inferred.requires);
    list(&mut text, "Assumes", &inferred.assumes);
    let count = match &inferred.dispatch {
        [Expr::Int(1), Expr::Int(1), Expr::Int(1)] => "1 workgroup".to_owned(),
        [x, Expr::Int(1), Expr::Int(1)] => format!("{x} workgroups"),
        [x, y, Expr::Int(1)] => format!("({x}, {y}) workgroups"),
        [x, y, z] => format!("({x}, {y}, {z}) workgroups"),
    };
    let folded = if inferred.is_folded { ", folded to 2-D" } else { "" };
    let size = check::size_text(&bare.workgroup_size);
    let _ = writeln!(text, "// Dispatch: {count} of {size}{folded}");
    if !notes.is_empty() {
        text.push_str("//\n");
    }
    notes.iter().for_each(|note| _ = writeln!(text, "// To do: {note}."));
    text
}

fn list(text: &mut String, keyword: &str, items: impl IntoIterator<Item = impl ToString>) {
    let mut lines: Vec<String> = Vec::new();
    for item in items.into_iter().map(|item| item.to_string()) {
        match lines.last_mut().filter(|line| line.len() + item.len() + 2 <= WIDTH) {
            Some(line) => _ = write!(line, ", {item}"),
            None => lines.push(format!("// {keyword}: {item}")),
        }
    }
    lines.iter().for_each(|line| _ = writeln!(text, "{line}"));
}
