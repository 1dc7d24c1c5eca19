//! A whole random program: its structs, buffers, functions and entry point.

use std::fmt::Write;
use std::rc::Rc;

use super::types::{Kind, Struct, Type, UINT};
use crate::Language::{self, Glsl, Slang, Wgsl};

/// More than a folding device allows on an axis.
pub const GROUPS: u32 = 5;
pub const INVOCATIONS: u32 = 4 * GROUPS;

/// What can be named at some point of the program.
#[derive(Clone)]
pub struct Variable {
    pub text: String,
    pub ty: Type,
    pub is_writable: bool,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// The type of each, and whether it is updated in place.
    pub parameters: Vec<(Type, bool)>,
    pub result: Type,
}

pub struct Writer {
    pub language: Language,
    pub rng: fastrand::Rng,
    pub out: String,
    pub structs: Vec<Rc<Struct>>,
    pub functions: Vec<Function>,
    pub scope: Vec<Variable>,
    /// The result of the function at hand, unless that is the entry point.
    pub result: Option<Type>,
    /// The statements that it may still get.
    pub budget: u32,
    names: u32,
}

pub fn write(language: Language, seed: u64) -> String {
    let (rng, out) = (fastrand::Rng::with_seed(seed), String::new());
    let (structs, functions, scope) = Default::default();
    let mut writer =
        Writer { language, rng, out, structs, functions, scope, result: None, budget: 0, names: 0 };
    writer.program();
    writer.out
}

