//! A kernel's schedules at the shape that `--set` gives, with no device.

use anyhow::{Result, ensure};
use cera_compiler::internal::{CheckedKernel, driver};
use cera_contract::{ArgumentKind, Contract, Expr, Program};
use cera_runtime::{Error, GpuOptions, Kernel};

use crate::set::Arguments;

/// What the kernel as written is called among its schedules.
pub const PLAIN: &str = "plain";

/// The flag that forces a schedule.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Runs this schedule, one of those that `explain` lists. `plain` is the kernel as written.
    #[arg(long, value_name = "NAME")]
    schedule: Option<String>,
}

impl Args {
    /// The schedule, unless that is the kernel as written.
    pub fn forced(&self) -> Option<&str> {
        self.schedule.as_deref().filter(|name| *name != PLAIN)
    }

    pub fn apply(&self, options: GpuOptions) -> GpuOptions {
        match self.schedule.as_deref() {
            None => options,
            Some(PLAIN) => options.schedule(false),
            Some(name) => options.force_schedule(name).sanitize(false).print(false),
        }
    }
}

/// The candidates, best guess first, or why there are none.
pub fn names(kernel: &CheckedKernel, arguments: &Arguments) -> Result<Vec<String>> {
    let names = ask(kernel, arguments, |launchable| launchable.schedules(&arguments.bytes))?;
    ensure!(!names.is_empty(), "no other grouping of its work is worth a try");
    Ok(names)
}

/// The kernel under the schedule `name`, as a program of its own that is right only for `arguments`.
pub fn program(kernel: &CheckedKernel, arguments: &Arguments, name: &str) -> Result<Program> {
    let mut program = Program { printing: None, ..driver::program(kernel)? };
    if name == PLAIN {
        return Ok(program);
    }
    let scheduled = ask(kernel, arguments, |it| it.scheduled(&arguments.bytes, name))
        .map_err(|reason| reason.context(format!("cannot schedule {}", program.contract.name)))?;
    let literals = |values: [u32; 3]| values.map(|value| Expr::Int(value.into()));
    program.contract.workgroup_size = literals(scheduled.module.entry_points[0].workgroup_size);
    program.contract.dispatch = Some(literals(scheduled.grid));
    let plain = driver::wgsl(kernel, &scheduled.module)?.into();
    let views = Default::default();
    Ok(Program { plain, folded: None, views, specialisable: None, located: None, ..program })
}

/// Puts a `question` on its schedules to the kernel. An error says why it has none.
pub fn ask<T: Send>(
    kernel: &CheckedKernel,
    arguments: &Arguments,
    question: impl Fn(&Kernel) -> Result<T, Error> + Sync,
) -> Result<T> {
    let unset = unset_of_shape(kernel.contract(), arguments);
    ensure!(unset.is_empty(), "its shape needs --set for {}", unset.join(", "));
    let launchable = Kernel::new(driver::program(kernel)?);
    driver::on_its_stack(kernel, || question(&launchable))?.map_err(|error| match error {
        Error::NoSchedule { reason, .. } => anyhow::anyhow!(reason),
        other => other.into(),
    })
}

/// The arguments that have no value, but for float params, which a schedule reads as it runs.
fn unset_of_shape(contract: &Contract, arguments: &Arguments) -> Vec<String> {
    let of_shape = contract.arguments().into_iter().filter(|argument| {
        matches!(argument.kind, ArgumentKind::Override { .. })
            || argument.field.ty.scalars().any(|leaf| leaf.scalar.integer_range().is_some())
    });
    let unset = arguments.unset();
    of_shape.map(|it| it.field.name).filter(|name| unset.contains(&name.as_str())).collect()
}
