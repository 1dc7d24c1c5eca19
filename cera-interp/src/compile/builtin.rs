//! The built-in functions that mix components, spelt out in scalar operations.

use naga::BinaryOperator::{self, Add, Divide, Less, Multiply, Subtract};
use naga::{Expression, Handle, MathFunction, Scalar, ScalarKind, Span, UnaryOperator};

use super::{Compiler, Frame, Result, unsupported};
use crate::code::Reg;
use crate::{maps, scalar};

impl<'a> Compiler<'a> {
    pub(super) fn builtin(
        &mut self,
        frame: &mut Frame<'a>,
        function: MathFunction,
        arguments: &[Handle<Expression>],
        result: Handle<Expression>,
    ) -> Result<Reg> {
        use MathFunction as F;
        let ty = self.scalar(frame, arguments[0])?;
        if let Some(map) = maps::math(function, ty) {
            return self.componentwise(frame, map, arguments, result);
        }
        let all = arguments.iter().map(|&argument| self.each(frame, argument));
        let all = all.collect::<Result<Vec<_>>>()?;
        let [a, b, c] = [0, 1, 2].map(|index| all.get(index).map_or(&[][..], Vec::as_slice));
        let columns = self.ty(frame, arguments[0]).components().unwrap_or(1) as usize;
        let parts = match function {
            F::Modf => {
                let whole = self.all(a, |this, a| this.math(F::Trunc, ty, &[a]))?;
                [self.zip(Subtract, ty, a, &whole)?, whole].concat()
            }
            F::Frexp => [
                self.all(a, |this, a| this.map(maps::FREXP_FRACTION, ty, ty, &[a]))?,
                self.all(a, |this, a| this.map(maps::FREXP_POWER, ty, Scalar::I32, &[a]))?,
            ]
            .concat(),
            F::Dot => vec![self.dot(ty, a, b)?],
            F::Dot4I8Packed | F::Dot4U8Packed => {
                let ty = if function == F::Dot4I8Packed { Scalar::I32 } else { Scalar::U32 };
                let (a, b) = (self.unpack(a[0], ty, 8)?, self.unpack(b[0], ty, 8)?);
                vec![self.dot(ty, &a, &b)?]
            }
            F::Outer => self.product(ty, a, b, 1)?,
            F::Cross => {
                let [first, second] = [[1, 2, 0], [2, 0, 1]];
                let plus = self.zip(Multiply, ty, &first.map(|i| a[i]), &second.map(|i| b[i]))?;
                let minus = self.zip(Multiply, ty, &second.map(|i| a[i]), &first.map(|i| b[i]))?;
                self.zip(Subtract, ty, &plus, &minus)?
            }
            F::Length => vec![self.norm(ty, a)?],
            F::Distance => {
                let between = self.zip(Subtract, ty, a, b)?;
                vec![self.norm(ty, &between)?]
            }
            F::Normalize => {
                let length = self.norm(ty, a)?;
                self.zip(Divide, ty, a, &[length])?
            }
            F::FaceForward => {
                let (cosine, zero) = (self.dot(ty, b, c)?, self.literal(0));
                let faces = self.binary(Less, ty, cosine, zero)?;
                self.all(a, |this, a| {
                    let away = this.negate(ty, a)?;
                    this.map(maps::SELECT, ty, ty, &[a, away, faces])
                })?
            }
            F::Reflect => {
                let cosine = self.dot(ty, b, a)?;
                let twice = self.binary(Add, ty, cosine, cosine)?;
                let back = self.zip(Multiply, ty, b, &[twice])?;
                self.zip(Subtract, ty, a, &back)?
            }
            F::Refract => self.refract(ty, a, b, c[0])?,
            F::Transpose => {
                let rows = a.len() / columns;
                (0..a.len()).map(|index| a[index % columns * rows + index / columns]).collect()
            }
            F::Determinant => vec![self.determinant(ty, a)?],
            F::Inverse => {
                let cofactors =
                    (0..a.len()).map(|i| self.cofactor(ty, a, i % columns, i / columns));
                let cofactors = cofactors.collect::<Result<Vec<_>>>()?;
                let determinant = self.determinant(ty, a)?;
                self.zip(Divide, ty, &cofactors, &[determinant])?
            }
            F::Pack4x8snorm | F::Pack2x16snorm => vec![self.pack_fractions(a, Scalar::I32)?],
            F::Pack4x8unorm | F::Pack2x16unorm => vec![self.pack_fractions(a, Scalar::U32)?],
            F::Pack2x16float => {
                let halves =
                    self.all(a, |this, a| this.map(maps::CONVERT, ty, Scalar::F16, &[a]))?;
                self.recut(&halves, 2, 4)?
            }
            F::Pack4xI8 | F::Pack4xU8 => self.recut(a, 1, 4)?,
            F::Pack4xI8Clamp | F::Pack4xU8Clamp => {
                let ends = if ty.kind == ScalarKind::Sint { [-128i32, 127] } else { [0, 255] };
                let [low, high] = ends.map(|end| self.literal(end.cast_unsigned().into()));
                let bytes = self.all(a, |this, a| this.math(F::Clamp, ty, &[a, low, high]))?;
                self.recut(&bytes, 1, 4)?
            }
            F::Unpack4x8snorm => self.unpack_fractions(a[0], Scalar::I32, 8)?,
            F::Unpack4x8unorm => self.unpack_fractions(a[0], Scalar::U32, 8)?,
            F::Unpack2x16snorm => self.unpack_fractions(a[0], Scalar::I32, 16)?,
            F::Unpack2x16unorm => self.unpack_fractions(a[0], Scalar::U32, 16)?,
            F::Unpack2x16float => {
                let halves = self.recut(a, 4, 2)?;
                self.all(&halves, |this, a| {
                    this.map(maps::CONVERT, Scalar::F16, Scalar::F32, &[a])
                })?
            }
            F::Unpack4xI8 => self.unpack(a[0], Scalar::I32, 8)?,
            F::Unpack4xU8 => self.unpack(a[0], Scalar::U32, 8)?,
            _ => return unsupported("this function", frame.expressions.get_span(result)),
        };
        self.gather(&parts)
    }

