//! The module's variables. Each is declared when it is first used.

use std::rc::Rc;

use spirv::{BuiltIn, Decoration, StorageClass};

use super::Translator;
use super::body::Meaning;
use super::layout::{Form, Layout, Stored};
use super::memory::Place;
use super::module::Variable;
use super::refusal::{Result, damaged, feature};
use super::text::Id;
use super::types::{Length, Num, Type};
use super::values::list;
use super::words::Words;
use crate::front::Contents;

impl Translator<'_> {
    /// What the variable `id` stands for in the function at hand.
    pub(super) fn variable(&mut self, id: Id) -> Result<Meaning> {
        let variable = self.module.variables.get(&id).ok_or_else(damaged)?.clone();
        variable.ty.usable()?;
        self.module.vet(id, None)?;
        self.body.variables.insert(id);
        if variable.class == StorageClass::Input {
            let which = self.module.number((id, None), Decoration::BuiltIn);
            let text = self.built_in(which.and_then(BuiltIn::from_u32).ok_or_else(damaged)?)?;
            let num = variable.ty.num()?;
            return Ok(Meaning::Place(Place::plain(
                &variable.ty,
                Num::U32.times(num.len).convert(text, num),
            )));
        }
        if let Some(known) = self.variables.get(&id) {
            return Ok(known.clone());
        }
        let meaning = match variable.class {
            StorageClass::Private => Meaning::Place(self.own(id, &variable, "private")?),
            StorageClass::Workgroup if self.module.has(id, Decoration::Aliased) => {
                return Err(feature("a `shared` block that overlaps another"));
            }
            StorageClass::Workgroup => Meaning::Place(self.own(id, &variable, "workgroup")?),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant => {
                Meaning::Place(self.buffer(id, &variable)?)
            }
            StorageClass::UniformConstant => Meaning::Handle(self.handle(id, &variable)?),
            other => return Err(feature(format!("a variable in SPIR-V's `{other:?}` storage"))),
        };
        self.variables.insert(id, meaning.clone());
        Ok(meaning)
    }

    fn built_in(&mut self, which: BuiltIn) -> Result<String> {
        Ok(self.input(match which {
            BuiltIn::GlobalInvocationId => "global_invocation_id",
            BuiltIn::LocalInvocationId => "local_invocation_id",
            BuiltIn::LocalInvocationIndex => "local_invocation_index",
            BuiltIn::WorkgroupId => "workgroup_id",
            BuiltIn::NumWorkgroups => "num_workgroups",
            BuiltIn::SubgroupSize => "subgroup_size",
            BuiltIn::NumSubgroups => "num_subgroups",
            BuiltIn::SubgroupId => "subgroup_id",
            BuiltIn::SubgroupLocalInvocationId => "subgroup_invocation_id",
            other => return self.lane_mask(other),
        }))
    }

    /// A built-in input. The entry point has it as an argument, and keeps it for its callees.
    pub(super) fn input(&mut self, name: &'static str) -> String {
        self.body.inputs.insert(name);
        if self.body.is_entry { name.to_owned() } else { format!("kept_{name}") }
    }

    /// A variable that the host does not see.
    fn own(&mut self, id: Id, variable: &Variable, space: &str) -> Result<Place> {
        let name = format!("g{id}");
        let (ty, place) = if self.known.atomic.contains_key(&id) {
            let (stored, structs, ..) = self.lay_out(id, variable)?;
            structs.into_iter().for_each(|(name, text)| self.declare(&name, text));
            (stored.wgsl.clone(), Place::typed(&variable.ty, stored, name.clone()))
        } else if let (Type::Array { element, len, .. }, "workgroup") = (&*variable.ty, space) {
            let element = self.type_name(element)?;
            (self.array_name(&element, *len)?, Place::plain(&variable.ty, name.clone()))
        } else {
            (self.type_name(&variable.ty)?, Place::plain(&variable.ty, name.clone()))
        };
        self.declare(&name, format!("var<{space}> {name}: {ty};"));
        self.note_name(&name, id);
        Ok(place.in_variable(id))
    }

    /// Its stored type, the structs that this needs, whether WGSL takes it, and whether it has small scalars.
    #[expect(clippy::type_complexity)]
    fn lay_out(
        &mut self,
        id: Id,
        variable: &Variable,
    ) -> Result<(Rc<Stored>, Vec<(String, String)>, bool, bool)> {
        let atomics = self.known.atomic.get(&id).cloned().unwrap_or_default();
        let atomics: Vec<&[u32]> = atomics.iter().map(Vec::as_slice).collect();
        let mut layout = Layout::new(self, variable.class);
        let stored = layout.of(&variable.ty, &atomics)?;
        Ok((stored, layout.structs, layout.is_typed, layout.has_small_scalars))
    }

    fn buffer(&mut self, id: Id, variable: &Variable) -> Result<Place> {
        if matches!(*variable.ty, Type::Array { .. }) {
            return Err(feature("an array of buffers"));
        }
        let (stored, structs, is_typed, _) = self.lay_out(id, variable)?;
        let views = self.known.views.iter().find(|views| views.contains(&id)).cloned();
        if is_typed && views.is_none() {
            structs.into_iter().for_each(|(name, text)| self.declare(&name, text));
            let name = self.declare_buffer(id, &[id], &stored.wgsl, &stored)?;
            return Ok(Place::typed(&variable.ty, stored, name).in_variable(id));
        }
        let views: Vec<Id> = views.map_or(vec![id], |views| views.into_iter().collect());
        let words = self.words(&views)?;
        Ok(Place::in_words(&variable.ty, stored, words).in_variable(id))
    }

    /// The one array of words behind all `views` of a binding.
    ///
    /// The host sees the view with the finest elements, through which every byte can be reached.
    fn words(&mut self, views: &[Id]) -> Result<Words> {
        let (mut laid_out, mut is_atomic) = (Vec::new(), false);
        for &id in views {
            let (stored, _, _, has_small_scalars) =
                self.lay_out(id, &self.module.variables[&id].clone())?;
            // A part of a word is written without touching the rest, which may be another's.
            is_atomic |= self.known.atomic.contains_key(&id)
                || (has_small_scalars && self.known.written.contains(&id));
            laid_out.push((id, self.contents(&stored)?, stored));
        }
        let size = laid_out.iter().map(|(_, _, stored)| stored.size).max().unwrap_or(0);
        let finest = laid_out.into_iter().min_by_key(|(_, contents, stored)| match contents {
            Contents::Runtime { element, stride, .. } => (
                false,
                *stride,
                *element != cera_contract::Type::Scalar(cera_contract::Scalar::U32),
            ),
            Contents::Fixed(_) => (true, u32::MAX - stored.size, false),
        });
        let (id, _, stored) = finest.ok_or_else(damaged)?;
        let (class, len) = (self.module.variables[&id].class, size.div_ceil(4).max(1));
        let word = if is_atomic { "atomic<u32>" } else { "u32" };
        let ty = match class {
            StorageClass::Uniform => format!("array<vec4<u32>, {}>", len.div_ceil(4)),
            StorageClass::PushConstant => {
                let (name, members) =
                    (format!("Words{id}"), (0..len).map(|at| format!("m{at}: u32")));
                self.declare(&name, format!("struct {name} {{ {} }}", list(members)));
                name
            }
            _ if is_unsized(&stored) => format!("array<{word}>"),
            _ => format!("array<{word}, {len}>"),
        };
        let name = self.declare_buffer(id, views, &ty, &stored)?;
        Ok(Words { name, class, is_atomic, len })
    }

    fn declare_buffer(
        &mut self,
        id: Id,
        views: &[Id],
        ty: &str,
        stored: &Stored,
    ) -> Result<String> {
        let (name, variable) = (format!("g{id}"), &self.module.variables[&id]);
        let any_view = |test: &dyn Fn(Id) -> bool| views.iter().copied().any(test);
        let space = match variable.class {
            StorageClass::Uniform => "uniform",
            StorageClass::PushConstant => "immediate",
            _ if any_view(&|view| !self.is_read_only(view)) => "storage, read_write",
            _ => "storage, read",
        };
        let mut attributes = match variable.class {
            StorageClass::PushConstant => String::new(),
            _ => slot(variable)?,
        };
        for (decoration, attribute) in
            [(Decoration::Coherent, "@coherent "), (Decoration::Volatile, "@volatile ")]
        {
            if space.starts_with("storage") && any_view(&|view| self.is_qualified(view, decoration))
            {
                attributes.push_str(attribute);
            }
        }
        self.declare(&name, format!("{attributes}var<{space}> {name}: {ty};"));
        self.names.extend(self.variable_name(id).map(|source| (name.clone(), source)));
        self.buffers.insert(name.clone(), (self.contents(stored)?, self.notes(stored)));
        Ok(name)
    }

    /// Whether each member of the block `id` has `decoration`.
    fn on_members(&self, id: Id, decoration: Decoration) -> Vec<bool> {
        let Type::Struct { id, ref members } = *self.module.variables[&id].ty else {
            return Vec::new();
        };
        let has = |index| self.module.decoration((id, Some(index)), decoration).is_some();
        (0..members.len() as u32).map(has).collect()
    }

    fn is_read_only(&self, id: Id) -> bool {
        self.module.has(id, Decoration::NonWritable)
            || !self.on_members(id, Decoration::NonWritable).contains(&false)
    }

    /// Whether a variable, a member of it or an access to it is coherent, or volatile.
    pub(super) fn is_qualified(&self, id: Id, decoration: Decoration) -> bool {
        self.module.has(id, decoration)
            || self.on_members(id, decoration).contains(&true)
            || self.known.qualified.contains(&(id, decoration))
    }

    /// A block with no instance name goes by its only member, or else by its own name.
    pub(super) fn variable_name(&self, id: Id) -> Option<String> {
        // slangc has `entryPointParams.y` for a parameter, and `mesh.points` for a struct's member.
        let own = self.module.name(id, None);
        let own =
            own.map(|it| it.strip_prefix("entryPointParams.").unwrap_or(it).replace('.', "_"));
        own.or_else(|| match *self.module.variables.get(&id)?.ty {
            Type::Struct { id, ref members } if members.len() == 1 => {
                self.module.name(id, Some(0)).map(str::to_owned)
            }
            Type::Struct { id, .. } => self.struct_name(id),
            _ => None,
        })
    }
}

/// The attributes that bind `variable`.
pub(super) fn slot(variable: &Variable) -> Result<String> {
    let (group, index) = variable.slot.ok_or_else(|| feature("a resource with no binding"))?;
    Ok(format!("@group({group}) @binding({index}) "))
}

fn is_unsized(block: &Stored) -> bool {
    let Form::Members { members, .. } = &block.form else { return false };
    members
        .last()
        .is_some_and(|(_, last)| matches!(last.form, Form::Items { len: Length::Runtime, .. }))
}
