//! The values that `--set` leaves out, from the shapes of what is given.

use anyhow::Result;
use cera_compiler::Diagnostic;
use cera_contract::{Contract, Given, Solver};

use crate::set::Arguments;

/// What a file or a flag says of one binding's size.
#[derive(Clone)]
pub enum Extent {
    Unknown,
    Len(u64),
    Axes(Vec<usize>),
}

impl Extent {
    pub fn given(&self) -> Given<'_> {
        match self {
            Extent::Unknown => Given::Nothing,
            Extent::Len(len) => Given::Len(usize::try_from(*len).unwrap_or(usize::MAX)),
            Extent::Axes(axes) => Given::Axes(axes),
        }
    }
}

/// `settings`, and one more for each value that `extents` determine.
pub fn solve(
    contract: &Contract,
    settings: &[(String, String)],
    extents: &[Extent],
) -> Result<Vec<(String, String)>> {
    let mut bytes = Arguments::new(contract, settings)?.bytes;
    let given: Vec<Given<'_>> = extents.iter().map(Extent::given).collect();
    let set: Vec<&str> =
        settings.iter().flat_map(|(name, _)| name.split(['.', '[']).next()).collect();
    let (solver, arguments) = (Solver::new(contract, &given, &set), contract.arguments());
    let fields = arguments.iter().map(|it| &it.field).filter(|it| solver.solves(&it.name));
    let solved: Vec<_> =
        fields.flat_map(|it| it.ty.scalars().map(|leaf| leaf.name(&it.name))).collect();
    let with = |bytes: &[u8]| {
        let values = solved.iter().filter_map(|name| {
            let (ty, offset) = contract.locate(name)?;
            Some((name.clone(), ty.read_integer(&bytes[offset as usize..])?.to_string()))
        });
        settings.iter().cloned().chain(values).collect::<Vec<_>>()
    };
    // Solving checks every axis, which takes every value. The caller reports those that are missing.
    if !solved.is_empty() && Arguments::new(contract, &with(&bytes))?.unset().is_empty() {
        solver
            .solve(contract, &given, &mut bytes)
            .map_err(|it| Diagnostic::error(it.to_string()))?;
    }
    Ok(with(&bytes))
}
