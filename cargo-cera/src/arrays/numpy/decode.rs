//! From an array to the bytes that the shader reads.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cera_contract::{BufferLayout, Scalar};

use super::form::{Cell, Declared, Form};
use super::header::{Dtype, Header, tuple};
use super::plan::{Bytes, Misfit, Plan};
use super::{Elements, own_dtype};

/// An array that has been found to suit a buffer. None of its data has been read.
pub struct Decoder {
    header: Header,
    /// For a struct that ends in an array: the fields before it, and where that array starts.
    head: Option<(Plan, Bytes)>,
    elements: Elements,
}

impl Decoder {
    /// `stated` is the shape that the kernel's header gives the buffer.
    pub fn new(
        header: Header,
        layout: &BufferLayout,
        declared: &Declared,
        stated: Option<&[u64]>,
    ) -> Result<Self> {
        let (dtype, shape) = (&header.dtype, &header.shape[..]);
        let element = Form::element(layout, declared);
        let Some(head) = &layout.head else {
            let elements = elements(dtype, shape, &element, layout.stride, stated)?;
            return Ok(Decoder { header, head: None, elements });
        };

        let (head, tail) = (Form::record(head, 0, declared), &declared.tail);
        let Dtype::Record(fields, size) = dtype else {
            // A flat array is the whole buffer, word for word.
            let scalar = head.sole_scalar().filter(|&it| element.sole_scalar() == Some(it));
            let scalar = scalar.unwrap_or(Scalar::U8);
            ensure!(
                matches!(dtype, Dtype::Number(number) if number.is(scalar)) && shape.len() == 1,
                "it holds {dtype}, but the buffer is one record of {} and the array `{tail}`",
                own_dtype(&head)?
            );
            let word = Form { axes: Vec::new(), cell: Cell::Number(scalar) };
            let elements = elements(dtype, shape, &word, scalar.size(), None)?;
            return Ok(Decoder { header, head: None, elements });
        };
        let is_one = shape.iter().all(|&extent| extent == 1);
        ensure!(is_one, "it has the shape {}, but the buffer is one record", tuple(shape));
        let mut fields = fields.clone();
        let array = fields.iter().position(|field| field.name == *tail);
        let array = fields.remove(array.with_context(|| format!("it has no field `{tail}`"))?);
        let start = Bytes { file: array.offset, buffer: layout.head_size() as usize };
        let head = Some((Plan::new(&head, &Dtype::Record(fields, *size))?, start));
        let elements = elements(&array.dtype, &array.shape, &element, layout.stride, stated);
        Ok(Decoder { head, elements: elements.with_context(|| format!("in `{tail}`"))?, header })
    }

    /// The bytes that it gives.
    pub fn size(&self) -> u64 {
        let head = self.head.as_ref().map_or(0, |(_, start)| start.buffer as u64);
        self.elements.count.saturating_mul(self.elements.stride.buffer as u64).saturating_add(head)
    }

    /// Converts `data`, which is what follows the header.
    pub fn decode(&self, data: &mut dyn Read, buffer: &mut dyn Write) -> Result<()> {
        let Header { dtype, shape, is_fortran } = &self.header;
        let is_transposed = *is_fortran && shape.iter().filter(|&&extent| extent > 1).count() > 1;
        if !is_transposed && self.head.is_none() {
            return self.each_element(&mut |chunk| Ok(data.read_exact(chunk)?), buffer);
        }
        let (mut whole, size) = (Vec::new(), dtype.bytes(shape)?);
        whole.try_reserve_exact(size)?;
        ensure!(data.take(size as u64).read_to_end(&mut whole)? == size, "it ends too soon");
        if let Some((plan, start)) = &self.head {
            let mut head = vec![0; start.buffer];
            plan.decode(&whole, &mut head).map_err(|misfit| refusal("the field ", misfit))?;
            buffer.write_all(&head)?;
            let mut tail = &whole[start.file..];
            return self.each_element(&mut |chunk| Ok(tail.read_exact(chunk)?), buffer);
        }
        let (item, mut order) = (dtype.size(), FortranOrder::new(shape, dtype.size()));
        let mut gather = |chunk: &mut [u8]| {
            for place in chunk.chunks_exact_mut(item.max(1)) {
                place.copy_from_slice(&whole[order.next_offset()..][..item]);
            }
            Ok(())
        };
        self.each_element(&mut gather, buffer)
    }

    /// `fill` gives the next items in C order.
    fn each_element(
        &self,
        fill: &mut dyn FnMut(&mut [u8]) -> Result<()>,
        buffer: &mut dyn Write,
    ) -> Result<()> {
        let Elements { plan, stride, .. } = &self.elements;
        let (mut from, mut to) = (Vec::new(), Vec::new());
        for (first, count) in self.elements.chunks() {
            from.resize(count * stride.file, 0);
            fill(&mut from)?;
            if self.elements.is_verbatim() {
                buffer.write_all(&from)?;
                continue;
            }
            to.resize(count * stride.buffer, 0);
            for at in 0..count {
                let done = plan.decode(&from[at * stride.file..], &mut to[at * stride.buffer..]);
                done.map_err(|it| refusal(&format!("element {}", first + at as u64), it))?;
            }
            buffer.write_all(&to)?;
        }
        Ok(())
    }
}

