//! A shape at which to show a kernel's schedules, when nobody has given one.

use cera_contract::{Argument, ArgumentKind, Contract, Scope};

use crate::set::Arguments;

/// The sizes that are tried, in this order.
const SIZES: [u32; 9] = [1 << 20, 1024, 128, 32, 16, 8, 4, 2, 1];
/// The most elements of one buffer.
const ELEMENTS: u32 = 1 << 22;

/// The values of `--set` for a large launch that the contract accepts, and their arguments.
///
/// All sizes are equal, but for one where the header asks for that.
pub fn plausible(contract: &Contract) -> Option<(Vec<(String, String)>, Arguments)> {
    contract.dispatch.as_ref()?;
    let mut open = contract.arguments();
    open.retain(|Argument { field, kind }| match kind {
        ArgumentKind::Override { default } => default.is_none(),
        _ => field.ty.scalars().any(|leaf| leaf.scalar.integer_range().is_some()),
    });
    let attempt = |size: u32, odd: Option<(usize, u32)>| {
        let settings = open.iter().enumerate().map(|(at, Argument { field, .. })| {
            let size = odd.filter(|odd| odd.0 == at).map_or(size, |odd| odd.1).to_string();
            (field.name.clone(), vec![size; field.ty.scalars().count()].join(","))
        });
        let settings: Vec<_> = settings.collect();
        let arguments = Arguments::new(contract, &settings).ok()?;
        is_accepted(contract, &arguments).then_some((settings, arguments))
    };
    let with_odd = |size: u32| {
        let smaller = || SIZES.into_iter().chain([3, 0]).filter(move |&it| it < size);
        (0..open.len()).find_map(|at| smaller().find_map(|it| attempt(size, Some((at, it)))))
    };
    let equal = SIZES.into_iter().find_map(|size| attempt(size, None).filter(|_| size >= 8));
    equal.or_else(|| SIZES[1..].iter().copied().find_map(with_odd)).or_else(|| attempt(1, None))
}

fn is_accepted(contract: &Contract, arguments: &Arguments) -> bool {
    let unset = arguments.unset();
    let scope = Scope::partial(contract, &arguments.bytes, &[], &unset);
    let mut lens = contract.bindings.iter().map(|binding| scope.needed_len(&binding.name));
    crate::commands::explain::is_launchable(contract, &scope)
        && lens.all(|len| len.ok().flatten().is_none_or(|len| len <= ELEMENTS))
}
