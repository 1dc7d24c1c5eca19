//! Pairs each number of a file's item with its place in the shader's element.

use anyhow::{Context, Result, bail, ensure};
use cera_contract::Scalar;

use super::form::{Cell, Form};
use super::header::{Dtype, tuple};
use super::number::{Number, Value};

/// A count of bytes, in the file and in the buffer.
#[derive(Clone, Copy)]
pub struct Bytes {
    pub file: usize,
    pub buffer: usize,
}

pub enum Plan {
    Number(Number, Scalar),
    Axis { extent: usize, stride: Bytes, inner: Box<Plan> },
    Fields(Vec<(String, Bytes, Plan)>),
}

/// A value that its scalar cannot hold.
pub struct Misfit {
    /// The way to it: `[2].id`.
    pub path: String,
    pub value: Value,
    pub scalar: Scalar,
}

impl Plan {
    /// For an array of `dtype` in C order that has the shape of `form`.
    pub fn new(form: &Form, dtype: &Dtype) -> Result<Self> {
        let mut plan = match (&form.cell, dtype) {
            (Cell::Number(scalar), Dtype::Number(number)) => Plan::Number(*number, *scalar),
            (Cell::Record(wanted), Dtype::Record(given, _)) => {
                for (position, field) in given.iter().enumerate() {
                    let name = &field.name;
                    ensure!(
                        wanted.iter().any(|it| it.0 == *name),
                        "the struct has no field `{name}`"
                    );
                    ensure!(
                        given[..position].iter().all(|it| it.name != *name),
                        "it has `{name}` twice"
                    );
                }
                let mut fields = Vec::new();
                for (name, offset, form) in wanted {
                    let Some(field) = given.iter().find(|field| field.name == *name) else {
                        ensure!(is_padding(name), "it has no field `{name}`");
                        continue;
                    };
                    let (has, needs) = (tuple(&field.shape), tuple(&form.shape()));
                    ensure!(has == needs, "its field `{name}` has the shape {has}, not {needs}");
                    let plan = Plan::new(form, &field.dtype);
                    let at = Bytes { file: field.offset, buffer: *offset };
                    fields.push((name.clone(), at, plan.with_context(|| format!("in `{name}`"))?));
                }
                Plan::Fields(fields)
            }
            (Cell::Number(scalar), _) => bail!("it holds records where the buffer holds {scalar}"),
            (Cell::Record(_), _) => bail!("it holds {dtype} where the buffer holds a struct"),
        };
        let mut file = dtype.size();
        for &(extent, buffer) in form.axes.iter().rev() {
            let (extent, stride) = (extent as usize, Bytes { file, buffer });
            plan = Plan::Axis { extent, stride, inner: Box::new(plan) };
            file = file.saturating_mul(extent);
        }
        Ok(plan)
    }

    /// Its size, if the file's bytes are the buffer's, with no gap.
    pub fn verbatim(&self) -> Option<usize> {
        match self {
            Plan::Number(number, scalar) => (*number == (*scalar).into()).then_some(number.size),
            Plan::Axis { extent, stride, inner } => {
                let size =
                    inner.verbatim().filter(|&size| [stride.file, stride.buffer] == [size; 2])?;
                Some(extent * size)
            }
            Plan::Fields(fields) => fields.iter().try_fold(0, |end, (_, at, plan)| {
                ([at.file, at.buffer] == [end; 2]).then_some(end + plan.verbatim()?)
            }),
        }
    }

    pub fn decode(&self, file: &[u8], buffer: &mut [u8]) -> Result<(), Misfit> {
        let within = |step: String, misfit: Misfit| Misfit { path: step + &misfit.path, ..misfit };
        match self {
            &Plan::Number(number, scalar) => number
                .convert(file, scalar, buffer)
                .map_err(|value| Misfit { path: String::new(), value, scalar }),
            Plan::Axis { extent, stride, inner } => (0..*extent).try_for_each(|at| {
                let done =
                    inner.decode(&file[at * stride.file..], &mut buffer[at * stride.buffer..]);
                done.map_err(|misfit| within(format!("[{at}]"), misfit))
            }),
            Plan::Fields(fields) => fields.iter().try_for_each(|(name, at, plan)| {
                let done = plan.decode(&file[at.file..], &mut buffer[at.buffer..]);
                done.map_err(|misfit| within(format!(".{name}"), misfit))
            }),
        }
    }

    /// The other way, for a file that has the buffer's own scalars.
    pub fn encode(&self, buffer: &[u8], file: &mut [u8]) {
        match self {
            &Plan::Number(Number { size, .. }, _) => file[..size].copy_from_slice(&buffer[..size]),
            Plan::Axis { extent, stride, inner } => (0..*extent).for_each(|at| {
                inner.encode(&buffer[at * stride.buffer..], &mut file[at * stride.file..]);
            }),
            Plan::Fields(fields) => fields.iter().for_each(|(_, at, plan)| {
                plan.encode(&buffer[at.buffer..], &mut file[at.file..]);
            }),
        }
    }
}

/// `_pad`, `pad0`, `padding`, `reserved` and the like, which a file need not have.
fn is_padding(name: &str) -> bool {
    let stem = name.trim_matches(|c: char| c == '_' || c.is_ascii_digit());
    matches!(stem, "" | "unused" | "reserved")
        || matches!(stem, "pad" | "padding") && name != "pad" && name != "padding"
}
