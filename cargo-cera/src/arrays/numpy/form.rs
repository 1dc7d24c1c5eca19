//! A shader's type as NumPy sees it: some axes, and a number or a record in each cell.

use std::collections::BTreeMap;

use anyhow::Result;
use cera_contract::{BufferLayout, Scalar, Struct, Type};

use super::header::Dtype;

/// What the code says of a buffer beyond its layout.
#[derive(Default)]
pub struct Declared {
    /// The name of the runtime array that ends a struct.
    pub tail: String,
    /// For the matrices whose type in the layout does not tell, whether the one at this offset is
    /// stored column by column.
    pub by_columns: BTreeMap<u32, bool>,
}

#[derive(Clone)]
pub struct Form {
    /// Each extent, and the bytes in the buffer from one index to the next.
    pub axes: Vec<(u64, usize)>,
    pub cell: Cell,
}

#[derive(Clone)]
pub enum Cell {
    Number(Scalar),
    /// Each field's name and offset in the buffer.
    Record(Vec<(String, usize, Form)>),
}

impl Form {
    /// The element of a buffer.
    pub fn element(layout: &BufferLayout, declared: &Declared) -> Self {
        Form::of(&layout.element, layout.head_size(), declared)
    }

    /// A struct that starts at the offset `at` of its buffer.
    pub fn record(whole: &Struct, at: u32, declared: &Declared) -> Self {
        let fields = whole.fields.iter().map(|field| {
            let form = Form::of(&field.ty, at + field.offset, declared);
            (field.name.clone(), field.offset as usize, form)
        });
        Form { axes: Vec::new(), cell: Cell::Record(fields.collect()) }
    }

    /// `count` scalars, one after another.
    pub fn run(scalar: Scalar, count: u32) -> Self {
        Form { axes: vec![(count.into(), scalar.size() as usize)], cell: Cell::Number(scalar) }
    }

    fn of(ty: &Type, at: u32, declared: &Declared) -> Self {
        let (mut form, len, stride, holds_columns) = match *ty {
            Type::Scalar(scalar) => return Form { axes: Vec::new(), cell: Cell::Number(scalar) },
            Type::Vector { scalar, len } => return Form::run(scalar, len),
            Type::Struct(ref whole) => return Form::record(whole, at, declared),
            Type::Matrix { scalar, columns, rows } => {
                let by_columns = declared.by_columns.get(&at) != Some(&false);
                (Form::run(scalar, rows), columns, ty.size() / columns, by_columns)
            }
            Type::Array { ref element, len, stride } => {
                let is_matrix = matches!(**element, Type::Vector { .. })
                    && declared.by_columns.get(&at) == Some(&true);
                (Form::of(element, at, declared), len, stride, is_matrix)
            }
        };
        // NumPy's matrices are rows by columns.
        form.axes.insert(usize::from(holds_columns), (len.into(), stride as usize));
        form
    }

    pub fn shape(&self) -> Vec<u64> {
        self.axes.iter().map(|axis| axis.0).collect()
    }

    /// The dtype of a cell with no padding, in which `number` stands for each scalar.
    pub fn dtype(&self, number: &dyn Fn(Scalar) -> Dtype) -> Result<Dtype> {
        match &self.cell {
            Cell::Number(scalar) => Ok(number(*scalar)),
            Cell::Record(fields) => {
                let fields = fields
                    .iter()
                    .map(|(name, _, form)| Ok((name.clone(), form.shape(), form.dtype(number)?)));
                Dtype::packed(fields.collect::<Result<Vec<_>>>()?)
            }
        }
    }

    /// The one scalar that it is made of, if its values lie in the order that NumPy gives them.
    pub fn sole_scalar(&self) -> Option<Scalar> {
        let scalar = match &self.cell {
            Cell::Number(scalar) => *scalar,
            Cell::Record(fields) => {
                let first = fields.first()?.2.sole_scalar()?;
                fields.iter().all(|field| field.2.sole_scalar() == Some(first)).then_some(first)?
            }
        };
        self.axes.is_sorted_by(|outer, inner| outer.1 >= inner.1).then_some(scalar)
    }
}
