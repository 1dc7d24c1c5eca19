//! Textures, subgroups and cooperative matrices.

use naga::{
    CooperativeData, Expression, GatherMode, Handle, ImageDimension, ImageQuery, SampleLevel,
    Scalar, Span, Statement, TypeInner,
};

use super::place::updates;
use super::{Compiler, Frame, Result, unsupported};
use crate::code::{
    Collective, Int, Level, Op, Product, Query, Reg, Sample, Texel, TexelAction, Tile, Updates,
};

type Operand = Handle<Expression>;

impl<'a> Compiler<'a> {
    pub(super) fn resource_expression(
        &mut self,
        frame: &mut Frame<'a>,
        of: Operand,
    ) -> Result<Reg> {
        let (expressions, span) = (frame.expressions, frame.expressions.get_span(of));
        let len = self.len(self.ty(frame, of))?;
        // A texel has four channels, also where only its depth is used.
        let to = self.allocate(len.max(4))?;
        let op = match expressions[of] {
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                let texel = self.texel(frame, image, coordinate, array_index, span, Some(of))?;
                let (level, sample) = (self.maybe(frame, level)?, self.maybe(frame, sample)?);
                Op::Texel(Box::new(Texel { level, sample, value: to, ..texel }))
            }
            Expression::ImageQuery { image, query } => {
                let query = match query {
                    ImageQuery::Size { level } => Query::Size(self.maybe(frame, level)?),
                    ImageQuery::NumLevels => Query::Levels,
                    ImageQuery::NumLayers if self.is_cube(frame, image) => Query::Layers(6),
                    ImageQuery::NumLayers => Query::Layers(1),
                    ImageQuery::NumSamples => Query::Samples,
                };
                Op::Query { variable: self.bound(frame, image)?, query, to, len }
            }
            Expression::ImageSample {
                image,
                sampler,
                gather,
                coordinate,
                array_index,
                offset,
                level,
                depth_ref,
                clamp_to_edge,
            } => Op::Sample(Box::new(Sample {
                texture: self.bound(frame, image)?,
                sampler: self.bound(frame, sampler)?,
                to,
                coordinates: self.registers(frame, coordinate)?,
                axes: self.len(self.ty(frame, coordinate))? as usize,
                is_cube: self.is_cube(frame, image),
                layer: self.maybe(frame, array_index)?,
                offset: self.maybe(frame, offset)?.map(|it| it.reg),
                level: match level {
                    SampleLevel::Exact(level) => {
                        Level::Exact(self.registers(frame, level)?, self.scalar(frame, level)?)
                    }
                    SampleLevel::Gradient { x, y } => {
                        Level::Gradients(self.registers(frame, x)?, self.registers(frame, y)?)
                    }
                    _ => Level::Zero,
                },
                gather: gather.map(|channel| channel as usize),
                reference: self.maybe(frame, depth_ref)?.map(|it| it.reg),
                clamps_to_edge: clamp_to_edge,
            })),
            Expression::CooperativeLoad { data, .. } => {
                self.tile(frame, data, (of, to), false, span)?
            }
            Expression::CooperativeMultiplyAdd { a, b, c } => {
                let [[m, k], [inner, n], sums] = [a, b, c].map(|it| self.sides(frame, it));
                if inner != k || sums != [m, n] {
                    return unsupported("a product of matrices whose sides do not match", span);
                }
                let [a, b, c] = [a, b, c].map(|it| self.int(frame, it).map(|it| (it.reg, it.ty)));
                Op::Product(Box::new(Product {
                    to,
                    operands: [a?, b?, c?],
                    sizes: [m, n, k],
                    span,
                }))
            }
            _ => return unsupported("this expression", span),
        };
        self.push(op);
        Ok(to)
    }

    /// Gives the statement's result and where it is, if it has one.
    pub(super) fn resource_statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        span: Span,
    ) -> Result<Option<(Operand, Reg)>> {
        let (op, argument, result) = match *statement {
            Statement::ImageStore { image, coordinate, array_index, value }
            | Statement::ImageAtomic { image, coordinate, array_index, value, .. } => {
                let texel = self.texel(frame, image, coordinate, array_index, span, None)?;
                let Int { reg: value, ty } = self.int(frame, value)?;
                let (action, updates) = match *statement {
                    Statement::ImageAtomic { fun, .. } => {
                        (TexelAction::Update(fun.into(), ty), updates(fun.into(), ty, false))
                    }
                    _ => (TexelAction::Store, Updates::None),
                };
                self.note_write(texel.variable, span, updates);
                self.push(Op::Texel(Box::new(Texel { action, value, ..texel })));
                return Ok(None);
            }
            Statement::CooperativeStore { target, data } => {
                let value = self.registers(frame, target)?;
                let op = self.tile(frame, data, (target, value), true, span)?;
                self.push(op);
                return Ok(None);
            }
            Statement::SubgroupBallot { result, predicate } => {
                (Collective::Ballot, predicate, result)
            }
            Statement::SubgroupBallotFindBit { order, argument, result } => {
                (Collective::FindBit(order), Some(argument), result)
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                (Collective::Fold(op.into(), collective_op), Some(argument), result)
            }
            Statement::SubgroupGather { mode, argument, result } => {
                (self.gather_mode(frame, mode)?, Some(argument), result)
            }
            _ => return unsupported("this statement", span),
        };
        let (len, ty) = (self.len(self.ty(frame, result))?, self.scalar(frame, result)?);
        let from = self.maybe(frame, argument)?.map_or_else(|| self.literal(1), |it| it.reg);
        let to = self.allocate(len)?;
        self.push(Op::Subgroup { op, to, from, len, ty });
        Ok(Some((result, to)))
    }

    fn gather_mode(&mut self, frame: &mut Frame<'a>, mode: GatherMode) -> Result<Collective> {
        let (source, operand): (fn(u64, u64) -> u64, _) = match mode {
            GatherMode::BroadcastFirst => return Ok(Collective::First),
            GatherMode::QuadSwap(direction) => {
                let flipped = self.literal(direction as u64 + 1);
                return Ok(Collective::Gather(|lane, by| lane ^ by, flipped));
            }
            GatherMode::Broadcast(it) | GatherMode::Shuffle(it) => (|_, other| other, it),
            GatherMode::ShuffleDown(it) => (u64::wrapping_add, it),
            GatherMode::ShuffleUp(it) => (u64::wrapping_sub, it),
            GatherMode::ShuffleXor(it) => (|lane, by| lane ^ by, it),
            GatherMode::QuadBroadcast(it) => (|lane, other| lane & !3 | other & 3, it),
        };
        Ok(Collective::Gather(source, self.registers(frame, operand)?))
    }

    fn maybe(&mut self, frame: &mut Frame<'a>, of: Option<Operand>) -> Result<Option<Int>> {
        of.map(|of| self.int(frame, of)).transpose()
    }

    /// The variable that a texture or a sampler is.
    fn bound(&mut self, frame: &mut Frame<'a>, of: Operand) -> Result<usize> {
        match self.place(frame, of)?.variable() {
            Some(variable) => Ok(variable),
            None => unsupported("this texture", frame.expressions.get_span(of)),
        }
    }

    fn is_cube(&self, frame: &Frame<'a>, image: Operand) -> bool {
        matches!(self.ty(frame, image), TypeInner::Image { dim: ImageDimension::Cube, .. })
    }

    /// A load of a texel, to be filled in.
    fn texel(
        &mut self,
        frame: &mut Frame<'a>,
        image: Operand,
        coordinate: Operand,
        layer: Option<Operand>,
        span: Span,
        result: Option<Operand>,
    ) -> Result<Texel> {
        let (variable, ty) = (self.bound(frame, image)?, self.scalar(frame, coordinate)?);
        let mut coordinates: Vec<Int> =
            self.each(frame, coordinate)?.into_iter().map(|reg| Int { reg, ty }).collect();
        coordinates.extend(self.maybe(frame, layer)?);
        let (action, access) =
            (TexelAction::Load, self.access(frame, Some(variable), span, result));
        Ok(Texel { variable, coordinates, level: None, sample: None, action, value: 0, access })
    }

    /// The rows and the columns of a cooperative matrix.
    fn sides(&self, frame: &Frame<'a>, of: Operand) -> [usize; 2] {
        match *self.ty(frame, of) {
            TypeInner::CooperativeMatrix { rows, columns, .. } => [rows as usize, columns as usize],
            _ => [0; 2],
        }
    }

    fn tile(
        &mut self,
        frame: &mut Frame<'a>,
        data: CooperativeData,
        (matrix, value): (Operand, Reg),
        stores: bool,
        span: Span,
    ) -> Result<Op> {
        let (place, stride) = (self.place(frame, data.pointer)?, self.int(frame, data.stride)?);
        let is_element = place.name.is_empty() && place.vector.is_none();
        let Some(variable) = place.variable().filter(|_| is_element) else {
            return unsupported("a cooperative matrix that is not in an array", span);
        };
        let ([rows, columns], ty): (_, Scalar) =
            (self.sides(frame, matrix), self.scalar(frame, matrix)?);
        self.note_widths(&place, [ty].into_iter());
        if stores {
            self.note_write(variable, span, Updates::None);
        }
        let access = self.access(frame, Some(variable), span, (!stores).then_some(matrix));
        let row_major = data.row_major;
        let tile = Tile { place, stride, row_major, rows, columns, ty, value, stores, access };
        Ok(Op::Tile(Box::new(tile)))
    }
}
