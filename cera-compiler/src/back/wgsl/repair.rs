//! The faults of naga 31's WGSL writer, and their repair.
//!
//! | the writer | the repair |
//! |---|---|
//! | drops `@size` and `@align`, so members move | each gap becomes a `@size` |
//! | turns a workgroup size set by an override into 1 | the attribute is written again |
//! | panics on an override derived from another | it sees no initialiser, and one is added |
//! | garbles an array sized by an override | it sees a marker length, which is replaced |
//!
//! The writer itself prints the expressions that these need, as the results of functions that are
//! added for it and then cut from the text. It also adds `_` to a name that ends in a digit, which
//! does no harm: pipelines name no entry point, and overrides go by `@id`.

use std::collections::HashSet;
use std::num::NonZeroU32;

use naga::proc::Layouter;
use naga::{
    ArraySize, Expression, Function, FunctionResult, Handle, Module, Span, Statement, TypeInner,
};

use crate::Diagnostic;
use crate::ir::{self, Body};

/// An index into the expressions that the writer prints for us.
type Printed = usize;

/// What must change in the writer's text, by the order in which it writes declarations.
#[derive(Default)]
pub(super) struct Repairs {
    /// How many functions are the module's own. Ours follow them.
    own_functions: usize,
    printed: usize,
    /// For each struct, the `@size` of each member that needs one.
    sizes: Vec<Vec<Option<u32>>>,
    /// For each override, the initialiser that was taken from it.
    initialisers: Vec<Option<Printed>>,
    /// For each entry point, the axes of its size that overrides set.
    workgroup_sizes: Vec<[Option<Printed>; 3]>,
    /// Each marker length, and the index of the override that it stands for.
    lengths: Vec<(NonZeroU32, usize)>,
}

impl Repairs {
    /// Takes out of `module` what the writer cannot handle, and notes how to put it back.
    pub fn prepare(module: &mut Module) -> Result<Self, Diagnostic> {
        let mut repairs = Repairs { own_functions: module.functions.len(), ..Repairs::default() };
        repairs.mark_lengths(module);
        repairs.find_gaps(module)?;

        let overrides: Vec<_> =
            module.overrides.iter().map(|(handle, item)| (handle, item.init, item.ty)).collect();
        for (handle, init, ty) in overrides {
            let derived = init
                .filter(|&init| !matches!(module.global_expressions[init], Expression::Literal(_)));
            let printed = derived.map(|init| repairs.print(module, init, ty));
            repairs.initialisers.push(printed);
            if derived.is_some() {
                module.overrides[handle].init = None;
            }
        }
        for index in 0..module.entry_points.len() {
            // The writer checks no result type, so `u32` also serves a size that is an `i32`.
            let ty = ir::add_type(module, TypeInner::Scalar(naga::Scalar::U32));
            let axes =
                module.entry_points[index].workgroup_size_overrides.take().unwrap_or_default();
            let axes = axes.map(|axis| axis.map(|size| repairs.print(module, size, ty)));
            repairs.workgroup_sizes.push(axes);
        }
        Ok(repairs)
    }

    fn print(
        &mut self,
        module: &mut Module,
        expression: Handle<Expression>,
        ty: Handle<naga::Type>,
    ) -> Printed {
        let mut body = Body::new(Function {
            result: Some(FunctionResult { ty, binding: None }),
            ..Function::default()
        });
        let value = Some(body.import(&module.global_expressions, expression));
        body.push(Statement::Return { value });
        module.functions.append(body.function, Span::UNDEFINED);
        self.printed += 1;
        self.printed - 1
    }

    fn mark_lengths(&mut self, module: &mut Module) {
        let arrays = module.types.iter().filter_map(|(handle, ty)| match ty.inner {
            TypeInner::Array { base, size, stride } => Some((handle, base, size, stride)),
            _ => None,
        });
        let arrays: Vec<_> = arrays.collect();
        let taken: HashSet<ArraySize> = arrays.iter().map(|array| array.2).collect();
        let mut free = (1..)
            .filter_map(NonZeroU32::new)
            .filter(|&len| !taken.contains(&ArraySize::Constant(len)));
        for (handle, base, size, stride) in arrays {
            if let (ArraySize::Pending(item), Some(marker)) = (size, free.next()) {
                let inner = TypeInner::Array { base, size: ArraySize::Constant(marker), stride };
                module.types.replace(handle, naga::Type { name: None, inner });
                self.lengths.push((marker, item.index()));
            }
        }
    }

