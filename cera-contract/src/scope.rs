//! A contract's symbols, given values.

use crate::{
    Access, Binding, Contract, Env, Error, EvalError, Expr, Places, Scalar, Shape, Violation,
};

/// A contract with values for its symbols: all of them for a launch, some for `explain`.
///
/// ```
/// use cera_contract::{Contract, Scope};
///
/// let contract: Contract = serde_json::from_str(
///     r#"{ "name": "fill", "entry": "main", "workgroup_size": ["64", "1", "1"], "bindings": [],
///          "host": ["n"], "requires": ["n > 0"], "dispatch": ["ceil(n / 64)", "1", "1"] }"#,
/// )?;
/// let plan = |n: u32| Scope::new(&contract, &n.to_le_bytes(), &[]).plan();
/// assert_eq!(plan(100)?.dispatch, [2, 1, 1]);
/// assert_eq!(plan(0).unwrap_err().to_string(), "fill: requires n > 0, but n = 0");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scope<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) arguments: &'a [u8],
    unset: &'a [&'a str],
    pub(crate) lens: &'a [u64],
    /// The values of the first so many definitions. Failures wait here until something uses them.
    defined: Vec<Result<i128, EvalError>>,
}

impl<'a> Scope<'a> {
    /// A scope over an argument block (see [`Contract::arguments`]).
    ///
    /// `lens` has the element count of each of [`Contract::bindings`] (anything for a texture or
    /// a sampler), or is empty while there are no buffers yet.
    pub fn new(contract: &'a Contract, arguments: &'a [u8], lens: &'a [u64]) -> Self {
        Self::partial(contract, arguments, lens, &[])
    }

