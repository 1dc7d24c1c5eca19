//! The variants behind a generic launcher, and the element types in which they differ.

use cera_contract::{Binding, BufferLayout, Contract, Scalar, Signature, Type};
use syn::{Error, LitStr, Result};

use crate::ast::{Item, KernelAttribute};
use crate::valid::Valid;

/// What a launcher can launch: one kernel, unless it is generic.
pub struct Family {
    /// The attribute's own kernel is the first.
    pub members: Vec<Valid>,
    /// For each type parameter, what it is in each member.
    pub columns: Vec<Vec<Scalar>>,
    /// For each binding, the type parameter that its elements are made of.
    pub of_binding: Vec<Option<usize>>,
}

impl Family {
    /// `compile` gives the kernel under a variant.
    pub fn new(
        item: &Item,
        options: &KernelAttribute,
        compile: impl Fn(Option<String>) -> Result<Valid>,
    ) -> Result<Self> {
        let own = compile(options.variant.as_ref().map(LitStr::value))?;
        let refuse = |message: String| Err(Error::new(item.name.span(), message));
        let names = match (&options.variants, item.generics.is_empty()) {
            (None, true) => Vec::new(),
            (Some(_), true) => {
                return refuse(format!("`variants` needs a generic struct: `{}<T>`", item.name));
            }
            (Some(listed), false) => listed.iter().map(LitStr::value).collect(),
            (None, false) if options.variant.is_none() => own.compiled.variants.clone(),
            (None, false) => {
                return refuse("list the variants of its other types: `variants(\"…\")`".into());
            }
        };
        let (mut members, mut labels) = (vec![own], vec!["the kernel itself".to_owned()]);
        for name in names {
            let (member, label) = (compile(Some(name.clone()))?, format!("the variant `{name}`"));
            let alike = |other: &Valid| scalars(other).eq(scalars(&member));
            match members.iter().position(alike) {
                Some(0) if options.variants.is_none() => continue,
                Some(other) => {
                    let other = &labels[other];
                    return refuse(format!(
                        "{label} has the element types of {other}: choose with `variants(\"…\")`"
                    ));
                }
                None => {}
            }
            if let Some(what) = difference(&members[0], &member) {
                return refuse(format!(
                    "{label} differs in {what}, so it needs a launcher of its own: choose the \
                     others with `variants(\"…\")`"
                ));
            }
            members.push(member);
            labels.push(label);
        }

        let (mut columns, mut of_binding) = (Vec::new(), Vec::new());
        for index in 0..contract(&members[0]).bindings.len() {
            let column: Vec<_> = members.iter().filter_map(|it| scalars(it).nth(index)?).collect();
            of_binding.push(column.iter().any(|scalar| *scalar != column[0]).then(|| {
                columns.iter().position(|other| *other == column).unwrap_or_else(|| {
                    columns.push(column);
                    columns.len() - 1
                })
            }));
        }
        match columns.len() {
            count if count == item.generics.len() => Ok(Family { members, columns, of_binding }),
            0 => refuse("no `Variant:` line changes an element type, so it is not generic".into()),
            count => refuse(format!(
                "it needs a type parameter for each element type that varies by itself, which is {count}"
            )),
        }
    }
}

fn contract(member: &Valid) -> &Contract {
    &member.compiled.program.contract
}

/// For each binding that may vary, the scalar that its elements are made of.
fn scalars(member: &Valid) -> impl Iterator<Item = Option<Scalar>> {
    contract(member).bindings.iter().map(|binding| Some(parts(binding.buffer()?)?.0))
}

/// The scalar of an element that is one, or a vector with no gap, and the vector's length.
pub fn parts(layout: &BufferLayout) -> Option<(Scalar, Option<u32>)> {
    match layout.element {
        _ if layout.head_size() > 0 => None,
        Type::Scalar(scalar) if layout.stride == scalar.size() => Some((scalar, None)),
        Type::Vector { scalar, len }
            if layout.stride == scalar.size() * len.next_power_of_two() =>
        {
            Some((scalar, Some(len.next_power_of_two())))
        }
        _ => None,
    }
}

/// What keeps two kernels from sharing a launcher.
fn difference(own: &Valid, other: &Valid) -> Option<String> {
    let (a, b) = (contract(own), contract(other));
    let is_alike = |x: &Binding, y: &Binding| {
        let resources = match (x.buffer(), y.buffer()) {
            (Some(x), Some(y)) => match (parts(x), parts(y)) {
                (Some(x), Some(y)) => x.1 == y.1,
                _ => (&x.element, x.stride, &x.head) == (&y.element, y.stride, &y.head),
            },
            _ => x.resource == y.resource,
        };
        resources && (&x.name, x.access, x.shape()) == (&y.name, y.access, y.shape())
    };
    if a.bindings.len() != b.bindings.len() {
        return Some("its number of bindings".into());
    }
    if let Some((binding, _)) = a.bindings.iter().zip(&b.bindings).find(|(x, y)| !is_alike(x, y)) {
        return Some(format!("more of `{}` than its scalar type", binding.name));
    }
    let solved = |contract: &Contract| {
        let solver = Signature::new(contract).solver;
        let arguments = contract.arguments().into_iter();
        let solved = arguments.map(|argument| (solver.solves(&argument.field.name), argument));
        (solved.collect::<Vec<_>>(), contract.arguments_size())
    };
    (solved(a) != solved(b)).then(|| "the values that a launch sets".into())
}
