//! How many elements a binding has, and where in a buffer they lie.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Expr, Op};

/// A buffer's element count: the product of its axes, or as many as a strided view reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The extents, slowest first.
    pub axes: Vec<Expr>,
    /// Whether the count is a minimum (`len >= e`) rather than exact. That of a view always is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
    /// Where the elements lie, if it is a view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strided: Option<Strided>,
}

/// What `[rows: row_stride][n] from offset` says beside its extents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strided {
    /// For each axis, the elements from one of its indices to the next. Without one, that is the
    /// next axis's extent times its stride, or 1 for the last.
    pub strides: Vec<Option<Expr>>,
    /// The place of the first element.
    pub offset: Expr,
}

impl Shape {
    /// `[a][b]`
    pub fn exact(axes: Vec<Expr>) -> Self {
        Shape { axes, at_least: false, strided: None }
    }

    /// `len >= count`
    pub fn minimum(count: Expr) -> Self {
        Shape { axes: vec![count], at_least: true, strided: None }
    }

    /// `[a: stride][b] from offset`, from each axis's extent and stride.
    ///
    /// ```
    /// use cera_contract::{Expr, Shape};
    ///
    /// let [rows, stride, n, offset] = ["rows", "stride", "n", "offset"].map(Expr::symbol);
    /// let view = Shape::view([(rows, Some(stride)), (n, None)], offset);
    /// assert_eq!(view.to_string(), "[rows: stride][n] from offset");
    /// assert_eq!(view.reach().to_string(), "offset + (rows - 1)*stride + n");
    /// ```
    pub fn view(axes: impl IntoIterator<Item = (Expr, Option<Expr>)>, offset: Expr) -> Self {
        let (axes, strides) = axes.into_iter().unzip();
        Shape { axes, at_least: true, strided: Some(Strided { strides, offset }) }
    }

    /// The same axes as a view that starts at `offset`.
    pub fn starting_at(&self, offset: Expr) -> Self {
        Shape::view(self.stated_axes().map(|(axis, by)| (axis.clone(), by.cloned())), offset)
    }

    /// The elements that a buffer needs, as one expression. For an empty view that is none.
    pub fn count(&self) -> Expr {
        if self.strided.is_none() {
            return self.elements();
        }
        let open = self.axes.iter().filter(|axis| axis.constant().is_none_or(|extent| extent < 1));
        let any = open.cloned().fold(Expr::Int(1), |any, axis| Expr::binary(Op::Min, axis, any));
        times(self.reach(), any)
    }

    /// The product of its axes.
    pub fn elements(&self) -> Expr {
        Expr::product(self.axes.iter().cloned())
    }

    /// The place behind its last element, where it has any.
    pub fn reach(&self) -> Expr {
        let Some(Strided { offset, .. }) = &self.strided else { return self.elements() };
        let mut runs = self.runs();
        let last = runs.pop_if(|(_, stride)| *stride == Expr::Int(1)).map(|(extent, _)| extent);
        let steps = runs
            .into_iter()
            .map(|(extent, stride)| times(Expr::binary(Op::Sub, extent, Expr::Int(1)), stride));
        let start = Some(offset.clone()).filter(|offset| *offset != Expr::Int(0));
        let terms = start.into_iter().chain(steps).chain([last.unwrap_or(Expr::Int(1))]);
        terms.reduce(|sum, term| Expr::binary(Op::Add, sum, term)).unwrap_or(Expr::Int(0))
    }

    /// The extent and the stride of each axis, where one with no stride is joined to the next:
    /// `[a: s][b][c]` gives `(a, s)` and `(b*c, 1)`.
    pub fn runs(&self) -> Vec<(Expr, Expr)> {
        let axes: Vec<_> = self.stated_axes().collect();
        let runs = axes.split_inclusive(|(_, stride)| stride.is_some()).map(|run| {
            let stride = run.last().and_then(|(_, stride)| stride.cloned());
            (Expr::product(run.iter().map(|it| it.0.clone())), stride.unwrap_or(Expr::Int(1)))
        });
        runs.collect()
    }

    fn stated_axes(&self) -> impl Iterator<Item = (&Expr, Option<&Expr>)> {
        let stride = |at: usize| self.strided.as_ref()?.strides.get(at)?.as_ref();
        self.axes.iter().enumerate().map(move |(at, axis)| (axis, stride(at)))
    }

    /// Its extents, its strides and its offset.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> + Clone {
        let rest =
            self.strided.iter().flat_map(|it| it.strides.iter().flatten().chain([&it.offset]));
        self.axes.iter().chain(rest)
    }

    /// As [`expressions`](Self::expressions), to change them.
    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let strided = self.strided.iter_mut();
        let rest = strided.flat_map(|it| it.strides.iter_mut().flatten().chain([&mut it.offset]));
        self.axes.iter_mut().chain(rest)
    }
}

fn times(a: Expr, b: Expr) -> Expr {
    if b == Expr::Int(1) { a } else { Expr::binary(Op::Mul, a, b) }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.at_least && self.strided.is_none() {
            return write!(f, "len >= {}", self.count());
        }
        self.stated_axes().try_for_each(|(axis, stride)| match stride {
            Some(stride) => write!(f, "[{axis}: {stride}]"),
            None => write!(f, "[{axis}]"),
        })?;
        match &self.strided {
            Some(Strided { strides, offset })
                if *offset != Expr::Int(0) || strides.iter().all(Option::is_none) =>
            {
                write!(f, " from {offset}")
            }
            _ => Ok(()),
        }
    }
}

/// The places in a buffer of the elements that its shape states, in one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    pub(crate) offset: u64,
    /// The extent and the stride of each axis, by rising stride. No extent is 1.
    pub(crate) axes: Vec<(u64, u64)>,
}

impl Places {
    /// The first `len` elements.
    pub fn first(len: u64) -> Self {
        Places { offset: 0, axes: vec![(len, 1)] }
    }

    /// How many there are, with repeats.
    pub fn count(&self) -> u64 {
        self.axes.iter().fold(1, |count, &(extent, _)| count.saturating_mul(extent))
    }

    /// Their range, if they leave no gap and none is repeated.
    pub fn range(&self) -> Option<std::ops::Range<u64>> {
        let dense = |len, &(extent, stride): &(u64, u64)| (stride == len).then(|| len * extent);
        Some(self.offset..self.offset + self.axes.iter().try_fold(1, dense)?)
    }

    /// Each of them. They rise if the strides nest, as those of a `write` buffer do.
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        (0..self.count()).map(|number| {
            let step = |(place, rest), &(extent, stride): &(u64, u64)| {
                (place + rest % extent * stride, rest / extent)
            };
            self.axes.iter().fold((self.offset, number), step).0
        })
    }

    /// Whether each stride steps beyond all that the smaller ones reach. Then no two are one.
    pub(crate) fn nest(&self) -> bool {
        let beyond = |last, &(extent, stride): &(u64, u64)| {
            (stride > last).then(|| last + extent.saturating_sub(1) * stride)
        };
        self.axes.iter().try_fold(0, beyond).is_some()
    }
}
