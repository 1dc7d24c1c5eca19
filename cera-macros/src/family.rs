//! The variants behind a generic launcher, and the element types in which they differ.

use cera_compiler::internal::header::Axis;
use cera_compiler::internal::variant::{self, Variants};
use cera_contract::{Binding, BufferLayout, Contract, Scalar, Signature, Type};
use syn::{Error, LitStr, Result};

use crate::ast::Item;
use crate::valid::{Refusal, Request, Valid};

/// Each member is compiled and embedded.
const MOST_MEMBERS: usize = 64;

/// What a launcher can launch: one kernel, unless it is generic.
pub struct Family {
    /// The attribute's own kernel is the first, if it compiles.
    pub members: Vec<Valid>,
    /// For each type parameter, what it is in each member.
    pub columns: Vec<Vec<Scalar>>,
    /// For each binding, the type parameter that its elements are made of.
    pub of_binding: Vec<Option<usize>>,
}

impl Family {
    pub fn new(item: &Item, request: &Request) -> Result<Self> {
        let refuse = |message: String| Err(Error::new(item.name.span(), message));
        let options = request.options;
        let own = options.variant.as_ref().map(LitStr::value);
        let mut gathered = Gathered { item, request, members: Vec::new(), excused: None };
        match (&options.variants, item.generics.is_empty()) {
            (None, true) => gathered.add(own, Role::Needed)?,
            (Some(_), true) => {
                return refuse(format!("`variants` needs a generic struct: `{}<T>`", item.name));
            }
            (Some(listed), false) => {
                let role = if own.is_some() { Role::Needed } else { Role::Offered };
                gathered.add(own, role)?;
                listed.iter().try_for_each(|it| gathered.add(Some(it.value()), Role::Needed))?;
            }
            (None, false) if own.is_none() => gathered.add_all()?,
            (None, false) => {
                return refuse("list the variants of its other types: `variants(\"…\")`".into());
            }
        }
        if let Some(error) = gathered.excused.filter(|_| gathered.members.is_empty()) {
            return Err(error);
        }
        let members: Vec<Valid> = gathered.members.into_iter().map(|(_, it)| it).collect();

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

/// What becomes of a variant that is like one before it, or is not meant to be compiled.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The attribute names it: both are errors.
    Needed,
    /// A `Variant:` line. It is left out if it has the types of the kernel itself.
    Line,
    /// The file as it stands, or values of its axes. It is left out in both cases.
    Offered,
}

/// The members so far, each with the name of its variant.
struct Gathered<'a> {
    item: &'a Item,
    request: &'a Request<'a>,
    members: Vec<(Option<String>, Valid)>,
    /// Why the first that was left out does not compile.
    excused: Option<Error>,
}

