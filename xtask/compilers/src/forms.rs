//! The pipelines that the runtime may ask wgpu for.

use anyhow::{Context, Result, anyhow};
use cera_compiler::internal::{CheckedKernel, driver};
use cera_contract::{Contract, Program, Scalar, Scope};
use cera_runtime::Kernel;

use crate::arguments;

/// The sizes of a specialised form. FXC unrolls every loop whose count it knows, and can take a minute.
const SMALL: u32 = 4;
/// Those of a scheduled one, at which there is work to regroup.
const LARGE: u32 = 96;

pub struct Form {
    pub name: &'static str,
    pub module: naga::Module,
    /// What a browser gets, if it runs this form.
    pub wgsl: Option<String>,
    /// The overrides, by `@id`.
    pub constants: Vec<(u16, f64)>,
    /// Whether wgpu adds a counter to each loop.
    pub counts_loops: bool,
    /// Whether wgpu clears the workgroup memory.
    pub zeroes: bool,
}

impl Form {
    fn new(name: &'static str, wgsl: &str, constants: Vec<(u16, f64)>) -> Result<Form> {
        let module = naga::front::wgsl::parse_str(wgsl);
        let module = module.map_err(|error| anyhow!(error.emit_to_string(wgsl)))?;
        Ok(Form {
            name,
            module,
            wgsl: Some(wgsl.to_owned()),
            constants,
            counts_loops: true,
            zeroes: true,
        })
    }
}

pub fn unscheduled(kernel: &CheckedKernel) -> Result<Vec<Form>> {
    let program = driver::program(kernel)?;
    let Program { contract, plain, folded, views, specialisable, .. } = &program;
    let block = arguments::sample(contract, SMALL)?;
    let lens = arguments::lens(contract, &block);
    let scope = Scope::new(contract, &block, &lens);
    let overrides = overrides(contract, &block);

    let mut forms = vec![Form::new("general", plain, overrides.clone())?];
    if let Some(folded) = folded {
        // Views that share a buffer are all writable, so that a compiler trusts no load to be uniform.
        let wgsl = folded.wgsl.replace("var<storage>", "var<storage, read_write>");
        forms.push(Form::new("views", &wgsl, [&overrides[..], &[(views.switch, 1.0)]].concat())?);
    }
    if let Some(specialisable) = specialisable {
        let params = scope.pack()?;
        let fixed = specialisable
            .words
            .iter()
            .flat_map(|it| [(it.fixed_id, 1.0), (it.value_id, word(&params, it.offset).into())]);
        let constants = overrides.iter().copied().chain(fixed).collect();
        let form = Form::new("specialised", &specialisable.wgsl, constants)?;
        let is_fast = driver::loops_end_if(kernel).iter().any(|all| scope.holds(all));
        forms.push(Form { wgsl: None, counts_loops: !is_fast, ..form });
    }
    Ok(forms)
}

/// The best guess among the kernel's schedules. Natively wgpu gets its IR, with no text between.
pub fn scheduled(kernel: &CheckedKernel) -> Result<Vec<Form>> {
    let (launchable, block) =
        (Kernel::new(driver::program(kernel)?), arguments::sample(kernel.contract(), LARGE)?);
    let names = launchable.schedules(&block)?;
    let scheduled = launchable.scheduled(&block, names.first().context("it has no schedule")?)?;
    // A browser runs only what `tune --emit` has agreed to store.
    let wgsl = driver::wgsl(kernel, &scheduled.module)?;
    Ok(vec![Form {
        name: "scheduled",
        wgsl: driver::is_uniform(kernel, &wgsl)?.then_some(wgsl),
        module: scheduled.module,
        constants: overrides(kernel.contract(), &block),
        counts_loops: false,
        zeroes: scheduled.needs_zeroed_memory,
    }])
}

fn overrides(contract: &Contract, block: &[u8]) -> Vec<(u16, f64)> {
    let overrides = contract.override_slots().map(|(item, offset)| {
        let bits = word(block, offset);
        let value = match item.ty {
            Scalar::F32 => f32::from_bits(bits).into(),
            Scalar::I32 => bits.cast_signed().into(),
            _ => bits.into(),
        };
        (item.id, value)
    });
    overrides.collect()
}

fn word(bytes: &[u8], offset: u32) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|at| bytes[offset as usize + at]))
}