    pub(super) fn binary(&mut self, op: BinaryOperator, ty: Scalar, a: Reg, b: Reg) -> Result<Reg> {
        self.map(maps::binary(op, ty), ty, ty, &[a, b])
    }

    pub(super) fn math(&mut self, function: MathFunction, ty: Scalar, of: &[Reg]) -> Result<Reg> {
        match maps::math(function, ty) {
            Some(map) => self.map(map, ty, ty, of),
            None => unsupported("this function", Span::UNDEFINED),
        }
    }

    fn negate(&mut self, ty: Scalar, a: Reg) -> Result<Reg> {
        self.map(maps::unary(UnaryOperator::Negate, ty), ty, ty, &[a])
    }

    fn number(&mut self, ty: Scalar, x: f64) -> Reg {
        self.literal(scalar::round(ty, x))
    }

    fn all(
        &mut self,
        parts: &[Reg],
        each: impl Fn(&mut Self, Reg) -> Result<Reg>,
    ) -> Result<Vec<Reg>> {
        parts.iter().map(|&part| each(self, part)).collect()
    }

    /// `a op b` for each component. `b` may be a scalar.
    fn zip(&mut self, op: BinaryOperator, ty: Scalar, a: &[Reg], b: &[Reg]) -> Result<Vec<Reg>> {
        a.iter().zip(b.iter().cycle()).map(|(&a, &b)| self.binary(op, ty, a, b)).collect()
    }

    pub(super) fn fold(&mut self, op: BinaryOperator, ty: Scalar, parts: &[Reg]) -> Result<Reg> {
        parts[1..].iter().try_fold(parts[0], |all, &part| self.binary(op, ty, all, part))
    }

    fn dot(&mut self, ty: Scalar, a: &[Reg], b: &[Reg]) -> Result<Reg> {
        let products = self.zip(Multiply, ty, a, b)?;
        self.fold(Add, ty, &products)
    }

    fn norm(&mut self, ty: Scalar, a: &[Reg]) -> Result<Reg> {
        if a.len() == 1 {
            return self.math(MathFunction::Abs, ty, a);
        }
        let square = self.dot(ty, a, a)?;
        self.math(MathFunction::Sqrt, ty, &[square])
    }

    /// The product of two matrices, column by column, where `a` has `inner` columns.
    pub(super) fn product(
        &mut self,
        ty: Scalar,
        a: &[Reg],
        b: &[Reg],
        inner: usize,
    ) -> Result<Vec<Reg>> {
        let rows = a.len() / inner;
        let cells = b.chunks(inner).flat_map(|column| (0..rows).map(move |row| (row, column)));
        cells
            .map(|(row, column)| {
                let row: Vec<Reg> = a[row..].iter().step_by(rows).copied().collect();
                self.dot(ty, &row, column)
            })
            .collect()
    }

    /// Expands along the first column.
    fn determinant(&mut self, ty: Scalar, matrix: &[Reg]) -> Result<Reg> {
        if let [only] = matrix {
            return Ok(*only);
        }
        let side = matrix.len().isqrt();
        let cofactors = (0..side).map(|row| self.cofactor(ty, matrix, 0, row));
        let cofactors = cofactors.collect::<Result<Vec<_>>>()?;
        self.dot(ty, &matrix[..side], &cofactors)
    }

