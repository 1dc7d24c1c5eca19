//! A buffer's element type and shape.

use cera_contract::{BufferLayout, BufferSpace, Expr, Scalar, Shape, Type};
use naga::{AddressSpace, TypeInner};

use super::bindings::Subject;
use super::layout::{self, Contents};
use super::symbols::Symbols;
use super::{Checker, Element};
use crate::front::Language;
use crate::header::{BindingLine, StatedType};
use crate::{Diagnostic, Fix, Warning};

/// One way to divide a buffer into equal elements: their type and stride.
pub(super) type View = (Type, u32);

/// What the header's type makes of a buffer.
#[derive(Clone, Copy)]
pub(super) enum Chosen {
    /// The view at this place.
    View(usize),
    /// Values of at least so many bits, packed into words.
    Packed(u32),
}

pub(super) fn holds_words(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::U32 | Scalar::I32))
}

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
        let contents = Contents::of(self.code.unit, subject.global)?;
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
            None if Language::of(self.code.unit.file.path()) == Some(Language::Glsl) => unwrapped,
            _ => 0,
        };
        let stated = subject.line.and_then(|line| self.stated_type(line));
        let findings = self.findings.len();
        let chosen = stated.map_or(Some(Chosen::View(default)), |stated| {
            self.view(subject, stated, &contents, &views, default)
        });
        let mut view = &views[if let Some(Chosen::View(at)) = chosen { at } else { default }];
        let mut shape = None;
        if let Some(chosen) = chosen
            && let Some(found) = self.stated_shape(subject, &view.0, code_stride.is_some(), symbols)
            && let Some((counted, mut stated)) = self.count(subject, &found, chosen, view, &views)
        {
            let span = found.candidate.span;
            stated.expressions_mut().for_each(|part| *part = symbols.resolve(part, &span));
            (view, shape) = (counted, Some((stated, span)));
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
                                .help(format!("write `[{len}]`, or leave the shape out"))
.fix(Fix::replace(span, format!("[{len}]"))),
                        );
                    }
                }
                None => {
                    return Ok(self.layout(
                        global,
                        view,
                        head,
                        &contents,
                        Some(Shape::exact(vec![Expr::from(len)])),
                    ));
                }
            }
        }
        let is_reported = self.findings.len() > findings;
        let mut defined = self.header.definitions.iter().flat_map(|it| it.value.1.leaves());
        let is_measured =
            defined.any(|leaf| matches!(leaf, Expr::Len(name) if *name == subject.name));
        if shape.is_none()
            && !is_reported
            && !is_measured
            && !self.header.is_unreadable
            && !self.header.is_empty()
        {
            let help = match subject.line.map(|line| &line.description) {
                Some(it) if it.is_optional => {
                    "a dummy may stand for it, so give a minimum that holds for both, such as `len >= n*has_it`, in place of that remark"
                }
                Some(it) if it.is_packed && holds_words(&view.0) => {
                    "for packed data, give a shape that says what it counts, such as `[n] words`"
                }
                _ => "give it a shape in the header, such as `[rows][cols]` or `len >= n`",
            };
            let message = format!("`{}` has no shape, so its length is not checked", subject.name);
            let mut finding = Diagnostic::warning(message).named(Warning::UncheckedLength);
            if let Some(line) = subject.line {
                finding = finding.label(line.span.clone(), "");
            }
            self.report(finding.label(subject.declaration.clone(), "").help(help));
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
        let in_ir = Contents::in_ir(self.code.module, global.ty);
        let contents = in_ir.as_ref().unwrap_or(contents);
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

    /// The view that the header's type names. There is none after an error.
    fn view(
        &mut self,
        subject: &Subject<'_>,
        stated: &StatedType,
        contents: &Contents,
        views: &[View],
        default: usize,
    ) -> Option<Chosen> {
        let holds_words = holds_words(&views[views.len() - 1].0);
        let whole = self.code.module.types[self.code.module.global_variables[subject.global].ty]
            .name
            .as_ref();
        // The code's own struct may have the name of a packed format, or of another language's type.
        let is_own =
            |it: &View| matches!(&it.0, Type::Struct(own) if own.name == stated.span.text());
        if let Some(at) = views.iter().position(is_own) {
            return Some(Chosen::View(at));
        }
        for element in &stated.elements {
            let found = match element {
                &Element::Packed(bits) if holds_words => return Some(Chosen::Packed(bits)),
                Element::Known(Type::Scalar(narrow)) if holds_words && narrow.size() < 4 => {
                    return Some(Chosen::Packed(8 * narrow.size()));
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
            if let Some(at) = found {
                return Some(Chosen::View(at));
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
        .write(&stated.span, ty);
        if ty.size() != *stride {
            finding = finding.help(format!("each `{ty}` takes {stride} bytes with its padding, so the shape must count whole ones"));
        }
        self.report(finding);
        None
    }

    /// The type on a binding's line. In a table, a word that names no type of the code is prose.
    pub(super) fn stated_type<'l>(&self, line: &'l BindingLine) -> Option<&'l StatedType> {
        line.ty.as_ref().filter(|ty| match &ty.elements[0] {
            Element::Named(name) if line.is_informal && !ty.is_builtin() => self.is_struct(name),
            _ => true,
        })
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