fn refusal(place: &str, Misfit { path, value, scalar }: Misfit) -> anyhow::Error {
    anyhow!("{place}{path} is {value}, which does not fit {scalar}")
}

/// How an array divides into elements of `form`, which are `stride` bytes apart in the buffer.
fn elements(
    dtype: &Dtype,
    shape: &[u64],
    form: &Form,
    stride: u32,
    stated: Option<&[u64]>,
) -> Result<Elements> {
    let advice = || match own_dtype(form) {
        Ok(own @ Dtype::Record(..)) => format!("the struct is `np.dtype({own})`"),
        _ => "it does not suit the buffer".to_owned(),
    };
    let (plan, inner) = match (dtype, &form.cell) {
        (Dtype::Number(number), Cell::Record(_)) if form.axes.is_empty() => {
            // With no names to go by, a row is a struct's numbers in order, or else its very bytes.
            let record = form.dtype(&|_| dtype.clone())?;
            let (numbers, row) = ((record.size() / number.size) as u64, shape.last().copied());
            let scalar = form.sole_scalar();
            let (word, is_dense) = match scalar {
                Some(scalar) => (scalar, numbers * u64::from(scalar.size()) == u64::from(stride)),
                None => (Scalar::U8, false),
            };
            let words = stride / word.size();
            if scalar.is_some() && (is_dense || row == Some(numbers)) {
                (Plan::new(form, &record)?, vec![numbers])
            } else if number.is(word) && row == Some(words.into()) {
                (Plan::new(&Form::run(word, words), dtype)?, vec![words.into()])
            } else {
                bail!("it holds {dtype} with no field names, but {}", advice())
            }
        }
        _ => (Plan::new(form, dtype).with_context(advice)?, form.shape()),
    };

    let (total, each): (u64, u64) = (shape.iter().product(), inner.iter().product());
    let count = total / each.max(1);
    let has_count =
        |axes: &&[u64]| axes.iter().try_fold(1u64, |n, &by| n.checked_mul(by)) == Some(count);
    // A wrong count is the launch's to refuse, which can say how the right one comes about.
    let needed = [stated.filter(has_count).unwrap_or(&[count]), &inner].concat();
    // Merged, the axes of a matrix or a padded vector could be meant in two ways.
    let is_dense = form.axes.is_empty()
        || form.sole_scalar().is_some_and(|it| each * u64::from(it.size()) == u64::from(stride));
    if count * each != total || !(regroups(shape, &needed) && (is_dense || shape.ends_with(&inner)))
    {
        let needs = match stated {
            Some(stated) => {
                format!("the header gives it the shape {}", tuple(&[stated, &inner].concat()))
            }
            None => format!("its last axes must be {}", tuple(&inner)),
        };
        bail!("it has the shape {}, but {needs}", tuple(shape));
    }
    Ok(Elements {
        plan,
        count,
        stride: Bytes { file: dtype.bytes(&inner)?, buffer: stride as usize },
    })
}

/// Whether two shapes of one size agree: they are equal, or one is the other with axes merged.
fn regroups(a: &[u64], b: &[u64]) -> bool {
    let seams = |shape: &[u64]| -> BTreeSet<u64> {
        let sizes = (0..=shape.len()).map(|axis| shape[..axis].iter().product());
        sizes.collect()
    };
    match a.len().cmp(&b.len()) {
        std::cmp::Ordering::Equal => a == b,
        _ if a.contains(&0) => true,
        _ => seams(a).is_subset(&seams(b)) || seams(b).is_subset(&seams(a)),
    }
}

/// Visits the items of an array in Fortran order with the last axis fastest.
struct FortranOrder {
    /// Each axis's index, extent and stride, the last axis first.
    axes: Vec<[usize; 3]>,
    offset: usize,
}

impl FortranOrder {
    fn new(shape: &[u64], mut stride: usize) -> Self {
        let mut axes = Vec::new();
        for &extent in shape {
            axes.insert(0, [0, extent as usize, stride]);
            stride *= extent as usize;
        }
        FortranOrder { axes, offset: 0 }
    }

    fn next_offset(&mut self) -> usize {
        let current = self.offset;
        for [index, extent, stride] in &mut self.axes {
            (*index, self.offset) = (*index + 1, self.offset + *stride);
            if index < extent {
                break;
            }
            (*index, self.offset) = (0, self.offset - *extent * *stride);
        }
        current
    }
}
