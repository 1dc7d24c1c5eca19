//! Runs a kernel on the interpreter, as written and under its schedules.

use cera_contract::{
    Access, Binding, BufferLayout, BufferSpace, Contract, Expr, Field, ParamsLocation, Plan,
    Resource, Scalar, Type,
};
use cera_interp::{Bound, Kernel, Launch, Memory, Options};
use cera_schedule::{Schedule, Scheduler};
use naga::Module;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::case::Buffer;
pub use crate::case::Case;

/// The floats in each buffer of [`Case::new`].
const LEN: u32 = 6000;

impl Case {
    /// A kernel that reads `a` and `b`, and updates `y`. The shape has only the length of `a`.
    pub fn new(
        declarations: &str,
        body: &str,
        params: [u32; 4],
        size: [u32; 3],
        dispatch: [u32; 3],
    ) -> Case {
        let [b, y] = [Buffer::input("b", LEN), Buffer::output("y", LEN)]
            .map(|buffer| Buffer { is_exact: false, ..buffer });
        Case::on(vec![Buffer::input("a", LEN), b, y], declarations, body, params, size, dispatch)
    }

    /// Checks each of `schedules`.
    pub fn compare(&self, scheduler: &Scheduler, schedules: &[Schedule]) {
        let expected = self.run(self.module.clone(), self.shape.dispatch, "plain");
        for schedule in schedules {
            let scheduled = scheduler
                .apply(schedule)
                .unwrap_or_else(|it| panic!("{schedule}: {it}\n{}", self.source));
            let found = self.run(scheduled.module, scheduled.grid, &schedule.to_string());
            self.assert_same(&schedule.to_string(), &found, &expected);
        }
    }

    fn run(&self, module: Module, dispatch: [u32; 3], name: &str) -> Vec<Vec<u8>> {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.unwrap_or_else(|it| panic!("{name}: {it:?}\n{}", self.source));
        let params = self.params.map(u32::to_le_bytes).concat();
        let workgroup_size = module.entry_points[0].workgroup_size;
        let plan = Plan { params: params.clone(), dispatch, workgroup_size };

        let mut buffers = self.contents(|bits| (bits % 2001) as f32 / 999.0 - 1.0);
        let bound =
            |(memory, bytes): (usize, &Vec<u8>)| Bound::Buffer { memory, range: 0..bytes.len() };
        let bindings = Vec::from_iter(buffers.iter().enumerate().map(bound));
        let mut memories =
            Vec::from_iter(buffers.iter_mut().map(|bytes| Memory { bytes, unwritten: None }));
        let launch = Launch {
            arguments: &params,
            lens: &Vec::from_iter(self.buffers.iter().map(|it| u64::from(it.len))),
            plan: &plan,
            bindings: &bindings,
            options: &Options { threads: 1, ..Options::default() },
        };
        let contract = contract(&self.buffers, workgroup_size);
        let outcome = Kernel::new(module, info, contract).run(launch, &mut memories);
        assert!(outcome.fault.is_none(), "{name}: {:?}\n{}", outcome.fault, self.source);
        buffers
    }
}

fn contract(buffers: &[Buffer], workgroup_size: [u32; 3]) -> Contract {
    let layout = |width| BufferLayout {
        space: BufferSpace::Storage,
        element: match width {
            1 => Type::Scalar(Scalar::F32),
            len => Type::Vector { scalar: Scalar::F32, len },
        },
        stride: 4 * width,
        head: None,
        code_stride: Some(4 * width),
        min_size: 4 * width,
        shape: None,
    };
    let bindings = buffers.iter().zip(0..).map(|(buffer, index)| Binding {
        group: 0,
        index,
        name: buffer.name.into(),
        access: if buffer.is_written { Access::ReadWrite } else { Access::Read },
        resource: Resource::Buffer(layout(buffer.width)),
    });
    let location = ParamsLocation::Uniform { group: 0, index: buffers.len() as u32 };
    Contract {
        name: "case".into(),
        entry: "main".into(),
        workgroup_size: workgroup_size.map(Expr::from),
        bindings: bindings.collect(),
        params: Some(cera_contract::Params {
            location,
            size: 16,
            fields: Vec::<Field>::new(),
            uniforms: Vec::new(),
        }),
        host: Vec::new(),
        overrides: Vec::new(),
        definitions: Vec::new(),
        requires: Vec::new(),
        assumes: Vec::new(),
        dispatch: Some([1, 1, 1].map(Expr::from)),
        features: Vec::new(),
    }
}
