//! Turns each print and assert into calls of `log.wgsl`, which write to one added storage buffer.

use std::collections::HashMap;
use std::fmt::Write;

use cera_contract::print::{Site, log};
use cera_contract::{Binding, Contract, Feature, Scalar};
use naga::{BuiltIn, Expression, Function, Handle, Module, Statement, Type, VectorSize};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

/// A kernel that records what it prints.
pub(crate) struct Recording {
    pub module: Module,
    /// The kernel's, with a binding for the log.
    pub contract: Contract,
    pub sites: Vec<Site>,
}

/// The words of a value `x`, the low one first, for each type but `u32`. A kernel gets only the
/// functions that it calls, as some need a feature.
const WORDS: [(Scalar, &[&str]); 6] = [
    (Scalar::I32, &["bitcast<u32>(x)"]),
    (Scalar::F32, &["bitcast<u32>(x)"]),
    (Scalar::F16, &["bitcast<u32>(vec2(x, 0.0h))"]),
    (Scalar::U64, &["u32(x)", "u32(x >> 32u)"]),
    (Scalar::I64, &["u32(bitcast<u64>(x))", "u32(bitcast<u64>(x) >> 32u)"]),
    (Scalar::F64, &["u32(bitcast<u64>(x))", "u32(bitcast<u64>(x) >> 32u)"]),
];

pub(in crate::passes) fn record(
    printing: &Module,
    contract: &Contract,
) -> Result<Recording, Diagnostic> {
    let statements = ir::functions(printing).flat_map(|function| ir::statements(&function.body));
    let formats: naga::FastIndexSet<&String> = statements
        .filter_map(|(statement, _)| match statement {
            Statement::DebugPrintf { format, .. } => Some(format),
            _ => None,
        })
        .collect();
    let decode = |format: &&String| Site::decode(format).expect("the front end wrote each format");
    let sites: Vec<Site> = formats.iter().map(decode).collect();

    let mut module = printing.clone();
    let index = ir::free_index(&module, contract);
    let library = library(index, &sites)?;
    let functions = ir::link(&mut module, &library);
    let uvec3 = ir::uvec(&mut module, VectorSize::Tri);
    let rewritten = ir::functions(&module).enumerate().map(|(position, function)| {
        let inputs = (position == module.functions.len()).then_some(uvec3);
        let (module, functions, formats, sites) = (&module, &functions, &formats, &sites[..]);
        ir::rewrite(function, &mut Record { module, functions, formats, sites, inputs })
    });
    let rewritten = rewritten.collect();
    ir::replace_functions(&mut module, rewritten);

    let mut contract = contract.clone();
    contract.bindings.push(Binding::words(index, "the log of its prints"));
    // naga has no way to the bits of an `f64` but through a `u64`.
    let has_f64 = sites.iter().any(|site| site.arguments.contains(&Scalar::F64));
    if has_f64 && let Err(at) = contract.features.binary_search(&Feature::Int64) {
        contract.features.insert(at, Feature::Int64);
    }
    Ok(Recording { module, contract, sites })
}

fn library(index: u32, sites: &[Site]) -> Result<Module, Diagnostic> {
    let layout = log::Layout::of(sites);
    let own =
        [("LOG_INDEX", index), ("RECORDS", layout.records), ("RECORD_WORDS", layout.record_words)];
    let mut text = "enable f16, wgpu_f64;\n".to_owned();
    for (name, value) in log::ALL.iter().chain(&own) {
        let _ = writeln!(text, "const {name} = {value};");
    }
    text.push_str(include_str!("log.wgsl"));
    for (ty, words) in WORDS {
        if sites.iter().any(|site| site.arguments.contains(&ty)) {
            let (ty, words) = (ty.name(), words.join("); cera_print_u32("));
            let _ = writeln!(text, "fn cera_print_{ty}(x: {ty}) {{ cera_print_u32({words}); }}");
        }
    }
    naga::front::wgsl::parse_str(&text)
        .map_err(|error| ir::failure("cannot compile the code that prints", &error))
}

struct Record<'a> {
    module: &'a Module,
    /// The library's, by name.
    functions: &'a HashMap<String, Handle<Function>>,
    /// One for each of the `sites`.
    formats: &'a naga::FastIndexSet<&'a String>,
    sites: &'a [Site],
    /// `vec3<u32>`, if this is the entry point.
    inputs: Option<Handle<Type>>,
}

impl Record<'_> {
    fn call(&self, body: &mut Body, name: &str, arguments: &[Handle<Expression>]) {
        let (function, arguments) = (self.functions[name], arguments.to_vec());
        body.push(Statement::Call { function, arguments, result: None });
    }
}

impl Rewrite for Record<'_> {
    fn begin(&mut self, body: &mut Body) {
        let Some(uvec3) = self.inputs else { return };
        let inputs = [
            ("cera_global_id", BuiltIn::GlobalInvocationId),
            ("cera_count", BuiltIn::NumWorkGroups),
        ];
        let inputs = inputs.map(|(name, which)| body.builtin(self.module, name, uvec3, which));
        self.call(body, "cera_log_begin", &inputs);
    }

    fn statement(&mut self, body: &mut Body, _: &Statement, new: Statement) {
        let Statement::DebugPrintf { format, arguments } = &new else { return body.push(new) };
        let place = self.formats.get_index_of(&format).expect("each format has been listed");
        let (site, number) = (&self.sites[place], body.u32(place as u32));
        if site.format.is_none() {
            return self.call(body, "cera_assert", &[number, arguments[0]]);
        }
        self.call(body, "cera_print", &[number]);
        for (&value, ty) in arguments.iter().zip(&site.arguments) {
            self.call(body, &format!("cera_print_{}", ty.name()), &[value]);
        }
    }
}
