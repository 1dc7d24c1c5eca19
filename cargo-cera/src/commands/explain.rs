//! `cargo cera explain`.

use std::fmt::Write;

use anyhow::{Result, anyhow};
use cera_compiler::internal::{CheckedKernel, check, driver};
use cera_compiler::{Diagnostic, Diagnostics};
use cera_contract::{
    Binding, Contract, Error, EvalError, Expr, ParamsLocation, Resource, Sample, Scope, Violation,
};
use serde_json::{Value, json};

use crate::report::{Reporter, output};
#[cfg(feature = "gpu")]
use crate::schedules::{PLAIN, names as schedules};
use crate::select::KernelArgs;
use crate::set::Arguments;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: KernelArgs,
    /// Prints JSON, with `null` for what is unknown.
    #[arg(long)]
    json: bool,
    /// Prints the compiler's middle IR and its table of accesses, in place of the contract.
    #[arg(long, conflicts_with = "json")]
    ir: bool,
    /// Prints the WGSL of this schedule at the `--set` shape, in place of the contract.
    #[cfg(feature = "gpu")]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["json", "ir"])]
    schedule: Option<String>,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let shader = args.selection.shader()?;
    let entry = shader.entry(args.selection.compile.entry.as_deref())?;
    if args.ir {
        let kernel = shader.kernel(entry)?;
        reporter.findings(kernel.warnings());
        return Ok(output(&driver::middle_ir(&kernel)?)?);
    }
    #[cfg(feature = "gpu")]
    if let Some(name) = &args.schedule {
        return print_schedule(args, &shader.kernel(entry)?, name, reporter);
    }
    let checked = check::check(shader.unit(), entry);
    let kernel = shader.kernel(entry);
    reporter.findings(kernel.as_ref().map_or_else(|findings| findings, |it| it.warnings()));
    let Some(contract) = &checked.contract else { return Ok(()) };
    // A kernel's own contract lacks the features that only its prints need.
    let kernel = kernel.ok();
    let contract = kernel.as_ref().map_or(contract, |kernel| kernel.contract());

    let arguments = Arguments::new(contract, &args.selection.set)?;
    reporter.findings(&arguments.unused);
    let unset = arguments.unset();
    let scope = Scope::partial(contract, &arguments.bytes, &[], &unset);
    let values = Values::new(contract, &scope);
    reporter.findings(&values.refusals);
    let schedules = match kernel.as_ref().filter(|_| values.refusals.is_empty()) {
        Some(kernel) => schedules(kernel, &arguments),
        None => Err(anyhow!("it cannot be launched")),
    };
    let text = if args.json {
        format!("{:#}", to_json(contract, &values, &schedules.unwrap_or_default()))
    } else {
        let mut text = to_text(contract, &scope, &values)?;
        if let Some(kernel) = &kernel {
            list(&mut text, "fast path", fast_path(kernel))?;
            let lines = schedules.unwrap_or_else(|reason| vec![format!("none: {reason}")]);
            list(&mut text, "schedules", lines)?;
        }
        text
    };
    Ok(output(&text)?)
}

/// The contract with nothing set, and the fast path of a `kernel` that has passed its check.
pub(super) fn describe(contract: &Contract, kernel: Option<&CheckedKernel>) -> Result<String> {
    let arguments = Arguments::new(contract, &[])?;
    let unset = arguments.unset();
    let scope = Scope::partial(contract, &arguments.bytes, &[], &unset);
    let mut text = to_text(contract, &scope, &Values::new(contract, &scope))?;
    list(&mut text, "fast path", kernel.into_iter().flat_map(fast_path))?;
    Ok(text)
}

/// Whether nothing that `scope` knows would have a launch refused.
#[cfg(feature = "gpu")]
pub(super) fn is_launchable(contract: &Contract, scope: &Scope) -> bool {
    Values::new(contract, scope).refusals.is_empty()
}

#[cfg(not(feature = "gpu"))]
fn schedules(_: &CheckedKernel, _: &Arguments) -> Result<Vec<String>> {
    Err(anyhow!("this build lacks the feature `gpu`"))
}