    fn cofactor(&mut self, ty: Scalar, matrix: &[Reg], column: usize, row: usize) -> Result<Reg> {
        let side = matrix.len().isqrt();
        let kept = (0..matrix.len()).filter(|index| index / side != column && index % side != row);
        let minor = self.determinant(ty, &kept.map(|index| matrix[index]).collect::<Vec<_>>())?;
        if (column + row).is_multiple_of(2) { Ok(minor) } else { self.negate(ty, minor) }
    }

    fn refract(&mut self, ty: Scalar, ray: &[Reg], normal: &[Reg], ratio: Reg) -> Result<Vec<Reg>> {
        let (zero, one, cosine) =
            (self.literal(0), self.number(ty, 1.0), self.dot(ty, normal, ray)?);
        let cosine_squared = self.binary(Multiply, ty, cosine, cosine)?;
        let sine_squared = self.binary(Subtract, ty, one, cosine_squared)?;
        let bent = self.fold(Multiply, ty, &[ratio, ratio, sine_squared])?;
        let k = self.binary(Subtract, ty, one, bent)?;
        let is_reflected = self.binary(Less, ty, k, zero)?;
        let terms =
            [self.binary(Multiply, ty, ratio, cosine)?, self.math(MathFunction::Sqrt, ty, &[k])?];
        let along_normal = self.fold(Add, ty, &terms)?;
        let ahead = self.zip(Multiply, ty, ray, &[ratio])?;
        let back = self.zip(Multiply, ty, normal, &[along_normal])?;
        let refracted = self.zip(Subtract, ty, &ahead, &back)?;
        self.all(&refracted, |this, it| this.map(maps::SELECT, ty, ty, &[zero, it, is_reflected]))
    }

    /// The low `from` bytes of each of `parts`, one after the other, in pieces of `to` bytes.
    pub(super) fn recut(&mut self, parts: &[Reg], from: u8, to: u8) -> Result<Vec<Reg>> {
        let bits = 8 * u64::from(from.min(to));
        let mut pieces = Vec::new();
        if from > to {
            for &part in parts {
                pieces.extend(self.unpack(
                    part,
                    Scalar { kind: ScalarKind::Uint, width: from },
                    bits,
                )?);
            }
            return Ok(pieces);
        }
        for group in parts.chunks((to / from).into()) {
            let mut piece = group[0];
            for (index, &part) in (1..).zip(&group[1..]) {
                let operands = [piece, part, self.literal(index * bits), self.literal(bits)];
                piece = self.math(MathFunction::InsertBits, Scalar::U64, &operands)?;
            }
            pieces.push(piece);
        }
        Ok(pieces)
    }

    /// The fields of `bits` bits in `word`, from the lowest, as integers of type `ty`.
    fn unpack(&mut self, word: Reg, ty: Scalar, bits: u64) -> Result<Vec<Reg>> {
        (0..8 * u64::from(ty.width) / bits)
            .map(|index| {
                let operands = [word, self.literal(index * bits), self.literal(bits)];
                self.math(MathFunction::ExtractBits, ty, &operands)
            })
            .collect()
    }

    /// The least fraction, and the integer that stands for 1, in a field of `bits` bits.
    fn fraction_scale(&mut self, field: Scalar, bits: u64) -> [Reg; 2] {
        let (least, digits) = if field == Scalar::I32 { (-1.0, bits - 1) } else { (0.0, bits) };
        [least, f64::from((1 << digits) - 1)].map(|x| self.number(Scalar::F32, x))
    }

    fn pack_fractions(&mut self, parts: &[Reg], field: Scalar) -> Result<Reg> {
        let (ty, bytes) = (Scalar::F32, 4 / parts.len() as u8);
        let [least, scale] = self.fraction_scale(field, 8 * u64::from(bytes));
        let one = self.number(ty, 1.0);
        let fields = self.all(parts, |this, part| {
            let clamped = this.math(MathFunction::Clamp, ty, &[part, least, one])?;
            let scaled = this.binary(Multiply, ty, clamped, scale)?;
            let whole = this.math(MathFunction::Round, ty, &[scaled])?;
            this.map(maps::CONVERT, ty, field, &[whole])
        })?;
        Ok(self.recut(&fields, bytes, 4)?[0])
    }

    fn unpack_fractions(&mut self, word: Reg, field: Scalar, bits: u64) -> Result<Vec<Reg>> {
        let (ty, fields) = (Scalar::F32, self.unpack(word, field, bits)?);
        let [least, scale] = self.fraction_scale(field, bits);
        self.all(&fields, |this, part| {
            let whole = this.map(maps::CONVERT, field, ty, &[part])?;
            let fraction = this.binary(Divide, ty, whole, scale)?;
            this.math(MathFunction::Max, ty, &[fraction, least])
        })
    }
}
