//! An edited shader takes the place of the running one, unless it is broken or has another contract.

use std::fs;
use std::time::{Duration, Instant};

use cera_runtime::{Bound, Buffer, Call, Kernel, wgpu};

use crate::*;

const AFFINE: &str = include_str!("../../shaders/affine.wgsl");
const BIAS: &str = "+ 1.0;";

/// `Affine`, following a copy of its shader.
struct Bench {
    gpu: Gpu,
    folder: tempfile::TempDir,
    name: &'static str,
    kernel: Kernel,
    x: Buffer<f32>,
}

impl Bench {
    fn new() -> Result<Self> {
        let gpu = sharing(GpuOptions::new().without_cache().reload(true))?;
        Self::on(gpu, Affine::kernel().clone(), "é affine.wgsl", AFFINE)
    }

    fn on(gpu: Gpu, kernel: Kernel, name: &'static str, text: &str) -> Result<Self> {
        let folder = tempfile::tempdir().unwrap();
        let kernel = kernel.reloaded_from(folder.path().join(name));
        let bench = Bench { x: gpu.upload(&[10.0])?, gpu, folder, name, kernel };
        bench.save(name, text);
        assert_eq!((bench.run()?, bench.gpu.reload()?), (21.0, vec![]));
        Ok(bench)
    }

    /// By a rename, so that the watching thread never sees half a file.
    fn save(&self, name: &str, text: &str) {
        let draft = self.folder.path().join("draft");
        fs::write(&draft, text).unwrap();
        fs::rename(draft, self.folder.path().join(name)).unwrap();
    }

    /// Saves the shader, and gives the refusal in the one report that follows.
    #[track_caller]
    fn edit(&self, text: &str) -> Option<String> {
        self.save(self.name, text);
        self.report()
    }

    #[track_caller]
    fn report(&self) -> Option<String> {
        let [reload] = self.gpu.reload().unwrap().try_into().unwrap();
        reload.refusal
    }