    fn find_gaps(&mut self, module: &Module) -> Result<(), Diagnostic> {
        let mut layouter = Layouter::default();
        layouter
            .update(module.to_ctx())
            .map_err(|error| ir::failure("cannot lay out the shader's types", &error))?;
        for (handle, ty) in module.types.iter() {
            let TypeInner::Struct { members, span } = &ty.inner else { continue };
            if module.special_types.predeclared_types.values().any(|&unwritten| unwritten == handle)
            {
                continue;
            }
            let ends =
                members.iter().skip(1).map(|next| (next.offset, layouter[next.ty].alignment));
            let ends = ends.chain([(*span, layouter[handle].alignment)]);
            let sizes = members.iter().zip(ends).map(|(member, (end, alignment))| {
                let natural = alignment.round_up(member.offset + layouter[member.ty].size);
                let sized = !module.types[member.ty].inner.is_dynamically_sized(&module.types);
                (sized && end > natural).then(|| end - member.offset)
            });
            self.sizes.push(sizes.collect());
        }
        Ok(())
    }

    /// Mends the writer's `text`. Anything that this misses is caught when the text is read back.
    pub fn apply(&self, text: &str) -> String {
        let (lines, printed) = self.cut_printed(text);
        let printed = |index: Printed| printed.get(index).copied().unwrap_or_default();
        let override_names: Vec<&str> =
            lines.iter().filter_map(|line| override_name(line)).collect();
        let (mut structs, mut members) = (self.sizes.iter(), [].iter());
        let (mut initialisers, mut workgroup_sizes) =
            (self.initialisers.iter(), self.workgroup_sizes.iter());

        let mut mended = String::with_capacity(text.len());
        for line in lines {
            let mut line = line.trim_end().to_owned();
            if let Some(size) = members.next() {
                if let Some(size) = size {
                    line = format!("    @size({size}) {}", line.trim_start());
                }
            } else if line.starts_with("struct ") {
                members = structs.next().map_or([].iter(), |sizes| sizes.iter());
            } else if override_name(&line).is_some() {
                if let Some(&Some(init)) = initialisers.next() {
                    line = format!("{} = {};", line.trim_end_matches(';'), printed(init));
                }
            } else if let Some(sizes) = line.strip_prefix("@compute @workgroup_size(")
                && let Some(axes) = workgroup_sizes.next()
            {
                let sizes = sizes.trim_end_matches(')').split(", ").zip(axes);
                let sizes: Vec<&str> = sizes
                    .map(|(written, axis)| axis.map_or(written, |size| printed(size)))
                    .collect();
                line = format!("@compute @workgroup_size({})", sizes.join(", "));
            }
            for (marker, index) in &self.lengths {
                let name = override_names.get(*index).copied().unwrap_or_default();
                line = line.replace(&format!(", {marker}>"), &format!(", {name}>"));
            }
            mended.push_str(&line);
            mended.push('\n');
        }
        mended
    }

    /// The lines of `text` without the functions that we added, and the result of each of those.
    fn cut_printed<'t>(&self, text: &'t str) -> (Vec<&'t str>, Vec<&'t str>) {
        let (mut kept, mut printed) = (Vec::new(), Vec::new());
        let mut functions = 0;
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            functions += usize::from(line.starts_with("fn "));
            if line.starts_with("fn ")
                && functions > self.own_functions
                && printed.len() < self.printed
            {
                let result = lines.next().unwrap_or_default().trim();
                printed.push(result.trim_start_matches("return ").trim_end_matches(';'));
                lines.find(|line| line.is_empty());
            } else {
                kept.push(line);
            }
        }
        (kept, printed)
    }
}

/// The name that `line` declares, if it declares an override.
fn override_name(line: &str) -> Option<&str> {
    let declaration = if line.starts_with("@id(") { line.split_once(' ')?.1 } else { line };
    Some(declaration.strip_prefix("override ")?.split_once(':')?.0)
}
