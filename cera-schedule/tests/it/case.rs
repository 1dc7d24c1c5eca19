//! A kernel at one shape, with its data. The tests on a device include this file too.

use std::fmt::Write;

use cera_interp::Random;
use cera_schedule::{Limits, Params, Refusal, Scheduler, Shape};
use naga::Module;

/// A storage buffer of floats, or of vectors of them.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub name: &'static str,
    /// The floats in an element: 1 or 4.
    pub width: u32,
    pub len: u32,
    /// Whether the header states `len`.
    pub is_exact: bool,
    pub is_written: bool,
}

impl Buffer {
    pub fn input(name: &'static str, len: u32) -> Buffer {
        Buffer { name, width: 1, len, is_exact: true, is_written: false }
    }

    pub fn output(name: &'static str, len: u32) -> Buffer {
        Buffer { is_written: true, ..Buffer::input(name, len) }
    }
}

/// A kernel whose bindings are its buffers and then four integer params, `p.x` to `p.w`.
pub struct Case {
    /// With a header, which leaves the dispatch to the caller.
    pub source: String,
    pub module: Module,
    pub shape: Shape,
    pub buffers: Vec<Buffer>,
    pub params: [u32; 4],
}

impl Case {
    /// `body` has `id`, `group` and `lane`.
    pub fn on(
        buffers: Vec<Buffer>,
        declarations: &str,
        body: &str,
        params: [u32; 4],
        size: [u32; 3],
        dispatch: [u32; 3],
    ) -> Case {
        let (mut header, mut bindings, mut sizes) = (String::new(), String::new(), Vec::new());
        for (at, &Buffer { name, width, len, is_exact, is_written }) in (0..).zip(&buffers) {
            let element = if width == 1 { "f32" } else { "vec4<f32>" };
            let access = if is_written { "read_write" } else { "read" };
            let shape = if is_exact { format!("[{len}]") } else { String::new() };
            let stated = access.replace('_', "-");
            writeln!(header, "// binding {at}: {name} {element}, {stated} {shape}").unwrap();
            let variable = format!("var<storage, {access}> {name}: array<{element}>");
            writeln!(bindings, "@group(0) @binding({at}) {variable};").unwrap();
            sizes.extend(is_exact.then_some(((0, at), u64::from(4 * width * len))));
        }
        let (last, [x, y, z]) = (buffers.len() as u32, size);
        let source = format!(
            "{header}// binding {last}: params Params
struct Params {{ x: u32, y: u32, z: u32, w: u32 }}
{bindings}@group(0) @binding({last}) var<uniform> params: Params;
{declarations}
@compute @workgroup_size({x}, {y}, {z})
fn main(
    @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {{
// Run with {params:?} on {dispatch:?}.
let p = vec4u(params.x, params.y, params.z, params.w);
{body}
}}"
        );
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|it| panic!("{}", it.emit_to_string(&source)));
        let words = (0..).step_by(4).zip(params).collect();
        let shape = Shape {
            params: vec![Params { slot: Some((0, last)), words }],
            overrides: Vec::new(),
            dispatch,
            workgroup_size: size,
            sizes,
        };
        Case { source, module, shape, buffers, params }
    }

    pub fn scheduler(&self, limits: Limits) -> Result<Scheduler, Refusal> {
        Scheduler::new(&self.module, &self.shape, limits)
    }

    /// What each buffer holds before a launch: floats that `value` makes of random bits.
    pub fn contents(&self, value: fn(u64) -> f32) -> Vec<Vec<u8>> {
        let mut random = Random(1);
        let mut noise = || value(random.bits()).to_le_bytes();
        let fill = |it: &Buffer| (0..it.width * it.len).flat_map(|_| noise()).collect();
        self.buffers.iter().map(fill).collect()
    }

    /// Asserts that the buffers hold the same after a launch under `schedule` as after a plain one.
    #[track_caller]
    pub fn assert_same(&self, schedule: &str, found: &[Vec<u8>], plain: &[Vec<u8>]) {
        for ((buffer, found), plain) in self.buffers.iter().zip(found).zip(plain) {
            let floats = |bytes: &[u8]| {
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)))
            };
            for (at, (found, plain)) in floats(found).into_iter().zip(floats(plain)).enumerate() {
                assert!(
                    found.to_bits() == plain.to_bits(),
                    "{schedule}: float {at} of {} is {found:?}, not {plain:?}\n{}",
                    buffer.name,
                    self.source
                );
            }
        }
    }
}
