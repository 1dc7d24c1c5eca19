//! Runs a kernel on the interpreter, as written and under its schedules.

use cera_contract::{
    Access, Binding, BufferLayout, BufferSpace, Contract, Expr, Field, ParamsLocation, Plan,
    Resource, Scalar, Type,
};
use cera_interp::{Bound, Kernel, Launch, Memory, Options, Random};
use cera_schedule::{Limits, Params, Refusal, Schedule, Scheduler, Shape};
use naga::Module;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// The floats in each buffer.
pub const LEN: usize = 6000;

/// A kernel that reads `a` and `b`, updates `y`, and has the params `p.x` to `p.w`.
pub struct Case {
    pub source: String,
    module: Module,
    shape: Shape,
}

impl Case {
    /// `body` has `id`, `group` and `lane`.
    pub fn new(
        declarations: &str,
        body: &str,
        params: [u32; 4],
        size: [u32; 3],
        dispatch: [u32; 3],
    ) -> Case {
        let [x, y, z] = size;
        let source = format!(
            "@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> p: vec4u;
{declarations}
@compute @workgroup_size({x}, {y}, {z})
fn main(
    @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {{
{body}
}}"
        );
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|it| panic!("{}", it.emit_to_string(&source)));
        let words = (0..).step_by(4).zip(params).collect();
        let shape = Shape {
            params: Some(Params { slot: Some((0, 3)), words }),
            overrides: Vec::new(),
            dispatch,
            workgroup_size: size,
            sizes: vec![((0, 0), 4 * LEN as u64)],
        };
        Case {
            source: format!("{source}\n// p = {params:?}, dispatch {dispatch:?}"),
            module,
            shape,
        }
    }

    pub fn scheduler(&self, limits: Limits) -> Result<Scheduler, Refusal> {
        Scheduler::new(&self.module, &self.shape, limits)
    }

    /// Checks each of `schedules`.
    pub fn compare(&self, scheduler: &Scheduler, schedules: &[Schedule]) {
        let expected = self.run(self.module.clone(), self.shape.dispatch, "plain");
        for schedule in schedules {
            let scheduled = scheduler
                .apply(schedule)
                .unwrap_or_else(|it| panic!("{schedule}: {it}\n{}", self.source));
            let found = self.run(scheduled.module, scheduled.grid, &schedule.to_string());
            let differs = expected.chunks(4).zip(found.chunks(4)).position(|(a, b)| a != b);
            assert_eq!(differs, None, "{schedule}\n{}", self.source);
        }
    }

    fn run(&self, module: Module, dispatch: [u32; 3], name: &str) -> Vec<u8> {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.unwrap_or_else(|it| panic!("{name}: {it:?}\n{}", self.source));
        let words = &self.shape.params.as_ref().unwrap().words;
        let params: Vec<u8> = words.iter().flat_map(|it| it.1.to_le_bytes()).collect();
        let workgroup_size = module.entry_points[0].workgroup_size;
        let plan = Plan { params: params.clone(), dispatch, workgroup_size };

        let mut random = Random(1);
        let mut noise = || ((random.bits() % 2001) as f32 / 999.0 - 1.0).to_le_bytes();
        let mut buffers = [(); 3].map(|()| Vec::from_iter((0..LEN).flat_map(|_| noise())));
        let mut memories = buffers.each_mut().map(|bytes| Memory { bytes, unwritten: None });
        let launch = Launch {
            arguments: &params,
            lens: &[LEN as u64; 3],
            plan: &plan,
            bindings: &[0, 1, 2].map(|memory| Bound::Buffer { memory, range: 0..4 * LEN }),
            options: &Options { threads: 1, ..Options::default() },
        };
        let outcome =
            Kernel::new(module, info, contract(workgroup_size)).run(launch, &mut memories);
        assert!(outcome.fault.is_none(), "{name}: {:?}\n{}", outcome.fault, self.source);
        let [_, _, y] = buffers;
        y
    }
}

fn contract(workgroup_size: [u32; 3]) -> Contract {
    let layout = BufferLayout {
        space: BufferSpace::Storage,
        element: Type::Scalar(Scalar::F32),
        stride: 4,
        head: None,
        code_stride: Some(4),
        min_size: 4,
        shape: None,
    };
    let bindings =
        [("a", Access::Read), ("b", Access::Read), ("y", Access::ReadWrite)].into_iter().zip(0..);
    let bindings = bindings.map(|((name, access), index)| Binding {
        group: 0,
        index,
        name: name.into(),
        access,
        resource: Resource::Buffer(layout.clone()),
    });
    let location = ParamsLocation::Uniform { group: 0, index: 3 };
    Contract {
        name: "case".into(),
        entry: "main".into(),
        workgroup_size: workgroup_size.map(Expr::from),
        bindings: bindings.collect(),
        params: Some(cera_contract::Params { location, size: 16, fields: Vec::<Field>::new() }),
        host: Vec::new(),
        overrides: Vec::new(),
        definitions: Vec::new(),
        requires: Vec::new(),
        assumes: Vec::new(),
        dispatch: Some([1, 1, 1].map(Expr::from)),
        features: Vec::new(),
    }
}