impl Gathered<'_> {
    /// The kernel itself, its lines, and each combination of the axes that change an element type.
    fn add_all(&mut self) -> Result<()> {
        self.add(None, Role::Offered)?;
        let Variants { lines, mut axes, .. } = self.request.variants()?;
        lines.into_iter().try_for_each(|line| self.add(Some(line.name), Role::Line))?;
        axes.retain(|axis| self.request.options.defines.iter().all(|it| it.name != axis.name));

        // Axes of numbers are mostly sizes, whose other values need not be compiled to find out.
        let is_numeric =
            |axis: &Axis| axis.values.iter().all(|it| it.starts_with(char::is_numeric));
        let (numeric, named): (Vec<_>, Vec<_>) = axes.into_iter().partition(is_numeric);
        let mut typed = self.typed(named)?;
        if typed.is_empty() && self.members.len() < 2 {
            typed = self.typed(numeric)?;
        }
        let all = variant::combinations(&typed, MOST_MEMBERS).ok_or_else(|| {
            let message = format!(
                "its types have more than {MOST_MEMBERS} combinations: fix some with `defines(…)`, \
                 or choose with `variants(\"…\")`"
            );
            Error::new(self.item.name.span(), message)
        })?;
        all.into_iter().try_for_each(|it| self.add(Some(it.name), Role::Offered))
    }

    /// Those of `axes` along which an element type changes, or along which that cannot be told.
    fn typed(&mut self, axes: Vec<Axis>) -> Result<Vec<Axis>> {
        let mut typed = Vec::new();
        for axis in axes {
            let mut first = None;
            for value in &axis.values {
                let kernel = self.compile(Some(format!("{}={value}", axis.name)), Role::Offered)?;
                let types = kernel.map(|kernel| scalars(&kernel).collect::<Vec<_>>());
                if types.is_none() || *first.get_or_insert_with(|| types.clone()) != types {
                    typed.push(axis.clone());
                    break;
                }
            }
        }
        Ok(typed)
    }

    fn compile(&mut self, name: Option<String>, role: Role) -> Result<Option<Valid>> {
        match self.request.compile(name) {
            Ok(kernel) => Ok(Some(kernel)),
            Err(Refusal { error, is_excused: true }) if role == Role::Offered => {
                self.excused.get_or_insert(error);
                Ok(None)
            }
            Err(Refusal { error, .. }) => Err(error),
        }
    }

    fn add(&mut self, name: Option<String>, role: Role) -> Result<()> {
        let Some(member) = self.compile(name.clone(), role)? else { return Ok(()) };
        let refuse = |message: String| Err(Error::new(self.item.name.span(), message));
        let label = |name: &Option<String>| match name {
            Some(name) => format!("the variant `{name}`"),
            None => "the kernel itself".to_owned(),
        };
        let own = label(&name);
        match (self.members.iter().find(|(_, other)| scalars(other).eq(scalars(&member))), role) {
            (Some(_), Role::Offered) | (Some((None, _)), Role::Line) => return Ok(()),
            (Some((other, _)), _) => {
                let other = label(other);
                return refuse(format!(
                    "{own} has the element types of {other}: choose with `variants(\"…\")`"
                ));
            }
            (None, _) => {}
        }
        if let Some(what) = self.members.first().and_then(|(_, first)| difference(first, &member)) {
            return refuse(format!(
                "{own} differs in {what}, so it needs a launcher of its own: choose the others \
                 with `variants(\"…\")`"
            ));
        }
        self.members.push((name, member));
        Ok(())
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::valid;

    /// The types of a launcher `<T>` of a shader that starts with `top`, and each one's `TILE`.
    fn members(top: &str, options: &str) -> Result<String> {
        let dir = tempfile::tempdir().unwrap();
        let code = "@group(0) @binding(0) var<storage, read_write> y: array<T>;
                    @compute @workgroup_size(TILE) fn main() { y[0] = T(1); }";
        fs::create_dir(dir.path().join("shaders")).unwrap();
        fs::write(dir.path().join("shaders/a.wgsl"), format!("{top}\n\n{code}")).unwrap();
        fs::write(dir.path().join("Cargo.toml"), "[package]").unwrap();
        let options = &syn::parse_str(&format!("\"a.wgsl\", {options}"))?;
        let config = &valid::config(options, Some(dir.path()))?;
        let item = Item::parse(quote::quote! { struct A<T>; })?;
        let family = Family::new(&item, &Request { options, config, extras: Default::default() })?;
        let each = family.columns[0].iter().zip(&family.members);
        Ok(each.map(|(ty, it)| format!("{ty}:{} ", contract(it).workgroup_size[0])).collect())
    }

    #[test]
    fn a_generic_launcher_compiles_only_the_axes_of_its_types() {
        let axes = "// Variants: T = f32 | i32 | u32, TILE = 8 | 16 | 0";
        assert_eq!(members(axes, "").unwrap(), "f32:8 i32:8 u32:8 ");
        assert_eq!(members(axes, "defines(TILE = 16)").unwrap(), "f32:16 i32:16 u32:16 ");
        assert_eq!(members(axes, "variants(\"T=u32\")").unwrap(), "f32:8 u32:8 ");
        let error = members(axes, "defines(TILE = 4)").unwrap_err().to_string();
        assert!(error.contains("`TILE` cannot be `4`"), "{error}");
    }

    #[test]
    fn a_generic_launcher_does_without_a_plain_kernel_that_lacks_its_type() {
        let lines = "// Variant: single = T=f32\n// Variant: whole = T=u32";
        assert_eq!(members(lines, "defines(TILE = 2)").unwrap(), "f32:2 u32:2 ");
    }
}
