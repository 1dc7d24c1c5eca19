//! A buffer's element type and shape.

use cera_contract::{BufferLayout, BufferSpace, Expr, Scalar, Shape, Type};
use naga::{AddressSpace, TypeInner};

use super::bindings::Subject;
use super::layout::{self, Contents};
use super::symbols::Symbols;
use super::{Checker, Element};
use crate::Diagnostic;
use crate::header::{self, Candidate, Certainty, Counted, Description, StatedType};

/// One way to divide a buffer into equal elements: their type and stride.
type View = (Type, u32);

/// The ways to divide values of `ty`, `stride` apart, from the coarsest to single scalars.
fn views(ty: &Type, stride: u32) -> Vec<View> {
    let mut views = vec![(ty.clone(), stride)];
    loop {
        let (ty, stride) = &views[views.len() - 1];
        let part = match ty {
            _ if layout::sole_member(ty).is_some() => {
                layout::sole_member(ty).map(|member| (member.clone(), *stride))
            }
            // Padding between the parts would be counted as elements.
            _ if ty.size() != *stride => None,
            Type::Array { element, stride, .. } => Some(((**element).clone(), *stride)),
            &Type::Matrix { scalar, rows, columns } => {
                Some((Type::Vector { scalar, len: rows }, stride / columns))
            }
            Type::Vector { scalar, .. } => Some((Type::Scalar(*scalar), scalar.size())),
            Type::Struct(whole) => {
                let first = &whole.fields[0].ty;
                let is_even = whole.fields.iter().all(|field| field.ty == *first);
                (is_even && first.size() as usize * whole.fields.len() == *stride as usize)
                    .then(|| (first.clone(), first.size()))
            }
            Type::Scalar(_) => None,
        };
        match part {
            Some(part) => views.push(part),
            None => return views,
        }
    }
}

