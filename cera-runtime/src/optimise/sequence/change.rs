//! New values for the params of a sequence's launches.

use std::fmt;
use std::sync::Arc;

use cera_contract::{Contract, Scalar};
use half::f16;

use super::{Sequence, Step};
use crate::error::{Error, Result};

/// A param's value for [`Gpu::replay_with`](crate::Gpu::replay_with). It is made from any number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ParamValue(Number);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Number {
    Int(i128),
    Float(f64),
}

macro_rules! from {
    ($($ty:ty),* => |$value:ident| $number:expr) => {$(
        impl From<$ty> for ParamValue {
            fn from($value: $ty) -> Self {
                ParamValue($number)
            }
        }
    )*};
}
from!(bool, u8, i8, u16, i16, u32, i32, u64, i64, usize, isize => |it| Number::Int(it as i128));
from!(f16, f32 => |it| Number::Float(it.into()));
from!(f64 => |it| Number::Float(it));

impl fmt::Display for ParamValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Number::Int(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl ParamValue {
    fn read(ty: Scalar, bytes: &[u8]) -> Option<Self> {
        let integer = ty.read_integer(bytes).map(Number::Int);
        integer.or_else(|| ty.read_float(bytes).map(Number::Float)).map(ParamValue)
    }

    /// Its bytes as a `ty`, if it is one. A float is rounded.
    fn bytes(self, ty: Scalar) -> Option<Vec<u8>> {
        let float = match (self.0, ty.integer_range()) {
            (Number::Int(value), Some(range)) => {
                let bytes = &value.to_le_bytes()[..ty.size() as usize];
                return range.contains(&value).then(|| bytes.to_vec());
            }
            (Number::Int(value), None) => value as f64,
            (Number::Float(value), _) => value,
        };
        let overflows = |bytes: &[u8]| ty.read_float(bytes).is_some_and(f64::is_infinite);
        ty.float_bytes(float).filter(|bytes| !float.is_finite() || !overflows(bytes))
    }
}

/// Where one launch has a param.
pub(crate) struct Site {
    step: usize,
    ty: Scalar,
    offset: usize,
}

impl Sequence {
    /// Each launch that `values` change, by its place, with its new arguments.
    pub(crate) fn changes<'a>(
        &self,
        values: impl Iterator<Item = (&'a str, ParamValue)>,
    ) -> Result<Vec<(usize, Vec<u8>)>> {
        let mut changed: Vec<Option<Vec<u8>>> = vec![None; self.steps.len()];
        for (name, value) in values {
            for &Site { step, ty, offset } in self.sites(name)?.iter() {
                let (contract, recorded) = self.steps[step].call().expect("a site is in a launch");
                let Some(bytes) = value.bytes(ty) else {
                    let kernel = &contract.name;
                    return refuse(name, format!("is {value}, but {kernel} takes a {ty}"));
                };
                let arguments = changed[step].get_or_insert_with(|| recorded.to_vec());
                arguments[offset..][..bytes.len()].copy_from_slice(&bytes);
            }
        }
        Ok(changed.into_iter().enumerate().filter_map(|(step, it)| Some((step, it?))).collect())
    }

    /// The launches that have the param `name`. They are looked for once.
    fn sites(&self, name: &str) -> Result<Arc<[Site]>> {
        let mut known = crate::device::lock(&self.sites);
        if let Some(sites) = known.get(name) {
            return Ok(Arc::clone(sites));
        }
        let sites: Arc<[Site]> = find(&self.steps, name)?.into();
        known.insert(name.to_owned(), Arc::clone(&sites));
        Ok(sites)
    }
}

fn find(steps: &[Arc<Step>], name: &str) -> Result<Vec<Site>> {
    let (kernel, symbol) = name.split_once("::").map_or((None, name), |it| (Some(it.0), it.1));
    let launches = steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.call()?)));
    let (mut sites, mut first) = (Vec::new(), None);
    for (step, (contract, arguments)) in launches.clone() {
        let is_meant = kernel.is_none_or(|kernel| kernel == contract.name);
        let Some((ty, offset)) = contract.locate(symbol).filter(|_| is_meant) else { continue };
        let (own, offset) = (&contract.name, offset as usize);
        if let Some(value) = contract.definition(symbol) {
            return refuse(name, format!("is computed by {own} as {value}, and cannot be set"));
        }
        // Two kernels that both say `n` need not mean the same by it.
        let value = ParamValue::read(ty, &arguments[offset..]).expect("the launch was validated");
        let (other, theirs) = *first.get_or_insert((own, value));
        if theirs.bytes(ty) != value.bytes(ty) {
            let help = match other == own {
                true => "record those launches as sequences of their own".to_owned(),
                false => format!("to set it for one kernel, write `{own}::{symbol}`"),
            };
            let both = format!("{theirs} for {other} and as {value} for {own}");
            return refuse(name, format!("was recorded as {both}: {help}"));
        }
        sites.push(Site { step, ty, offset });
    }
    if sites.is_empty() {
        let mut names: Vec<String> = launches.flat_map(|(_, call)| settable(call.0)).collect();
        names.sort();
        names.dedup();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        return refuse(name, format!("is no param of the sequence, which has {names}"));
    }
    Ok(sites)
}

fn settable(contract: &Contract) -> Vec<String> {
    let arguments = contract.arguments();
    let fields = arguments.iter().map(|argument| &argument.field);
    let names = fields.flat_map(|it| it.ty.scalars().take(16).map(|leaf| leaf.name(&it.name)));
    let names = names.filter(|name| contract.locate(name).is_some());
    names.map(|name| format!("{}::{name}", contract.name)).collect()
}

fn refuse<T>(name: &str, reason: String) -> Result<T> {
    Err(Error::Param { name: name.to_owned(), reason })
}