    /// As [`new`](Self::new), but the arguments named in `unset` have no value.
    pub fn partial(
        contract: &'a Contract,
        arguments: &'a [u8],
        lens: &'a [u64],
        unset: &'a [&'a str],
    ) -> Self {
        let defined = Vec::with_capacity(contract.definitions.len());
        let mut scope = Scope { contract, arguments, unset, lens, defined };
        for definition in &contract.definitions {
            let value = definition.value.eval(&scope);
            scope.defined.push(value);
        }
        scope
    }

    /// The element count that the buffer `name` needs: its minimum for `len >=`, and `None` if it
    /// has no shape.
    pub fn needed_len(&self, name: &str) -> Result<Option<u32>, Error> {
        match self.contract.binding(name) {
            Some((_, binding)) => self.shape_len(binding),
            None => Ok(None),
        }
    }

    pub(crate) fn shape_len(&self, binding: &Binding) -> Result<Option<u32>, Error> {
        let Some(shape) = binding.shape() else {
            return Ok(None);
        };
        let what = || format!("the length of {}", binding.name);
        let mut count = Some(1i128);
        for axis in &shape.axes {
            // Two negative extents must not pass as a positive count.
            let extent = self.within(axis, 0..=i128::MAX, &what)?;
            count = if extent == 0 { Some(0) } else { count.and_then(|n| n.checked_mul(extent)) };
        }
        if let Some(strided) = &shape.strided {
            let part = |part: &str| format!("{part} of {}", binding.name);
            for stride in strided.strides.iter().flatten() {
                self.within(stride, 0..=i128::MAX, &|| part("a stride"))?;
            }
            self.within(&strided.offset, 0..=i128::MAX, &|| part("the offset"))?;
            count = count.filter(|&count| count == 0);
        }
        match count.and_then(|count| u32::try_from(count).ok()) {
            Some(count) => Ok(Some(count)),
            None => self.count(&shape.reach(), &what).map(Some),
        }
    }

    /// Where the elements lie that the shape of `binding` states, if it is a buffer that has one.
    ///
    /// # Errors
    /// Also if it is a `write` view whose strides do not keep its elements apart.
    pub fn places(&self, binding: &Binding) -> Result<Option<Places>, Error> {
        let Some((shape, len)) = binding.shape().zip(self.shape_len(binding)?) else {
            return Ok(None);
        };
        let Some(strided) = shape.strided.as_ref().filter(|_| len > 0) else {
            return Ok(Some(Places::first(len.into())));
        };
        let value = |expr: &Expr| {
            let value = self.within(expr, 0..=i128::MAX, &|| format!("the view {}", binding.name));
            value.map(|value| u64::try_from(value).unwrap_or(u64::MAX))
        };
        let runs = shape.runs().into_iter().map(|(axis, by)| Ok((value(&axis)?, value(&by)?)));
        let mut axes: Vec<(u64, u64)> = runs.collect::<Result<_, Error>>()?;
        axes.retain(|&(extent, _)| extent > 1);
        axes.sort_by_key(|&(_, stride)| stride);
        let places = Places { offset: value(&strided.offset)?, axes };
        if binding.access != Access::Write || places.nest() {
            return Ok(Some(places));
        }
        let mut values = shape.clone();
        for part in values.expressions_mut() {
            *part = part.eval(self).map_or_else(|_| part.clone(), Expr::Int);
        }
        let (buffer, working) = (binding.name.clone(), format!("{shape} = {values}"));
        Err(self.error(Violation::Overlap { buffer, working }))
    }

    /// The value of each axis of `shape`, which is that of the binding `name`.
    pub fn extents(&self, name: &str, shape: &Shape) -> Result<Vec<u64>, Error> {
        let what = || format!("an extent of {name}");
        shape.axes.iter().map(|axis| self.count(axis, &what).map(u64::from)).collect()
    }

    /// The value of a param that the launcher computes. It fits the param's type.
    pub fn derived(&self, name: &str) -> Result<i128, Error> {
        let range = self.contract.locate(name).and_then(|(ty, _)| ty.integer_range());
        let symbol = Expr::symbol(name);
        let value = self.contract.definition(name).unwrap_or(&symbol);
        self.within(value, range.unwrap_or(i128::MIN..=i128::MAX), &|| name.to_owned())
    }

    /// The workgroup size.
    pub fn workgroup_size(&self) -> Result<[u32; 3], Error> {
        let mut size = [0; 3];
        for (value, expr) in size.iter_mut().zip(&self.contract.workgroup_size) {
            let what = || "the workgroup size".to_owned();
            *value = self.within(expr, 1..=u32::MAX.into(), &what)? as u32;
        }
        Ok(size)
    }

    /// The workgroup count: the header's, or else the caller's.
    pub fn dispatch(&self) -> Result<[u32; 3], Error> {
        let mut groups = [0; 3];
        for (axis, value) in groups.iter_mut().enumerate() {
            *value = match &self.contract.dispatch {
                Some(dispatch) => self.count(&dispatch[axis], &|| "the dispatch".to_owned())?,
                None => self.given_workgroups(axis).map_err(|cause| {
                    self.error(Violation::Eval { what: "the dispatch".to_owned(), cause })
                })?,
            };
        }
        let size = self.workgroup_size()?;
        let threads = groups.iter().chain(&size).fold(1u64, |n, &by| n.saturating_mul(by.into()));
        if threads > u32::MAX.into() {
            return Err(self.error(Violation::TooManyThreads { groups, size }));
        }
        Ok(groups)
    }

    fn given_workgroups(&self, axis: usize) -> Result<u32, EvalError> {
        let offset = self.contract.workgroups_offset() as usize + 4 * axis;
        let bytes = self.arguments.get(offset..).and_then(<[u8]>::first_chunk);
        bytes
            .filter(|_| !self.unset.contains(&"workgroups"))
            .map(|bytes| u32::from_le_bytes(*bytes))
            .ok_or_else(|| EvalError::Unknown("workgroups".to_owned()))
    }

    /// Whether every one of `conditions` has a value and is true.
    pub fn holds(&self, conditions: &[Expr]) -> bool {
        conditions.iter().all(|condition| condition.eval(self).is_ok_and(|value| value != 0))
    }

    /// The first `Requires:` that is false. Those that have no value are passed over.
    pub fn unmet_requirement(&self) -> Option<Error> {
        let condition =
            self.contract.requires.iter().find(|condition| condition.eval(self) == Ok(0))?;
        if condition.parts().any(|part| self.contract.compares_floats(part)) {
            let (condition, values) = (condition.clone(), self.mixed_values(condition));
            return Some(self.error(Violation::FloatRequires { condition, values }));
        }
        let mut values: Vec<(String, i128)> = Vec::new();
        for leaf in condition.leaves().filter(|leaf| !matches!(leaf, Expr::Int(_))) {
            if let Ok(value) = leaf.eval(self)
                && !values.contains(&(leaf.to_string(), value))
            {
                values.push((leaf.to_string(), value));
            }
        }
        Some(self.error(Violation::Requires { condition: condition.clone(), values }))
    }

    /// `p = 1.5, n = 3`
    fn mixed_values(&self, condition: &Expr) -> String {
        let mut values: Vec<String> = Vec::new();
        for leaf in condition.leaves().filter(|leaf| leaf.literal().is_none()) {
            let value = match self.float(&leaf.to_string()) {
                Some((Scalar::F64, value)) => Some(format!("{leaf} = {value:?}")),
                Some((_, value)) => Some(format!("{leaf} = {:?}", value as f32)),
                None => leaf.eval(self).ok().map(|value| format!("{leaf} = {value}")),
            };
            values.extend(value.filter(|value| !values.contains(value)));
        }
        values.join(", ")
    }

    /// The type and the bytes of an argument that is set.
    fn argument(&self, name: &str) -> Option<(Scalar, &[u8])> {
        if !self.unset.is_empty()
            && name.split('.').next().is_some_and(|root| self.unset.contains(&root))
        {
            return None;
        }
        let (ty, offset) = self.contract.locate(name)?;
        Some((ty, self.arguments.get(offset as usize..)?))
    }

    fn count(&self, expr: &Expr, what: &dyn Fn() -> String) -> Result<u32, Error> {
        Ok(self.within(expr, 0..=u32::MAX.into(), what)? as u32)
    }

    pub(crate) fn within(
        &self,
        expr: &Expr,
        range: std::ops::RangeInclusive<i128>,
        what: &dyn Fn() -> String,
    ) -> Result<i128, Error> {
        let violation = match expr.eval(self) {
            Ok(value) if range.contains(&value) => return Ok(value),
            Ok(value) => {
                Violation::OutOfRange { what: what(), working: self.working(expr), value, range }
            }
            Err(cause @ EvalError::Unknown(_)) => {
                return Err(self.error(Violation::Eval { what: what(), cause }));
            }
            Err(cause) => Violation::Eval { what: format!("{} ({expr})", what()), cause },
        };
        // The header's own `Requires: k > 0` explains more than a division by zero does.
        Err(self.unmet_requirement().unwrap_or_else(|| self.error(violation)))
    }

    /// `expr` worked out for a message: `n_frames*n_bins = 300*201 = 60300`.
    pub fn working(&self, expr: &Expr) -> String {
        let numbers = expr.substitute(&|leaf| leaf.eval(self).ok().map(Expr::Int));
        let mut steps = vec![expr.to_string(), numbers.to_string()];
        steps.extend(expr.eval(self).ok().map(|value| value.to_string()));
        steps.dedup();
        steps.join(" = ")
    }

    pub(crate) fn error(&self, violation: Violation) -> Error {
        Error { kernel: self.contract.name.clone(), violation: Box::new(violation) }
    }
}

impl Env for Scope<'_> {
    fn symbol(&self, name: &str) -> Result<i128, EvalError> {
        let unknown = || EvalError::Unknown(name.to_owned());
        if let Some(index) = self.contract.definitions.iter().position(|item| item.name == name) {
            return self.defined.get(index).cloned().unwrap_or_else(|| Err(unknown()));
        }
        self.argument(name).and_then(|(ty, bytes)| ty.read_integer(bytes)).ok_or_else(unknown)
    }

    fn float(&self, name: &str) -> Option<(Scalar, f64)> {
        let (ty, bytes) = self.argument(name)?;
        Some((ty, ty.read_float(bytes)?))
    }

    fn buffer_len(&self, name: &str) -> Result<i128, EvalError> {
        let len = self.contract.binding(name).and_then(|(index, _)| self.lens.get(index));
        len.map(|&len| len.into()).ok_or_else(|| EvalError::Unknown(format!("len({name})")))
    }
}
