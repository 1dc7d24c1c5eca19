//! Functions and entry points. A function is translated when it is first called.

use std::collections::{BTreeMap, BTreeSet};

use spirv::{ExecutionMode, StorageClass};

use super::Translator;
use super::body::{Body, Meaning};
use super::memory::Place;
use super::module::{EntryPoint, SIZE_NAMES};
use super::refusal::{Result, damaged, feature};
use super::text::Id;
use super::texture::Handle;
use super::types::{Kind, Num, Type};
use super::values::{Value, list};

/// A function that has been written, and what it and its callees use.
#[derive(Clone)]
pub(super) struct Callee {
    name: String,
    variables: BTreeSet<Id>,
    inputs: BTreeSet<&'static str>,
}

/// A function, and the textures and samplers that it is given. It is written once for each such set.
pub(super) type Instance = (Id, Vec<[Option<Id>; 2]>);

impl Translator<'_> {
    /// Translates `OpFunctionCall`.
    pub(super) fn call(&mut self, operands: &[u32]) -> Result<()> {
        let &[ty, id, function, ref given @ ..] = operands else { return Err(damaged()) };
        let (mut arguments, mut handles) = (Vec::new(), Vec::new());
        for &argument in given {
            match self.meaning(argument)? {
                Meaning::Value(value) => arguments.push(value.text),
                Meaning::Handle(handle) => handles.push(handle),
                Meaning::Place(_) => {
                    let place = self.place(argument)?;
                    self.found.held.extend(place.local.map(|local| (local, None)));
                    arguments.push(format!("&{}", place.reference().ok_or_else(shared_pointer)?));
                }
            }
        }
        let Callee { name, variables, inputs } = self.callee(function, handles)?;
        self.body.variables.extend(variables);
        self.body.callee_inputs.extend(inputs);
        let (ty, call) = (self.module.ty(ty)?, format!("{name}({})", list(arguments)));
        if let Type::Void = *ty {
            self.body.push(call + ";");
            return Ok(());
        }
        self.define(id, &ty, call)
    }

    fn callee(&mut self, id: Id, handles: Vec<Handle>) -> Result<Callee> {
        let key = handles.iter().map(|handle| [handle.texture.map(|(id, _)| id), handle.sampler]);
        let instance = (id, key.collect());
        if let Some(known) = self.callees.get(&instance) {
            return known.clone().ok_or_else(|| feature("a function that calls itself"));
        }
        self.callees.insert(instance.clone(), None);
        let caller = std::mem::replace(&mut self.body, Body::new(id, false));
        self.body.line = caller.line.clone();
        let signature = self.parameters(id, handles)?;
        let result = self.statements(id)?;
        let mut body = std::mem::replace(&mut self.body, caller);

        let name = self.fresh_name("f");
        self.note_name(&name, id);
        self.write_function(format!("fn {name}({signature}){result}"), &mut body);
        body.inputs.append(&mut body.callee_inputs);
        let callee = Callee { name, variables: body.variables, inputs: body.inputs };
        self.callees.insert(instance, Some(callee.clone()));
        Ok(callee)
    }

    /// Gives each parameter its meaning, and lists those that WGSL's function has.
    fn parameters(&mut self, function: Id, handles: Vec<Handle>) -> Result<String> {
        let (mut handles, mut declared) = (handles.into_iter(), Vec::new());
        for &(ty, id) in &self.module.functions.get(&function).ok_or_else(damaged)?.parameters {
            let (ty, name) = (self.module.ty(ty)?, format!("a{id}"));
            let meaning = match ty.usable()? {
                Type::Pointer { class: StorageClass::UniformConstant, .. }
                | Type::Image(_)
                | Type::Sampler
                | Type::Combined(_) => Meaning::Handle(handles.next().ok_or_else(damaged)?),
                Type::Pointer {
                    class: class @ (StorageClass::Function | StorageClass::Private),
                    to,
                } => {
                    let space = format!("{class:?}").to_lowercase();
                    declared.push(format!("{name}: ptr<{space}, {}>", self.type_name(to)?));
                    Meaning::Place(Place::plain(to, format!("(*{name})")))
                }
                Type::Pointer { .. } => return Err(shared_pointer()),
                _ => {
                    declared.push(format!("{name}: {}", self.type_name(&ty)?));
                    Meaning::Value(Value { text: name.clone(), ty })
                }
            };
            self.note_name(&name, id);
            self.body.results.insert(id, Ok(meaning));
        }
        Ok(list(declared))
    }

    /// Translates the function's blocks, and gives the end of its signature.
    fn statements(&mut self, id: Id) -> Result<String> {
        let function = self.module.functions.get(&id).ok_or_else(damaged)?;
        self.region(Some(function.first))?;
        let result = self.module.ty(function.result)?;
        if let Type::Void = *result {
            return Ok(String::new());
        }
        let name = self.type_name(&result)?;
        // WGSL does not see that an end cannot be reached.
        if self.body.lines.last().is_none_or(|(line, _)| !line.starts_with("return")) {
            self.body.push(format!("return {name}();"));
        }
        Ok(format!(" -> {name}"))
    }

    fn write_function(&mut self, head: String, body: &mut Body) {
        self.lines.push((head + " {", body.lines.first().and_then(|(_, line)| line.clone())));
        self.lines.extend(body.finish());
        self.lines.push(("}".to_owned(), None));
    }

    pub(super) fn entry_point(&mut self, entry: &EntryPoint<'_>) -> Result<()> {
        self.body = Body::new(entry.function, true);
        let mut size = self.workgroup_size(entry)?;
        self.statements(entry.function)?;
        self.initialise_variables()?;
        self.note_views();

        let mut body = std::mem::take(&mut self.body);
        let (mut arguments, mut start) = (Vec::new(), Vec::new());
        let mut inputs = &body.inputs | &body.callee_inputs;
        let derived = derived_inputs(&mut inputs, &mut size);
        for input in inputs {
            let ty = Num::U32.times(if input.contains("subgroup") || input.ends_with("index") {
                1
            } else {
                3
            });
            match derived.get(input) {
                Some(value) => start.push(format!("let {input} = {value};")),
                None => arguments.push(format!("@builtin({input}) {input}: {ty}")),
            }
            if body.callee_inputs.contains(input) {
                self.declare(input, format!("var<private> kept_{input}: {ty};"));
                start.push(format!("kept_{input} = {input};"));
            }
        }
        body.prologue.splice(0..0, start.into_iter().map(|line| (line, None)));
        let name = self.fresh_name("entry");
        self.names.insert(name.clone(), entry.name.clone());
        let head =
            format!("@compute @workgroup_size({}) fn {name}({})", list(size), list(arguments));
        self.write_function(head, &mut body);
        Ok(())
    }

    /// Sets the private variables that the entry point uses. WGSL could not take every initialiser.
    fn initialise_variables(&mut self) -> Result<()> {
        for id in self.body.variables.clone() {
            let variable = &self.module.variables[&id];
            if let (StorageClass::Private, Some(value)) = (variable.class, variable.initialiser) {
                let statement = format!("g{id} = {};", self.value(value)?);
                self.body.prologue.push((statement, None));
            }
        }
        Ok(())
    }

    /// Notes the buffers that the entry point uses at one binding.
    fn note_views(&mut self) {
        let mut by_slot: BTreeMap<_, BTreeSet<Id>> = BTreeMap::new();
        for id in &self.body.variables {
            let variable = &self.module.variables[id];
            if matches!(variable.class, StorageClass::Uniform | StorageClass::StorageBuffer) {
                by_slot.entry((variable.slot, variable.class as u32)).or_default().insert(*id);
            }
        }
        for mut views in by_slot.into_values().filter(|views| views.len() > 1) {
            let known = &mut self.found.views;
            let overlapping: Vec<_> =
                known.extract_if(.., |other| !other.is_disjoint(&views)).collect();
            views.extend(overlapping.into_iter().flatten());
            known.push(views);
        }
    }

    fn workgroup_size(&mut self, entry: &EntryPoint<'_>) -> Result<Vec<String>> {
        let module = self.module;
        let mut ids = module.workgroup_size();
        let mut fixed = None;
        for &(mode, operands) in &entry.modes {
            match mode {
                ExecutionMode::LocalSize => fixed = Some(operands),
                ExecutionMode::LocalSizeId => ids = ids.or(Some(operands)),
                other => return Err(feature(format!("the execution mode `{other:?}`"))),
            }
        }
        let Some(ids @ &[_, _, _]) = ids else {
            let fixed = fixed.filter(|axes| axes.len() == 3).ok_or_else(damaged)?;
            return Ok(fixed.iter().map(u32::to_string).collect());
        };
        let mut axes = Vec::new();
        for (&id, name) in ids.iter().zip(SIZE_NAMES) {
            axes.push(match module.integer(id) {
                Some(fixed) => Err(fixed),
                None => {
                    let size = self.size(id)?;
                    self.names.entry(size.text.clone()).or_insert_with(|| name.to_owned());
                    Ok(size)
                }
            });
        }
        // WGSL wants one sign for all three.
        let is_unsigned = |size: &Value| size.ty.num().is_ok_and(|num| num.kind == Kind::Uint);
        let num = if axes.iter().flatten().any(is_unsigned) { Num::U32 } else { Num::I32 };
        axes.iter()
            .map(|axis| {
                axis.as_ref().map_or_else(|fixed| Ok(fixed.to_string()), |size| size.to(num))
            })
            .collect()
    }
}

