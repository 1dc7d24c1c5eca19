//! A property: whatever a shader's struct, the GPU finds each value where Rust has put it.
//!
//! The types exist only at compile time, so this writes seeded random shaders and one program that
//! uses them. The program numbers every scalar by its Rust path. Each shader reads them by their
//! WGSL paths, from its params and from a buffer, and stores them for Rust to read back.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const SHADERS: usize = 32;

#[derive(Clone, Debug)]
enum Type {
    Scalar(&'static str),
    Vector(&'static str, usize),
    Matrix { scalar: &'static str, columns: usize, rows: usize },
    Array(Box<Type>, usize),
    Struct(Vec<(Attribute, Type)>),
}

#[derive(Clone, Copy, Debug)]
enum Attribute {
    None,
    Align32,
    /// Only a field that is no array or struct is sure to fit.
    Size68,
}

/// With `uniform`, only the types that a uniform buffer can hold.
fn structs(uniform: bool) -> impl Strategy<Value = Type> {
    let scalar = || prop::sample::select(&["f32", "u32", "i32", "f16"][..]);
    let float = prop::sample::select(&["f32", "f16"][..]);
    let leaf = prop_oneof![
        scalar().prop_map(Type::Scalar),
        (scalar(), 2..=4usize).prop_map(|(scalar, len)| Type::Vector(scalar, len)),
        (float, 2..=4usize, 2..=4usize).prop_map(|(scalar, columns, rows)| Type::Matrix {
            scalar,
            columns,
            rows
        }),
    ];
    let of = move |inner: BoxedStrategy<Type>| {
        let attribute = prop_oneof![4 => Just(Attribute::None), 1 => Just(Attribute::Align32), 1 => Just(Attribute::Size68)];
        prop::collection::vec((attribute, inner), 1..5).prop_map(move |mut fields| {
            // There, structs and arrays start and end at multiples of 16 bytes.
            let mut after_whole = true;
            for (attribute, ty) in fields.iter_mut().filter(|_| uniform) {
                let is_whole = matches!(ty, Type::Array(..) | Type::Struct(_));
                if std::mem::replace(&mut after_whole, is_whole) || is_whole {
                    *attribute = Attribute::Align32;
                }
            }
            Type::Struct(fields)
        })
    };
    of(leaf
        .prop_recursive(2, 8, 3, move |inner| {
            let element = if uniform { of(inner.clone()).boxed() } else { inner.clone() };
            let array = (element, 1..4usize).prop_map(|(it, len)| Type::Array(it.into(), len));
            prop_oneof![array, of(inner)]
        })
        .boxed())
}

impl Type {
    /// Its WGSL name. The structs that it needs are added to `declared`.
    fn name(&self, declared: &mut Vec<String>) -> String {
        match self {
            Type::Scalar(scalar) => (*scalar).to_owned(),
            Type::Vector(scalar, len) => format!("vec{len}<{scalar}>"),
            Type::Matrix { scalar, columns, rows } => format!("mat{columns}x{rows}<{scalar}>"),
            Type::Array(element, len) => format!("array<{}, {len}>", element.name(declared)),
            Type::Struct(fields) => {
                let mut body = String::new();
                for (index, (attribute, ty)) in fields.iter().enumerate() {
                    let attribute = match (attribute, ty) {
                        (Attribute::Align32, _) => "@align(32) ",
                        (Attribute::None, _) | (_, Type::Array(..) | Type::Struct(_)) => "",
                        (Attribute::Size68, _) => "@size(68) ",
                    };
                    write!(body, " {attribute}m{index}: {},", ty.name(declared)).unwrap();
                }
                let name = format!("S{}", declared.len());
                declared.push(format!("struct {name} {{{body} }}"));
                name
            }
        }
    }

    /// The path to each scalar, which is the same in both languages, and its type.
    fn scalars(&self, path: &str) -> Vec<(String, &'static str)> {
        let each = |ty: &Type, len: usize| {
            (0..len).flat_map(|index| ty.scalars(&format!("{path}[{index}]"))).collect()
        };
        match self {
            Type::Scalar(scalar) => vec![(path.to_owned(), scalar)],
            Type::Vector(scalar, len) => each(&Type::Scalar(scalar), *len),
            Type::Matrix { scalar, columns, rows } => each(&Type::Vector(scalar, *rows), *columns),
            Type::Array(element, len) => each(element, *len),
            Type::Struct(fields) => (fields.iter().enumerate())
                .flat_map(|(index, (_, ty))| ty.scalars(&format!("{path}.m{index}")))
                .collect(),
        }
    }
}

fn shader(ty: &Type, space: &str) -> String {
    let mut declared = Vec::new();
    let name = ty.name(&mut declared);
    let paths = [ty.scalars("params.given"), ty.scalars("items[1]")].concat();
    let reads =
        paths.iter().enumerate().map(|(at, (path, _))| format!("seen[{at}] = f32({path});"));
    let stores = ty.scalars("").into_iter();
    let stores =
        stores.map(|(path, _)| format!("copies[params.first]{path} = params.given{path};"));
    format!(
        "//   binding 0: items   {name}, read   [2]
//   binding 1: copies  {name}, write  [2]
//   binding 2: seen    f32, write  [{count}]
//   binding 3: params  Params
// Dispatch: 1 workgroup of 1
enable f16;
{declared}
struct Params {{ first: u32, @align(32) given: {name} }}
@group(0) @binding(0) var<storage, read> items: array<{name}>;
@group(0) @binding(1) var<storage, read_write> copies: array<{name}>;
@group(0) @binding(2) var<storage, read_write> seen: array<f32>;
@group(0) @binding(3) var<{space}> params: Params;
@compute @workgroup_size(1) fn main() {{
{reads}
{stores}
}}
",
        count = paths.len(),
        stores = stores.collect::<Vec<_>>().join("\n"),
        declared = declared.join("\n"),
        reads = reads.collect::<Vec<_>>().join("\n"),
    )
}

fn test(ty: &Type, index: usize, shader: &Path) -> String {
    let (mut set, scalars) = (String::new(), ty.scalars("params.given"));
    for (at, (path, scalar)) in scalars.iter().enumerate() {
        let value = match *scalar {
            "f16" => format!("cera_runtime::f16::from_f32({}.0)", at + 1),
            _ => format!("{}{scalar}", at + 1),
        };
        writeln!(set, "{path} = {value};").unwrap();
    }
    format!(
        "{{
#[cera_runtime::kernel({shader:?})] struct K;
let mut params = KParams {{ first: 1, ..Default::default() }};
{set}let items = gpu.upload(&[Default::default(), params.given])?;
let (mut copies, mut seen) = (gpu.zeros(2)?, gpu.zeros(2 * {count})?);
// Once on the general pipeline, and once on the specialised one if there is one.
for _ in 0..2 {{
    gpu.clear(&mut seen)?;
    gpu.warm(|| gpu.launch(K {{ items: &items, copies: &mut copies, seen: &mut seen, params }}))?;
    let numbers: Vec<f32> = (1..={count}).chain(1..={count}).map(|n: u16| n.into()).collect();
    assert_eq!(gpu.download(&seen)?, numbers, \"shader {index}\");
    assert_eq!(gpu.download(&copies)?, [Default::default(), params.given], \"shader {index}\");
}}
}}
",
        count = scalars.len()
    )
}

/// Writes the shaders and the program into `folder`, and returns the program.
pub fn write(folder: &Path) -> PathBuf {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(7), ..Config::default() });
    let mut program =
        "fn main() -> cera_runtime::Result<()> {\nlet gpu = cera_runtime::Gpu::new()?;\n"
            .to_owned();
    for index in 0..SHADERS {
        let uniform = index % 2 == 0;
        let ty = structs(uniform).new_tree(&mut runner).unwrap().current();
        let path = folder.join(format!("layout{index}.wgsl"));
        fs::write(&path, shader(&ty, if uniform { "uniform" } else { "storage, read" })).unwrap();
        program += &test(&ty, index, &path);
    }
    let path = folder.join("layouts.rs");
    fs::write(&path, program + "Ok(())\n}\n").unwrap();
    path
}