#[cfg(feature = "gpu")]
fn print_schedule(
    args: &Args,
    kernel: &CheckedKernel,
    name: &str,
    reporter: &mut Reporter,
) -> Result<()> {
    let (contract, arguments) =
        (kernel.contract(), Arguments::new(kernel.contract(), &args.selection.set)?);
    reporter.findings(kernel.warnings());
    reporter.findings(&arguments.unused);
    let unset = arguments.unset();
    let values = Values::new(contract, &Scope::partial(contract, &arguments.bytes, &[], &unset));
    if !values.refusals.is_empty() {
        reporter.findings(&values.refusals);
        return Ok(());
    }
    let program = crate::schedules::program(kernel, &arguments, name)?;
    let grid = program.contract.dispatch.iter().map(|grid| {
        format!(
            "// {name}, on {} workgroups\n",
            triple(grid, values.dispatch.filter(|_| name == PLAIN))
        )
    });
    Ok(output(&(grid.collect::<String>() + &program.plain))?)
}

/// What the given arguments decide.
struct Values {
    lens: Vec<Option<u32>>,
    workgroup_size: Option<[u32; 3]>,
    dispatch: Option<[u32; 3]>,
    /// Why a launch with these arguments would be refused.
    refusals: Diagnostics,
}

impl Values {
    fn new(contract: &Contract, scope: &Scope) -> Self {
        fn known<T>(value: Result<T, Error>, refusals: &mut Diagnostics) -> Option<T> {
            let error = match value {
                Ok(value) => return Some(value),
                Err(error) => error,
            };
            if !matches!(*error.violation, Violation::Eval { cause: EvalError::Unknown(_), .. }) {
                refusals.push(Diagnostic::error(error.to_string()));
            }
            None
        }
        let mut refusals = Diagnostics::default();
        known(scope.unmet_requirement().map_or(Ok(()), Err), &mut refusals);
        let lens = contract
            .bindings
            .iter()
            .map(|binding| scope.places(binding).and_then(|_| scope.needed_len(&binding.name)));
        Values {
            lens: lens.map(|len| known(len, &mut refusals).flatten()).collect(),
            workgroup_size: known(scope.workgroup_size(), &mut refusals),
            dispatch: known(scope.dispatch(), &mut refusals),
            refusals,
        }
    }
}

fn type_name(binding: &Binding) -> String {
    match &binding.resource {
        Resource::Buffer(layout) => match &layout.head {
            Some(head) => head.name.clone(),
            None => layout.element.to_string(),
        },
        Resource::Texture(texture) => match &texture.sample {
            Sample::Storage { format, .. } => format!("texture_storage<{format}>"),
            _ => "texture".to_owned(),
        },
        Resource::Sampler { comparison: true } => "sampler_comparison".to_owned(),
        Resource::Sampler { comparison: false } => "sampler".to_owned(),
    }
}

fn to_json(contract: &Contract, values: &Values, schedules: &[String]) -> Value {
    let bindings = contract.bindings.iter().zip(&values.lens).map(|(binding, len)| {
        json!({
            "group": binding.group,
            "index": binding.index,
            "name": binding.name,
            "type": type_name(binding),
            "access": binding.access,
            "len": len,
            "shape": binding.any_shape().map(ToString::to_string),
        })
    });
    let params = contract.param_fields().iter().map(
        |field| json!({ "name": field.name, "type": field.ty.to_string(), "offset": field.offset }),
    );
    json!({
        "entry": contract.entry,
        "workgroup_size": values.workgroup_size,
        "bindings": bindings.collect::<Vec<_>>(),
        "params": params.collect::<Vec<_>>(),
        "dispatch": values.dispatch,
        "host": contract.host,
        "overrides": contract.overrides,
        "where": contract.definitions,
        "requires": contract.requires,
        "assumes": contract.assumes,
        "features": contract.features,
        "schedules": schedules,
    })
}

