//! A specialised pipeline runs only once it has given the general one's bits.
//!
//! No driver is sure to miscompile, so each kernel here gets the specialisable text of another.

use cera_runtime::{Bound, Buffer, Call, Kernel};

use crate::*;

const N: usize = 64;

/// A kernel that runs `general` for each `i`, and `special` once it is specialised.
fn two_faced(general: &str, special: &str) -> Kernel {
    let program = |code: &str| {
        program(&format!(
            "//   binding 0: x  f32, read  [n]
//   binding 1: k  u32, read  [n]
//   binding 2: y  f32, read-write  [n]
//   binding 3: params  Params
// Dispatch: n workgroups of 1
struct Params {{ n: u32, gain: f32 }}
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> k: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3<u32>) {{
    let i = id.x;
    if i >= params.n {{ return; }}
    let v = x[i] * params.gain;
    let count = k[i];
    {code}
}}"
        ))
    };
    let specialisable = program(special).specialisable;
    Kernel::new(cera_runtime::contract::Program { specialisable, ..program(general) })
}

struct Data {
    x: Buffer<f32>,
    k: Buffer<u32>,
    y: Buffer<f32>,
    gain: f32,
}

impl Data {
    fn new(gpu: &Gpu, x: f32, k: u32, gain: f32) -> Result<Self> {
        Ok(Data { x: gpu.upload(&[x; N])?, k: gpu.upload(&[k; N])?, y: gpu.zeros(N)?, gain })
    }

    fn call<T>(&mut self, kernel: &Kernel, with: impl FnOnce(Call<'_>) -> T) -> T {
        let arguments = [(N as u32).to_le_bytes(), self.gain.to_le_bytes()].concat();
        let bindings = [Bound::input(&self.x), Bound::input(&self.k), Bound::output(&mut self.y)];
        with(Call::new(kernel, &arguments, &bindings))
    }

    /// Launches once, and says whether the next launch is specialised.
    fn warm(&mut self, gpu: &Gpu, kernel: &Kernel) -> Result<bool> {
        self.call(kernel, |call| {
            gpu.warm(|| gpu.launch(call))?;
            gpu.route(call).map(|route| route.specialised || route.pinned)
        })
    }
}

#[test]
fn zeros_hide_no_difference() -> Result<()> {
    let gpu = unsanitized();
    for (general, special) in [
        // The last bit of one element.
        ("y[i] = v;", "y[i] = v * select(1.0, 1.0000001, i == 63u);"),
        ("y[i] = log(v - 0.125);", "y[i] = log(v - 0.125) * 1.000001;"),
        ("y[i] = min(v, 0.0);", "y[i] = min(v, 0.0) * 2.0;"),
        ("y[i] = f32(count * 3u);", "y[i] = f32(count * 5u);"),
        ("y[i] *= 3.0;", "y[i] *= 5.0;"),
    ] {
        let mut zeros = Data::new(&gpu, 0.0, 0, 0.0)?;
        assert!(!zeros.warm(&gpu, &two_faced(general, special))?, "{special}");
    }
    assert!(Data::new(&gpu, 0.0, 0, 0.0)?.warm(&gpu, &two_faced("y[i] = v;", "y[i] = v;"))?);
    Ok(())
}

#[test]
fn a_difference_on_the_launchs_own_data_is_never_run() -> Result<()> {
    let gpu = unsanitized();
    let kernel = two_faced("y[i] += v;", "y[i] += v + f32(count == 12345u);");
    let mut data = Data::new(&gpu, 1.0, 12345, 1.0)?;
    for _ in 0..3 {
        data.call(&kernel, |call| (0..200).try_for_each(|_| gpu.launch(call)))?;
        gpu.settle();
    }
    assert!(!data.warm(&gpu, &kernel)?);
    assert_eq!(gpu.download(&data.y)?, [601.0; N]);
    assert_eq!((gpu.download(&data.x)?, gpu.download(&data.k)?), (vec![1.0; N], vec![12345; N]));
    Ok(())
}

#[test]
fn data_that_steer_a_loop_are_kept_and_waited_for() -> Result<()> {
    let gpu = unsanitized();
    // With any count but 0 or 3 this takes billions of rounds.
    let code = |step| format!("for (var j = 0u; j != count; j += 3u) {{ y[i] += v * {step}; }}");
    for (step, adopted) in [("1.0", true), ("2.0", false)] {
        let kernel = two_faced(&code("1.0"), &code(step));
        let mut data = Data::new(&gpu, 1.0, 0, 1.0)?;
        assert!(!data.warm(&gpu, &kernel)?);
        gpu.write(&mut data.k, &[3; N])?;
        data.call(&kernel, |call| (0..70).try_for_each(|_| gpu.launch(call)))?;
        gpu.write(&mut data.k, &[1; N])?;
        gpu.flush()?;
        gpu.settle();
        assert_eq!(data.call(&kernel, |call| gpu.route(call))?.specialised, adopted);
    }
    Ok(())
}

#[test]
fn an_encoded_launch_and_a_tuned_one_are_tried_too() -> Result<()> {
    let gpu = unsanitized();
    for (special, adopted) in [("y[i] += v;", true), ("y[i] += v + v;", false)] {
        let [encoded, tuned] = [(); 2].map(|()| two_faced("y[i] += v;", special));
        let (mut data, mut own) = (Data::new(&gpu, 1.0, 1, 1.0)?, OwnPass::new(&gpu));
        data.call(&encoded, |call| gpu.warm(|| gpu.encode(&mut own.pass, call)))?;
        own.submit(&gpu);
        let signature = [adopted.into()];
        data.call(&tuned, |call| gpu.tune("twice", &signature, &[0, 1], |_| gpu.launch(call)))?;
        for kernel in [&encoded, &tuned] {
            assert_eq!(data.call(kernel, |call| gpu.route(call))?.specialised, adopted);
        }
        assert_eq!(gpu.download(&data.y)?, [2.0; N]);
    }
    Ok(())
}

#[test]
fn the_log_tells_what_became_of_each_pipeline() -> Result<()> {
    if is_child() {
        tracing_subscriber::fmt().with_writer(std::io::stderr).init();
        let gpu = unsanitized();
        let mut broken = two_faced("y[i] = v;", "y[i] = v;").program().clone();
        broken.specialisable.as_mut().unwrap().wgsl = "no shader".into();
        let steered = "for (var j = 0u; j < count; j++) { y[i] += v; }";
        for kernel in [
            two_faced("y[i] = v;", "y[i] = v;"),
            two_faced("y[i] = v;", "y[i] = v + v;"),
            Kernel::new(broken),
            two_faced(steered, steered),
        ] {
            Data::new(&gpu, 1.0, 0, 1.0)?.warm(&gpu, &kernel)?;
        }
        return Ok(());
    }
    let log = child(&[]);
    for (event, detail) in [
        (": background compile ", "failed=false"),
        (": adopted ", "signature=[64] pinned=false"),
        (": not adopted ", "its bits differ from the general pipeline's on "),
        (": not adopted ", "it does not compile: "),
        (": not adopted yet ", "an input of zeros"),
    ] {
        let tells = |line: &str| [event, "kernel=", detail].iter().all(|it| line.contains(it));
        assert!(log.lines().any(tells), "{event} {detail}\n{log}");
    }
    Ok(())
}
