//! Chooses a binding's shape among all that may be one. A shape that is stated is enforced or refused.

use cera_contract::{Expr, Op, Scalar, Shape, TextureDimension, Type};

use super::Checker;
use super::bindings::Subject;
use super::buffer::{Chosen, View, holds_words};
use super::symbols::Symbols;
use crate::Diagnostic;
use crate::header::{self, Candidate, Certainty, Counted, Description};

/// A shape, and what the text around it says of packing.
pub(super) struct Found {
    pub candidate: Candidate,
    is_packed: bool,
    packed_bits: Option<u32>,
}

impl Found {
    fn new(candidate: Candidate, description: &Description) -> Self {
        Found { candidate, is_packed: description.is_packed, packed_bits: description.packed_bits }
    }
}

/// The shape among `shapes`, and another that contradicts it.
fn pick<'a>(
    shapes: &'a [Candidate],
    symbols: &Symbols<'_>,
) -> Option<(&'a Candidate, Option<&'a Candidate>)> {
    let firm = shapes.iter().find(|shape| shape.certainty == Certainty::Firm);
    let mut accepted = shapes.iter().filter(|shape| symbols.accepts(shape));
    let first = firm.or_else(|| accepted.next())?;
    // The words after a shape that is surely one are judged as a remark.
    let is_sure =
        first.certainty == Certainty::Firm || (first.leads && first.span.text().starts_with('['));
    Some((first, accepted.find(|other| !is_sure && other.shape.count() != first.shape.count())))
}