    /// The launch with `n = 1` and `gain = 2`.
    fn call<T>(&self, y: &mut Buffer<f32>, with: impl FnOnce(Call<'_>) -> T) -> T {
        let mut arguments = [1u32.to_le_bytes(), 2f32.to_le_bytes()].concat();
        arguments.resize(self.kernel.contract().arguments_size(), 0);
        with(Call::new(&self.kernel, &arguments, &[Bound::input(&self.x), Bound::output(y)]))
    }

    fn run(&self) -> Result<f32> {
        let mut y = self.gpu.zeros(1)?;
        self.call(&mut y, |call| self.gpu.launch(call))?;
        Ok(self.gpu.download(&y)?[0])
    }
}

#[test]
fn a_changed_body_is_swapped_in_and_a_broken_one_is_not() -> Result<()> {
    let bench = Bench::new()?;
    assert_eq!((bench.edit(&AFFINE.replace(BIAS, "+ 2.0;")), bench.run()?), (None, 22.0));
    let error = bench.edit(&AFFINE.replace(BIAS, "+ ;")).unwrap();
    assert!(error.contains("é affine.wgsl:15:"), "{error}");
    assert_eq!((bench.run()?, bench.gpu.reload()?), (22.0, vec![]));

    fs::remove_file(bench.folder.path().join(bench.name)).unwrap();
    assert!(bench.report().unwrap().contains("cannot read"));
    assert_eq!((bench.edit(AFFINE), bench.run()?), (None, 21.0));
    Ok(())
}

#[test]
fn a_changed_contract_is_named_and_refused() -> Result<()> {
    let bench = Bench::new()?;
    for (from, to, part) in [
        ("write  [n]", "write  [2*n]", "the binding `y`"),
        ("gain_bits", "scale_bits", "the params"),
        ("64", "32", "the workgroup size"),
        ("// Dispatch", "// Requires: n < 9\n// Dispatch", "`Requires:`"),
    ] {
        let error = bench.edit(&AFFINE.replace(from, to).replace(BIAS, "+ 2.0;")).unwrap();
        assert!(error.contains(&format!("the contract has changed in {part}")), "{error}");
        assert_eq!(bench.run()?, 21.0);
    }
    Ok(())
}

#[test]
fn an_include_is_followed_even_before_it_exists() -> Result<()> {
    let bench = Bench::new()?;
    let text = AFFINE.replace(BIAS, "+ BIAS;") + "#include \"bias.inc\"\n";
    assert!(bench.edit(&text).unwrap().contains("bias.inc"));
    for bias in [3.0, 4.0] {
        bench.save("bias.inc", &format!("const BIAS = {bias:?};"));
        assert_eq!((bench.report(), bench.run()?), (None, 20.0 + bias));
    }
    Ok(())
}

#[test]
fn new_code_has_the_fast_path_only_if_its_own_loops_end() -> Result<()> {
    let bench = Bench::new()?;
    let with = |code: &str| AFFINE.replace(BIAS, &format!("{BIAS} {code}"));
    for (code, fast_path, result) in [
        ("while y[0] < 30.0 { y[0] += 4.0; }", false, 33.0),
        ("for (var i = 0u; i < params.x; i++) { y[0] += 4.0; }", true, 25.0),
    ] {
        assert_eq!(bench.edit(&with(code)), None);
        let route = bench.call(&mut bench.gpu.zeros(1)?, |call| bench.gpu.route(call))?;
        assert_eq!((route.fast_path, bench.run()?), (fast_path, result));
    }
    Ok(())
}

#[test]
fn code_beyond_the_device_leaves_the_old_kernel_running() -> Result<()> {
    let options = GpuOptions::new().without_cache().limits(wgpu::Limits::default());
    let bench =
        Bench::on(options.reload(true).open()?, Affine::kernel().clone(), "a.wgsl", AFFINE)?;
    let text = AFFINE.replace(BIAS, "+ room[id.x];") + "var<workgroup> room: array<f32, 8192>;";
    assert_eq!((bench.edit(&text), bench.run()?), (None, 21.0));
    assert!(bench.report().unwrap().contains("max_compute_workgroup_storage_size"));
    Ok(())
}

#[test]
fn sequences_and_the_callers_own_passes_get_the_new_code() -> Result<()> {
    let bench = Bench::new()?;
    let (gpu, mut y) = (&bench.gpu, bench.gpu.zeros(1)?);
    bench.edit(&AFFINE.replace(BIAS, "+ 2.0;"));
    let sequence = bench.call(&mut y, |call| gpu.record(|| gpu.launch(call)))?;
    bench.edit(&AFFINE.replace(BIAS, "+ 3.0;"));
    gpu.replay(&sequence)?;
    assert_eq!(gpu.download(&y)?, [23.0]);

    bench.edit(&AFFINE.replace(BIAS, "+ 4.0;"));
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    bench.call(&mut y, |call| gpu.encode(&mut pass, call))?;
    drop(pass);
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(gpu.download(&y)?, [24.0]);
    Ok(())
}

#[test]
fn an_edit_is_noticed_without_being_asked_for() -> Result<()> {
    let bench = Bench::new()?;
    bench.save(bench.name, &AFFINE.replace(BIAS, "+ 2.0;"));
    let start = Instant::now();
    while bench.run()? != 22.0 {
        assert!(start.elapsed() < Duration::from_secs(120), "the edit was never swapped in");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

#[test]
fn slang_is_compiled_when_its_generated_file_is_behind() -> Result<()> {
    const SLANG: &str = "\
//   binding 0: x       f32, read   [n]
//   binding 1: y       f32, write  [n]
//   binding 2: params  (n, gain_bits)
// Dispatch: n workgroups of 1
[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
[[vk::binding(2)]] StructuredBuffer<uint2> params;
[shader(\"compute\")] [numthreads(1, 1, 1)]
void affine(uint3 id: SV_DispatchThreadID) { y[id.x] = x[id.x] * asfloat(params[0].y) + 1.0; }
";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.slang");
    fs::write(&path, SLANG).unwrap();
    let compiled = cera_compiler::program(&path, &Default::default()).unwrap();
    let gpu = sharing(GpuOptions::new().without_cache().sanitize(false).reload(true))?;
    let kernel = Kernel::new(compiled).reloaded_from(&path);
    let bench = Bench { x: gpu.upload(&[10.0])?, gpu, folder, name: "a.slang", kernel };
    assert_eq!(bench.run()?, 21.0);
    bench.gpu.reload()?;
    assert_eq!((bench.edit(&SLANG.replace(BIAS, "+ 2.0;")), bench.run()?), (None, 22.0));
    Ok(())
}

#[test]
fn a_launcher_knows_its_own_files_and_reloading_is_off_unless_asked_for() -> Result<()> {
    let gpu = sharing(GpuOptions::new().without_cache().reload(true))?;
    bump(&gpu, &mut gpu.zeros(1)?, 1)?;
    assert!(Bump::kernel().source().unwrap().ends_with("shaders/counter.wgsl"));
    assert_eq!(gpu.reload()?, []);
    let message = refusal(sharing(GpuOptions::new())?.reload());
    assert_eq!(message, "cannot reload: turn on `GpuOptions::reload`, or set CERA_RELOAD=1");
    Ok(())
}

#[test]
fn an_import_is_followed_before_it_exists_and_to_a_file_that_hides_it() -> Result<()> {
    let bench = Bench::new()?;
    fs::create_dir(bench.folder.path().join("lib")).unwrap();
    let text = AFFINE.replace(BIAS, "+ super::lib::bias::BIAS;");
    assert!(bench.edit(&text).unwrap().contains("super::lib::bias"));
    for (name, bias) in [("lib/bias.wgsl", 3.0), ("lib/bias.wgsl", 4.0), ("lib/bias.wesl", 5.0)] {
        bench.save(name, &format!("const BIAS = {bias:?};"));
        assert_eq!((bench.report(), bench.run()?), (None, 20.0 + bias));
    }
    Ok(())
}