/// The value of each of the `inputs` that cannot be an argument.
///
/// wgpu tells the index of a lane or of a subgroup only in a workgroup that is one row. Lanes can be
/// counted. For a subgroup's index the rows are joined, and the coordinates are computed.
fn derived_inputs(
    inputs: &mut BTreeSet<&'static str>,
    size: &mut Vec<String>,
) -> BTreeMap<&'static str, String> {
    if size[1..] == ["1", "1"] {
        return BTreeMap::new();
    }
    if !inputs.contains("subgroup_id") {
        return [("subgroup_invocation_id", "subgroupExclusiveAdd(1u)".to_owned())].into();
    }
    let [x, y, z] = [0, 1, 2].map(|axis| format!("u32({})", size[axis]));
    *size = vec![format!("{x} * {y} * {z}")];
    let index = "local_invocation_index";
    inputs.extend([index, "workgroup_id"]);
    let local = format!("vec3({index} % {x}, {index} / {x} % {y}, {index} / ({x} * {y}))");
    let global = format!("workgroup_id * vec3({x}, {y}, {z}) + {local}");
    [("local_invocation_id", local), ("global_invocation_id", global)].into()
}

fn shared_pointer() -> super::refusal::Refusal {
    feature("a reference to a buffer or to shared memory, as an argument,")
}