impl Checker<'_> {
    /// The one shape that the header gives a buffer of `element`s.
    pub(super) fn stated_shape(
        &mut self,
        subject: &Subject<'_>,
        element: &Type,
        is_runtime_sized: bool,
        symbols: &Symbols<'_>,
    ) -> Option<Found> {
        if let Some(line) = subject.line {
            let findings = self.findings.len();
            let on_line = self.shape_on_line(subject, element, symbols);
            // The length in `array<f32, n>` is a shape too. A fixed-size type has its own.
            let in_type = line.ty.as_ref().and_then(|ty| {
                let count =
                    ty.count.clone().filter(|it| is_runtime_sized || it.constant().is_some())?;
                Some(Candidate::firm(count, ty.span.clone()))
            });
            let found = match (on_line, in_type) {
                (Some(shape), Some(length))
                    if is_runtime_sized && shape.shape.count() != length.shape.count() =>
                {
                    self.report(two_shapes(subject, &length, &shape));
                    return None;
                }
                (on_line, in_type) => on_line.or(in_type),
            };
            let description = &line.description;
            if found.is_some()
                || self.findings.len() > findings
                || !description.shapes.is_empty()
                || description.is_packed
                || description.is_optional
            {
                return found.map(|it| Found::new(it, description));
            }
        }
        self.shape_after_declaration(subject, element, symbols).or_else(|| {
            let is_float =
                matches!(element, Type::Scalar(scalar) if scalar.integer_range().is_none());
            let lines = self
                .header
                .prose_shapes
                .iter()
                .filter(|line| is_float && symbols.is_whole_story(line));
            let named =
                lines.flatten().filter(|(name, _)| name.eq_ignore_ascii_case(&subject.name));
            let shapes: Vec<_> = named.map(|(_, shape)| shape.clone()).collect();
            let (shape, _) = pick(&shapes, symbols).filter(|(_, other)| other.is_none())?;
            Some(Found::new(shape.clone(), &Description::default()))
        })
    }

    /// The shape on a binding's line, unless something there could change it.
    fn shape_on_line(
        &mut self,
        subject: &Subject<'_>,
        element: &Type,
        symbols: &Symbols<'_>,
    ) -> Option<Candidate> {
        let description = &subject.line?.description;
        if let Some(error) = &description.error {
            self.report(error.clone());
            return None;
        }
        let Some((shape, other)) = pick(&description.shapes, symbols) else {
            _ = self.settle(description.unread.as_slice(), symbols)
                || self.settle(&description.statements(0), symbols);
            return None;
        };
        if let Some(other) = other {
            self.report(two_shapes(subject, shape, other));
            return None;
        }
        let shape = symbols.with_offset(shape);
        let strays = description.strays(&shape, element, &up_to_shape(subject));
        (!self.settle(&strays, symbols)).then_some(shape)
    }

    /// The shape in the comment after a declaration. That is no header, so it counts only where it
    /// can be read in just one way, and it adds no symbol of its own.
    fn shape_after_declaration(
        &self,
        subject: &Subject<'_>,
        element: &Type,
        symbols: &Symbols<'_>,
    ) -> Option<Found> {
        let (mut description, _) = header::trailing(subject.declaration.as_ref()?);
        let mut shapes = std::mem::take(&mut description.shapes);
        shapes.retain_mut(|shape| symbols.adopt(shape));
        let (shape, _) = pick(&shapes, symbols).filter(|(_, other)| other.is_none())?;
        let shape = &symbols.with_offset(shape);
        let text = shape.span.text();
        let is_spelled = match self.header.is_empty() {
            true => text.starts_with('[') && !text.contains(','),
            false => !(text.starts_with('(') && text.contains(',')),
        };
        // Of vectors, people count the vectors as often as their components.
        let names_unit =
            shape.unit != Counted::Elements || subject.line.is_some_and(|line| line.ty.is_some());
        let is_vector = matches!(element, Type::Vector { .. } | Type::Matrix { .. });
        let is_vague = (is_vector && !names_unit && !text.contains('/'))
            || (description.is_packed && !counts_words(shape));
        let strays = description.strays(shape, element, &subject.name);
        (is_spelled && !is_vague && !strays.iter().any(|doubt| symbols.confirm(doubt)))
            .then(|| Found::new(shape.clone(), &description))
    }

    /// The view whose elements a shape counts, and the shape in those.
    pub(super) fn count<'v>(
        &mut self,
        subject: &Subject<'_>,
        found: &Found,
        chosen: Chosen,
        view: &'v View,
        views: &'v [View],
    ) -> Option<(&'v View, Shape)> {
        let Candidate { shape, unit, span, certainty, .. } = &found.candidate;
        let (name, finest) = (&subject.name, &views[views.len() - 1]);
        let is_packed =
            matches!(chosen, Chosen::Packed(_)) || (found.is_packed && holds_words(&finest.0));
        let is_countable = match (unit, &finest.0) {
            (Counted::Elements, _) if !is_packed => return Some((view, shape.clone())),
            (Counted::Elements, _) if counts_words(&found.candidate) => {
                return Some((view, shape.clone()));
            }
            (Counted::Floats, Type::Scalar(Scalar::F16 | Scalar::F64)) => true,
            (Counted::Floats, Type::Scalar(scalar)) => scalar.size() == 4 && !is_packed,
            (Counted::Words, Type::Scalar(scalar)) => scalar.size() == 4,
            _ => false,
        };
        if is_countable {
            return Some((finest, shape.clone()));
        }
        // Values of a named format need so many words at the least, whatever their scales and padding.
        let bits = match chosen {
            Chosen::Packed(bits) => Some(bits),
            Chosen::View(_) => {
                found.packed_bits.filter(|_| is_packed && *certainty != Certainty::Firm)
            }
        };
        if let Some(bits) = bits {
            let (count, per_word) = match 32 % bits {
                0 => (shape.count(), 32 / bits),
                _ => (Expr::binary(Op::Mul, shape.count(), bits.into()), 32),
            };
            let words = Expr::binary(Op::CeilDiv, count, per_word.into());
            return Some((finest, Shape::minimum(words)));
        }
        let finding = match is_packed {
            true => Diagnostic::error(format!(
                "`{name}` is packed, and its shape may count words or the values in them"
            ))
            .help(format!(
                "write `{shape} words`, or a shape that divides, such as `[{} / 8]`",
                shape.count()
            )),
            false => Diagnostic::error(format!(
                "the shape of `{name}` counts scalars, but its `{}` cannot be divided into such",
                view.0
            ))
            .help(format!("write a shape that counts whole `{}`s, with no unit", view.0)),
        };
        self.report(
            finding.label(span.clone(), "").label(subject.declaration.clone(), "declared here"),
        );
        None
    }

    /// The extents that the header gives a texture.
    pub(super) fn texture_shape(
        &mut self,
        subject: &Subject<'_>,
        dimension: TextureDimension,
        symbols: &mut Symbols<'_>,
    ) -> Option<Shape> {
        let texel = Type::Vector { scalar: Scalar::F32, len: 4 };
        let Candidate { shape, span, unit, .. } = self.shape_on_line(subject, &texel, symbols)?;
        // `w × h` and `[w, h]` have no settled order, so only their product is known.
        let is_ordered =
            span.text().starts_with('[') && !span.text().contains(',') && shape.axes.len() > 1;
        let names = dimension.axes();
        if unit != Counted::Elements
            || shape.strided.is_some()
            || shape.axes.len() > names.len()
            || (is_ordered && shape.axes.len() != names.len())
        {
            self.report(
                Diagnostic::error(format!(
                    "the texture `{}` cannot have the shape `{shape}`",
                    subject.name
                ))
                .label(span, "")
                .label(subject.declaration.clone(), "declared here")
                .help(format!("write `[{}]`, in texels, or leave the shape out", names.join("]["))),
            );
            return None;
        }
        let axes = if is_ordered { shape.axes } else { vec![shape.count()] };
        let axes = axes.iter().map(|axis| symbols.resolve(axis, &span)).collect();
        Some(Shape { at_least: shape.at_least, ..Shape::exact(axes) })
    }

    /// Reports a shape on the line of a sampler.
    pub(super) fn check_shapeless(&mut self, subject: &Subject<'_>) {
        let mut shapes = subject.line.iter().flat_map(|line| &line.description.shapes);
        if let Some(shape) = shapes.find(|shape| shape.certainty == Certainty::Firm) {
            let finding =
                Diagnostic::error(format!("`{}` is a sampler, which has no shape", subject.name));
            self.report(finding.label(shape.span.clone(), "").help("leave the shape out"));
        }
    }
}

/// Whether a shape shows that it counts words: by its unit, a division, or a name such as `row_words`.
fn counts_words(candidate: &Candidate) -> bool {
    let text = candidate.shape.elements().to_string().to_ascii_lowercase();
    candidate.unit == Counted::Words
        || ["/", "word", "u32", "uint"].iter().any(|sign| text.contains(sign))
}

fn two_shapes(subject: &Subject<'_>, first: &Candidate, other: &Candidate) -> Diagnostic {
    Diagnostic::error(format!("this line gives `{}` two shapes", subject.name))
        .label(other.span.clone(), "")
        .label(first.span.clone(), "the first")
        .help(format!("write one, such as `{} {}`", up_to_shape(subject), first.shape))
}

/// A binding's line as it should be written, without its shape.
fn up_to_shape(subject: &Subject<'_>) -> String {
    let Some(line) = subject.line else { return subject.name.clone() };
    let ty = line.ty.as_ref().map(|ty| ty.span.text().to_owned());
    let access = line.description.access.as_ref().map(|(access, _)| access.to_string());
    let parts: Vec<_> = ty.into_iter().chain(access).collect();
    let slot = super::draft::slot_text(line.group, line.index);
    format!("{slot}: {} {}", subject.name, parts.join(", ")).trim_end().to_owned()
}