impl Writer {
    pub fn line(&mut self, text: impl std::fmt::Display) {
        writeln!(self.out, "{text}").unwrap();
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn name_of(&self, ty: &Type) -> String {
        ty.name(self.language)
    }

    pub fn declare(&mut self, text: &str, ty: &Type, is_writable: bool) {
        self.scope.push(Variable { text: text.to_owned(), ty: ty.clone(), is_writable });
    }

    /// A type that a buffer can hold.
    pub fn any_type(&mut self, depth: u32) -> Type {
        let kind = self.pick(&[Kind::Float, Kind::Int, Kind::Uint]);
        let ty = match self.rng.u32(..if depth == 0 { 7 } else { 10 }) {
            0..3 => Type::Num(kind, 1),
            3..6 => Type::Num(kind, self.rng.u32(2..=4)),
            6 => Type::Matrix(self.rng.u32(2..=4), self.rng.u32(2..=4)),
            7 if !self.structs.is_empty() => Type::Struct(self.pick(&self.structs.clone())),
            _ => Type::Array(Rc::new(self.any_type(depth - 1)), self.rng.u32(1..=3)),
        };
        if ty.scalars() > 24 { self.any_type(0) } else { ty }
    }

    /// Declares a struct that starts with `first`, and has `more` members after those.
    fn structure(&mut self, name: &str, first: &[Type], more: u32, depth: u32) -> Type {
        let members: Vec<Type> =
            first.iter().cloned().chain((0..more).map(|_| self.any_type(depth))).collect();
        let mut fields = String::new();
        for (at, ty) in members.iter().enumerate() {
            let (ty, is_small) = (self.name_of(ty), matches!(ty, Type::Num(..)));
            let language = self.language;
            fields += &match language {
                // Plain wgpu forgets an `@align` where the struct is within another.
                Wgsl if name.starts_with("Outer") && self.one_in(5) => {
                    format!("@align(32) m{at}: {ty}, ")
                }
                Wgsl if is_small && self.one_in(5) => {
                    format!("@size({}) m{at}: {ty}, ", 4 * self.rng.u32(4..9))
                }
                Wgsl => format!("m{at}: {ty}, "),
                Slang if ty.contains('x') && !ty.contains('<') && self.one_in(3) => {
                    format!("row_major {ty} m{at}; ")
                }
                _ => format!("{ty} m{at}; "),
            };
        }
        self.line(format_args!("struct {name} {{ {fields}}};"));
        Type::Struct(Rc::new(Struct { name: name.to_owned(), members }))
    }

    fn program(&mut self) {
        if self.language == Glsl {
            self.line("#version 450\n#extension GL_EXT_scalar_block_layout : require\nlayout(local_size_x = 4) in;");
        }
        for _ in 0..self.rng.u32(..3) {
            let (name, more) = (self.fresh("Inner"), self.rng.u32(1..4));
            let Type::Struct(inner) = self.structure(&name, &[], more, 1) else { unreachable!() };
            self.structs.push(inner);
        }
        let every_kind = [UINT, Type::Num(Kind::Int, 1), Type::Num(Kind::Float, 1)];
        let (table, cell) =
            (self.structure("OuterTable", &[], 4, 2), self.structure("OuterCell", &[], 3, 2));
        // WGSL's uniforms take few arrays and structs.
        let params = self.structure("Params", &every_kind, 2, u32::from(self.language != Wgsl));
        self.buffers();
        self.declare("table", &table, false);
        self.declare("params", &params, false);
        let fixed = self.module_variables();
        for _ in 0..self.rng.u32(..4) {
            self.function(&fixed);
        }
        self.entry_point(&cell, &fixed);
    }

    fn buffers(&mut self) {
        let text = match self.language {
            Wgsl => "@group(0) @binding(0) var<storage, read> table: OuterTable;
                     @group(0) @binding(1) var<storage, read_write> y: array<u32>;
                     @group(0) @binding(2) var<uniform> params: Params;
                     @group(0) @binding(3) var<storage, read_write> cells: array<OuterCell>;"
                .to_owned(),
            Glsl => {
                let [a, b, c] = [(); 3].map(|()| {
                    format!(
                        "{}{}",
                        self.pick(&["std140", "std430", "scalar"]),
                        self.pick(&["", ", row_major"])
                    )
                });
                format!(
                    "layout(binding = 0, {a}) readonly buffer T {{ OuterTable table; }};
                     layout(binding = 1) buffer Y {{ uint y[]; }};
                     layout(binding = 2, {b}) uniform Args {{ Params params; }};
                     layout(binding = 3, {c}) buffer C {{ OuterCell cells[]; }};"
                )
            }
            Slang => format!(
                "[[vk::binding(0)]] StructuredBuffer<OuterTable> tables;\n#define table tables[0]
                 [[vk::binding(1)]] RWStructuredBuffer<uint> y;
                 [[vk::binding(2)]] ConstantBuffer<Params> params;
                 [[vk::binding(3)]] RWStructuredBuffer<OuterCell{}> cells;",
                self.pick(&["", "", "", "", ", ScalarDataLayout", ", Std140DataLayout"])
            ),
        };
        self.line(text);
    }

    /// A constant, whose type this gives, a specialisation constant, and each invocation's hash.
    /// WGSL has no override, as plain wgpu then fails on a part of a constant.
    fn module_variables(&mut self) -> Type {
        let ty = self.any_type(1);
        let (name, value, knob) = (self.name_of(&ty), self.constant(&ty), self.rng.u32(..9));
        self.line(match self.language {
            Wgsl => format!("const FIXED: {name} = {value};\nconst KNOB: u32 = {knob};\nvar<private> hash: u32 = KNOB + 1;"),
            Glsl => format!("const {name} FIXED = {value};\nlayout(constant_id = 0) const uint KNOB = {knob};\nuint hash = KNOB + 1u;"),
            Slang => format!("static const {name} FIXED = {value};\n[vk::constant_id(0)] const uint KNOB = {knob};\nstatic uint hash = 1;"),
        });
        self.declare("hash", &UINT, false);
        ty
    }

    /// Gives the function at hand its own copies of those constants. In WGSL, arithmetic on a
    /// constant itself may be an error.
    fn copy_constants(&mut self, fixed: &Type) {
        self.bind("let", "knob", &UINT, "KNOB");
        self.bind("let", "own", fixed, "FIXED");
        self.declare("knob", &UINT, false);
        self.declare("own", fixed, false);
    }

    fn function(&mut self, fixed: &Type) {
        let (name, result, outer) = (self.fresh("work"), self.any_type(1), self.scope.len());
        let parameters: Vec<(Type, bool)> =
            (0..self.rng.u32(1..4)).map(|_| (self.any_type(1), self.one_in(3))).collect();
        let mut declared = Vec::new();
        for (at, (ty, is_updated)) in parameters.iter().enumerate() {
            let name = self.name_of(ty);
            let (declaration, text) = match (self.language, is_updated) {
                (Wgsl, true) => (format!("a{at}: ptr<function, {name}>"), format!("(*a{at})")),
                (Wgsl, false) => (format!("a{at}: {name}"), format!("a{at}")),
                (_, true) => (format!("inout {name} a{at}"), format!("a{at}")),
                (_, false) => (format!("{name} a{at}"), format!("a{at}")),
            };
            self.declare(&text, ty, *is_updated || self.language != Wgsl);
            declared.push(declaration);
        }
        let (declared, returned) = (declared.join(", "), self.name_of(&result));
        self.line(match self.language {
            Wgsl => format!("fn {name}({declared}) -> {returned} {{"),
            _ => format!("{returned} {name}({declared}) {{"),
        });
        self.copy_constants(fixed);
        (self.result, self.budget) = (Some(result.clone()), 8);
        self.statements(Default::default());
        let value = self.stored(&result);
        self.line(format_args!("return {value};\n}}"));
        self.scope.truncate(outer);
        self.functions.push(Function { name, parameters, result });
    }

    fn entry_point(&mut self, cell: &Type, fixed: &Type) {
        self.line(match self.language {
            Wgsl => {
                "@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u,
                     @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {
                     hash ^= groups.x; _ = &table; _ = &cells;"
            }
            Glsl => {
                "void main() { uvec3 id = gl_GlobalInvocationID, group = gl_WorkGroupID;
                     hash ^= gl_NumWorkGroups.x;"
            }
            Slang => {
                "[shader(\"compute\")] [numthreads(4, 1, 1)]
                      void main(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID) {"
            }
        });
        // Half of Slang's programs go through its SPIR-V whatever they hold.
        if self.language == Slang && self.one_in(2) {
            self.line("GroupMemoryBarrier();");
        }
        self.line("hash = (hash + id.x) * 2654435761u + group.x + params.m0;");
        self.declare("id.x", &UINT, false);
        self.declare("cells[id.x]", cell, true);
        self.copy_constants(fixed);
        (self.result, self.budget) = (None, 24);
        while self.budget > 0 {
            self.statements(Default::default());
        }
        for variable in self.scope.clone() {
            self.observe(&variable.text, &variable.ty);
        }
        self.line("y[id.x] = hash;\n}");
    }
}