impl Checker<'_> {
    pub(super) fn buffer(
        &mut self,
        subject: &Subject<'_>,
        symbols: &mut Symbols<'_>,
    ) -> Result<BufferLayout, String> {
        let global = &self.code.module.global_variables[subject.global];
        let contents = Contents::of(self.code.module, global.ty)?;
        let (views, head, code_stride) = match &contents {
            Contents::Runtime { head, element, stride } => {
                (views(element, *stride), head.clone(), Some(*stride))
            }
            Contents::Fixed(ty @ Type::Vector { scalar, len: 3 }) => {
                (views(ty, 4 * scalar.size()), None, None)
            }
            Contents::Fixed(ty) => (views(ty, ty.size()), None, None),
        };
        // A fixed array is its elements, and so is a block that holds nothing else.
        let is_array = |(ty, _): &View| matches!(ty, Type::Array { .. });
        let unwrapped =
            views.iter().take_while(|(ty, _)| layout::sole_member(ty).is_some()).count();
        let default = match code_stride {
            None if is_array(&views[unwrapped]) && unwrapped + 1 < views.len() => unwrapped + 1,
            None if self
                .code
                .unit
                .file
                .path()
                .extension()
                .is_none_or(|end| end != "wgsl" && end != "slang") =>
            {
                unwrapped
            }
            _ => 0,
        };
        let stated = subject.line.and_then(|line| line.ty.as_ref());
        let findings = self.findings.len();
        let chosen = stated
            .map_or(Some(default), |stated| self.view(subject, stated, &contents, &views, default));
        let mut view = &views[chosen.unwrap_or(default)];

        let mut shape = None;
        let (candidate, is_packed) = self.candidate(subject, &view.0, symbols);
        if let Some(candidate) = candidate.filter(|_| chosen.is_some()) {
            let is_scalar = |wanted: &[Scalar]| {
                views
                    .last()
                    .filter(|(ty, _)| matches!(ty, Type::Scalar(scalar) if wanted.contains(scalar)))
            };
            let divides = candidate.shape.axes.iter().any(|axis| axis.to_string().contains('/'));
            let counted = match candidate.unit {
                Counted::Floats => is_scalar(&[Scalar::F32, Scalar::F16, Scalar::F64]),
                Counted::Words => is_scalar(&[Scalar::U32, Scalar::I32, Scalar::F32]),
                Counted::Elements
                    if is_packed
                        && !divides
                        && is_scalar(&[Scalar::U32, Scalar::I32]).is_some() =>
                {
                    None
                }
                Counted::Elements => Some(view),
            };
            if let Some(counted) = counted {
                view = counted;
                let axes = candidate
                    .shape
                    .axes
                    .iter()
                    .map(|axis| symbols.resolve(axis, &candidate.span))
                    .collect();
                shape = Some((Shape { axes, ..candidate.shape }, candidate.span));
            }
        }
        if code_stride.is_none() {
            let len = contents.min_size().div_ceil(view.1);
            match &shape {
                Some((stated, span)) => {
                    if symbols.constant(&stated.count()).is_some_and(|count| {
                        count != len.into() && !(stated.at_least && count < len.into())
                    }) {
                        self.report(
                            Diagnostic::error(format!("the header gives `{}` the shape `{stated}`, but `{contents}` has {len} elements", subject.name))
                                .label(span.clone(), "")
                                .label(subject.declaration.clone(), "declared here")
                                .help(format!("write `[{len}]`, or leave the shape out")),
                        );
                    }
                }
                None => {
                    return Ok(self.layout(
                        global,
                        view,
                        head,
                        &contents,
                        Some(Shape { axes: vec![Expr::from(len)], at_least: false }),
                    ));
                }
            }
        }
        let was_refused = chosen.is_none() && self.findings.len() > findings;
        if shape.is_none()
            && !was_refused
            && !self.header.is_unreadable
            && !self.header.is_empty()
            && subject.line.is_none_or(|line| line.description.error.is_none())
        {
            let help = if (is_packed || chosen.is_none())
                && matches!(view.0, Type::Scalar(Scalar::U32 | Scalar::I32))
            {
                "for packed data, give a shape that says what it counts, such as `[n] words`"
            } else {
                "give it a shape in the header, such as `[rows][cols]` or `len >= n`"
            };
            let place = subject.line.map(|line| line.span.clone()).or(subject.declaration.clone());
            self.report(
                Diagnostic::warning(format!(
                    "`{}` has no shape, so its length is not checked",
                    subject.name
                ))
                .label(place, "")
                .help(help),
            );
        }
        Ok(self.layout(global, view, head, &contents, shape.map(|(shape, _)| shape)))
    }

    fn layout(
        &self,
        global: &naga::GlobalVariable,
        view: &View,
        head: Option<cera_contract::Struct>,
        contents: &Contents,
        shape: Option<Shape>,
    ) -> BufferLayout {
        BufferLayout {
            space: if global.space == AddressSpace::Uniform {
                BufferSpace::Uniform
            } else {
                BufferSpace::Storage
            },
            element: view.0.clone(),
            stride: view.1,
            head,
            code_stride: if let Contents::Runtime { stride, .. } = contents {
                Some(*stride)
            } else {
                None
            },
            min_size: contents.min_size(),
            shape,
        }
    }

    /// The view that the header's type names. There is none for packed data, or after an error.
    fn view(
        &mut self,
        subject: &Subject<'_>,
        stated: &StatedType,
        contents: &Contents,
        views: &[View],
        default: usize,
    ) -> Option<usize> {
        let finest = &views[views.len() - 1].0;
        let holds_words = matches!(finest, Type::Scalar(Scalar::U32 | Scalar::I32));
        let whole = self.code.module.types[self.code.module.global_variables[subject.global].ty]
            .name
            .as_ref();
        for element in &stated.elements {
            let found = match element {
                Element::Packed
                | Element::Known(Type::Scalar(Scalar::F16 | Scalar::U16 | Scalar::I16))
                    if holds_words =>
                {
                    return None;
                }
                Element::Known(ty) => {
                    views.iter().position(|view| view.0 == *ty || is_transpose(&view.0, ty))
                }
                Element::Named(name) => {
                    let is_stand_in =
                        whole == Some(name) || (!self.is_struct(name) && self.is_alias(name));
                    views
                        .iter()
                        .position(
                            |(ty, _)| matches!(ty, Type::Struct(whole) if whole.name == *name),
                        )
                        .or(is_stand_in.then_some(default))
                }
                _ => None,
            };
            if found.is_some() {
                return found;
            }
        }
        let (ty, stride) = &views[default];
        let mut finding = Diagnostic::error(format!(
            "the header says that `{}` holds `{}`, but the code declares `{contents}`",
            subject.name,
            stated.span.text()
        ))
        .label(stated.span.clone(), "")
        .label(subject.declaration.clone(), "declared here")
        .help(format!("write `{ty}`"));
        if ty.size() != *stride {
            finding = finding.help(format!("each `{ty}` takes {stride} bytes with its padding, so the shape must count whole ones"));
        }
        self.report(finding);
        None
    }

    /// The one shape that the header gives a buffer, and whether it speaks of packed data.
    fn candidate(
        &mut self,
        subject: &Subject<'_>,
        element: &Type,
        symbols: &mut Symbols<'_>,
    ) -> (Option<Candidate>, bool) {
        let pick = |description: &Description, symbols: &Symbols<'_>| {
            let firm = description.shapes.iter().find(|shape| shape.certainty == Certainty::Firm);
            let mut accepted = description.shapes.iter().filter(|shape| symbols.accepts(shape));
            let first = accepted.next();
            firm.or(first
                .filter(|first| accepted.all(|other| other.shape.count() == first.shape.count())))
                .cloned()
        };
        if let Some(description) = subject.line.map(|line| &line.description) {
            if let Some(error) = &description.error {
                self.report(error.clone());
                return (None, false);
            }
            if !description.shapes.is_empty() || description.is_packed || description.is_optional {
                return (pick(description, symbols), description.is_packed);
            }
        }
        // Elsewhere than on its own line, a shape may add no symbol of its own.
        if let Some((mut description, _)) = subject.declaration.as_ref().map(header::trailing) {
            description.shapes.retain_mut(|shape| symbols.adopt(shape));
            if let Some(found) = pick(&description, symbols) {
                return (Some(found), description.is_packed);
            }
        }
        let is_float = matches!(element, Type::Scalar(scalar) if scalar.integer_range().is_none());
        let lines =
            self.header.prose_shapes.iter().filter(|line| is_float && symbols.is_whole_story(line));
        let shapes = lines
            .flatten()
            .filter(|(name, _)| name.eq_ignore_ascii_case(&subject.name))
            .map(|(_, shape)| shape.clone());
        (pick(&Description { shapes: shapes.collect(), ..Description::default() }, symbols), false)
    }

    /// Whether `name` is that of `ty`, of a struct that it only wraps, or of an alias.
    pub(super) fn names_type(&self, name: &str, ty: &Type) -> bool {
        let mut layers = std::iter::successors(Some(ty), |ty| layout::sole_member(ty));
        layers.any(|ty| matches!(ty, Type::Struct(whole) if whole.name.eq_ignore_ascii_case(name)))
            || self.is_alias(name)
    }

    pub(super) fn is_struct(&self, name: &str) -> bool {
        let mut types = self.code.module.types.iter();
        types.any(|(_, ty)| {
            ty.name.as_deref() == Some(name) && matches!(ty.inner, TypeInner::Struct { .. })
        })
    }

    /// Whether `name` stands for a type that the IR no longer calls so: an alias or a macro.
    fn is_alias(&self, name: &str) -> bool {
        let is_macro = name.chars().all(|c| c.is_uppercase() || c == '_');
        let mut types = self.code.module.types.iter();
        is_macro
            || types.any(|(_, ty)| {
                ty.name.as_deref() == Some(name) && !matches!(ty.inner, TypeInner::Struct { .. })
            })
            || ["alias ", "define "]
                .iter()
                .any(|keyword| self.code.unit.file.text().contains(&format!("{keyword}{name} ")))
    }
}

/// Slang's `float3x4` and WGSL's `mat3x4` name rows and columns in opposite orders.
fn is_transpose(a: &Type, b: &Type) -> bool {
    matches!((a, b), (&Type::Matrix { scalar, columns, rows }, b) if *b == Type::Matrix { scalar, columns: rows, rows: columns })
}
