//! A contract and a launch for a shader that has no header.

use cera_contract::{
    Access, Assumption, Binding, BufferLayout, BufferSpace, Contract, Override, Params,
    ParamsLocation, Resource, Sample, Scalar, Scope, Texture, TextureDimension, Type,
};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, ImageDimension, Module, ScalarKind, StorageAccess, TypeInner};

use crate::Trial;

pub struct Subject {
    pub module: Module,
    pub info: ModuleInfo,
    pub contract: Contract,
}

impl Subject {
    /// A buffer is `write` if its name starts with `out`, and has the elements of the innermost scalar.
    pub fn new(text: &str, groups: [u32; 3], assumes: &[&str]) -> Self {
        let module = naga::front::wgsl::parse_str(text);
        let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
        let used =
            module.global_variables.iter().filter(|it| !info.get_entry_point(0)[it.0].is_empty());
        let bindings = used.filter_map(|(_, global)| {
            let (slot, name) = (global.binding?, global.name.clone()?);
            let access = match global.space {
                _ if name.starts_with("out") => Access::Write,
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                    Access::ReadWrite
                }
                _ => Access::Read,
            };
            let resource = resource(&module, &module.types[global.ty].inner);
            Some(Binding { group: slot.group, index: slot.binding, name, access, resource })
        });
        let overrides = module.overrides.iter().filter_map(|(_, it)| {
            Some(Override { name: it.name.clone()?, id: it.id?, ty: Scalar::U32, default: None })
        });
        let assumes = assumes.iter().map(|text| {
            let condition: cera_contract::Expr = text.parse().unwrap();
            let buffer = condition.symbols().next().unwrap().to_owned();
            Assumption { buffer, condition }
        });
        let field =
            cera_contract::Field { name: "n".into(), ty: Type::Scalar(Scalar::U32), offset: 0 };
        let contract = Contract {
            name: "case".into(),
            entry: "main".into(),
            workgroup_size: module.entry_points[0].workgroup_size.map(Into::into),
            bindings: bindings.collect(),
            params: Some(Params {
                uniforms: Vec::new(),
                location: ParamsLocation::Immediate,
                size: 4,
                fields: vec![field],
            }),
            host: Vec::new(),
            overrides: overrides.collect(),
            definitions: Vec::new(),
            requires: Vec::new(),
            assumes: assumes.collect(),
            dispatch: Some(groups.map(Into::into)),
            features: Vec::new(),
        };
        Subject { module, info, contract }
    }

    /// The launch in which the param and every override are `n`, and every texture is `extent`.
    pub fn trial(&self, n: u32, lens: Vec<u64>, extent: [u32; 3]) -> Trial {
        let arguments = n.to_le_bytes().repeat(self.contract.arguments_size() / 4);
        let plan = Scope::new(&self.contract, &arguments, &lens).plan().unwrap();
        Trial { arguments, extents: vec![extent; lens.len()], lens, plan, id: [0; 3], data: 0 }
    }
}

fn resource(module: &Module, ty: &TypeInner) -> Resource {
    let scalar = match *ty {
        TypeInner::Sampler { comparison } => return Resource::Sampler { comparison },
        TypeInner::Image { dim, .. } => {
            let dimension =
                if dim == ImageDimension::D3 { TextureDimension::D3 } else { TextureDimension::D2 };
            return Resource::Texture(Texture {
                dimension,
                multisampled: false,
                sample: Sample::Uint,
                shape: None,
            });
        }
        TypeInner::Array { base, .. } => return resource(module, &module.types[base].inner),
        TypeInner::Struct { ref members, .. } => {
            return resource(module, &module.types[members[0].ty].inner);
        }
        TypeInner::Atomic(scalar) => scalar,
        _ => ty.scalar().unwrap(),
    };
    let scalar = match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 2) => Scalar::F16,
        (ScalarKind::Float, _) => Scalar::F32,
        (ScalarKind::Sint, _) => Scalar::I32,
        (_, 8) => Scalar::U64,
        _ => Scalar::U32,
    };
    Resource::Buffer(BufferLayout {
        space: BufferSpace::Storage,
        element: Type::Scalar(scalar),
        stride: scalar.size(),
        head: None,
        code_stride: None,
        min_size: 0,
        shape: None,
    })
}