fn to_text(contract: &Contract, scope: &Scope, values: &Values) -> Result<String> {
    let mut text = format!("entry {}\n", contract.entry);
    let rows = contract.bindings.iter().zip(&values.lens).map(|(binding, len)| {
        let shape = match (binding.any_shape(), len) {
            (Some(shape), Some(len)) => format!("{shape} = {len}"),
            (Some(shape), None) => shape.to_string(),
            (None, _) if binding.buffer().is_some() => "any length".to_owned(),
            (None, _) => String::new(),
        };
        let slot = slot(binding.group, binding.index);
        vec![slot, binding.name.clone(), type_name(binding), binding.access.to_string(), shape]
    });
    section(&mut text, "bindings", rows)?;

    for block in contract.blocks() {
        let place = match block.location {
            ParamsLocation::Storage { group, index } => format!("storage, {}", slot(group, index)),
            ParamsLocation::Uniform { group, index } => format!("uniform, {}", slot(group, index)),
            ParamsLocation::Immediate => "immediates".to_owned(),
        };
        let fields = contract.param_fields().iter();
        let rows = fields.filter(|field| block.bytes().contains(&field.offset)).map(|field| {
            let note = if contract.definition(&field.name).is_some() { "computed" } else { "" };
            vec![
                format!("byte {}", field.offset - block.offset),
                field.name.clone(),
                field.ty.to_string(),
                note.to_owned(),
            ]
        });
        section(&mut text, &format!("params ({} bytes; {place})", block.size), rows)?;
    }
    section(&mut text, "host fields", contract.host.iter().map(|name| vec![name.clone()]))?;
    let rows = contract.overrides.iter().map(|item| {
        let default = item.default.map(|value| format!("default {value}")).unwrap_or_default();
        vec![item.name.clone(), item.ty.to_string(), default]
    });
    section(&mut text, "overrides", rows)?;
    let rows = contract
        .definitions
        .iter()
        .map(|item| vec![format!("{} = {}", item.name, scope.working(&item.value))]);
    section(&mut text, "where", rows)?;
    section(
        &mut text,
        "requires",
        contract.requires.iter().map(|condition| vec![condition.to_string()]),
    )?;
    let rows = contract.assumes.iter().map(|assumption| {
        let valued = assumption.condition.substitute(&|leaf| leaf.eval(scope).ok().map(Expr::Int));
        let is_new = valued != assumption.condition;
        vec![assumption.to_string(), if is_new { format!("here {valued}") } else { String::new() }]
    });
    section(&mut text, "assumes", rows)?;
    section(
        &mut text,
        "features",
        contract.features.iter().map(|feature| vec![format!("{feature:?}")]),
    )?;

    let dispatch = match &contract.dispatch {
        Some(dispatch) => triple(dispatch, values.dispatch),
        None => "given by the caller, as `workgroups`".to_owned(),
    };
    let size = triple(&contract.workgroup_size, values.workgroup_size);
    let rows = [vec!["workgroups".to_owned(), dispatch], vec!["of".to_owned(), size]];
    section(&mut text, "dispatch", rows.into_iter())?;
    Ok(text)
}

/// Which launches run without wgpu's loop counters.
fn fast_path(kernel: &CheckedKernel) -> Vec<String> {
    let lines = driver::loops_end_if(kernel).into_iter().map(|conditions| {
        let conditions: Vec<String> = conditions.iter().map(Expr::to_string).collect();
        if conditions.is_empty() {
            "always".to_owned()
        } else {
            format!("if {}", conditions.join(", "))
        }
    });
    let lines: Vec<String> = lines.collect();
    if lines.is_empty() { vec!["never: not every loop is shown to end".to_owned()] } else { lines }
}

fn slot(group: u32, index: u32) -> String {
    if group == 0 { format!("binding {index}") } else { format!("group {group} binding {index}") }
}

fn triple([x, y, z]: &[Expr; 3], value: Option<[u32; 3]>) -> String {
    let formula = format!("({x}, {y}, {z})");
    match value.map(|[x, y, z]| format!("({x}, {y}, {z})")) {
        Some(value) if value != formula => format!("{formula} = {value}"),
        _ => formula,
    }
}

/// Appends `lines` under `title`, unless there are none.
pub(super) fn list(
    text: &mut String,
    title: &str,
    lines: impl IntoIterator<Item = String>,
) -> std::fmt::Result {
    section(text, title, lines.into_iter().map(|line| vec![line]))
}

/// Appends `rows` in aligned columns under `title`, unless there are none.
fn section(
    text: &mut String,
    title: &str,
    rows: impl Iterator<Item = Vec<String>>,
) -> std::fmt::Result {
    let rows: Vec<Vec<String>> = rows.collect();
    let Some(first) = rows.first() else { return Ok(()) };
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..first.len()).map(width).collect();
    writeln!(text, "\n{title}")?;
    for row in &rows {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}"));
        writeln!(text, "{}", cells.collect::<String>().trim_end())?;
    }
    Ok(())
}
