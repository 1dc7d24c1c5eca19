//! Slices that start anywhere or share a buffer give what whole buffers give, and reach nothing else.

use std::ops::Range;

use cera_runtime::{Bound, Call, Kernel, f16};

use crate::*;

#[kernel("chatty.wgsl")]
struct Chatty;

const GUARD: u32 = 0xdead_beef;

/// `y` from `x`, with `n` in the params and the arrays of these types.
fn source([x, y]: [&str; 2], dispatch: &str, body: &str) -> String {
    format!(
        "// binding 0: x  read
         // binding 1: y  read-write
         // binding 2: params (n, _)
         // Dispatch: {dispatch} workgroups of 4

         struct Item {{ parts: array<u32, 3> }}
         struct Wrapped {{ all: array<u32> }}
         @group(0) @binding(0) var<storage, read> x: {x};
         @group(0) @binding(1) var<storage, read_write> y: {y};
         @group(0) @binding(2) var<uniform> params: vec2<u32>;
         @compute @workgroup_size(4)
         fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
                 @builtin(local_invocation_id) lane: vec3u, @builtin(num_workgroups) groups: vec3u) {{
             let n = params.x;
             let i = id.x;
             {body}
         }}"
    )
}

const WORDS: [&str; 2] = ["array<u32>"; 2];
const EACH: &str = "ceil(n / 4)";
const REVERSE: &str =
    "if i < n { y[i] = x[n - 1u - i] * 3u + arrayLength(&x) + 7u * arrayLength(&y); }";

fn kernel(types: [&str; 2], dispatch: &str, body: &str) -> Kernel {
    Kernel::new(program(&source(types, dispatch, body)))
}

/// How a test hands over a call.
type Way<'a> = &'a dyn Fn(&Gpu, Call<'_>) -> Result<()>;

fn direct(gpu: &Gpu, call: Call<'_>) -> Result<()> {
    gpu.launch(call)
}

/// Runs `kernel` on the words `x` and `y` of one buffer, or of two, and compares all of it with a
/// launch on whole buffers.
fn compare(
    (gpu, way): (&Gpu, Way<'_>),
    kernel: &Kernel,
    n: u32,
    [x, y]: [Range<usize>; 2],
    is_shared: bool,
) -> Result<()> {
    let arguments = [n.to_le_bytes(), [0; 4]].concat();
    let mut words = vec![GUARD; x.end.max(y.end) + 70];
    x.clone().chain(y.clone()).for_each(|at| words[at] = at as u32 * 11 + 1);
    let (input, mut output) = (gpu.upload(&words[x.clone()])?, gpu.upload(&words[y.clone()])?);
    gpu.launch(Call::new(kernel, &arguments, &[Bound::input(&input), Bound::output(&mut output)]))?;

    let mut target = gpu.upload(&words)?;
    let source = if is_shared { gpu.wrap(target.raw().clone())? } else { gpu.upload(&words)? };
    let (read, mut written) = (source.slice(x.clone())?, target.slice_mut(y.clone())?);
    way(gpu, Call::new(kernel, &arguments, &[Bound::input(&read), Bound::output(&mut written)]))?;
    words[y.clone()].copy_from_slice(&gpu.download(&output)?);
    assert_eq!(gpu.download(&target)?, words, "x at {x:?}, y at {y:?}, shared: {is_shared}");
    Ok(())
}

/// Apart, in one block of 256 bytes in either order, and in two.
fn placings(gpu: &Gpu, way: Way<'_>, kernel: &Kernel) -> Result<()> {
    for (x, y, is_shared) in
        [(1, 67, false), (0, 3, false), (3, 13, true), (70, 60, true), (0, 128, true)]
    {
        compare((gpu, way), kernel, 10, [x..x + 10, y..y + 10], is_shared)?;
    }
    Ok(())
}

#[test]
fn each_way_to_launch() -> Result<()> {
    let (gpu, kernel) = (unsanitized(), kernel(WORDS, EACH, REVERSE));
    placings(&gpu, &direct, &kernel)?;
    placings(&gpu, &|gpu, call| gpu.launch_indirect(call, &gpu.upload(&[3u32, 1, 1])?), &kernel)?;
    placings(&gpu, &|gpu, call| gpu.replay(&gpu.record(|| gpu.launch(call))?), &kernel)?;
    let encode = |gpu: &Gpu, call: Call<'_>| {
        let mut own = OwnPass::new(gpu);
        gpu.flush()?;
        gpu.encode(&mut own.pass, call).map(|()| own.submit(gpu))
    };
    placings(&gpu, &encode, &kernel)?;
    placings(&Gpu::cpu()?, &direct, &kernel)
}

#[test]
fn a_view_is_folded_and_never_scheduled() -> Result<()> {
    let limits = wgpu::Limits { max_compute_workgroups_per_dimension: 2, ..Default::default() };
    let gpu = GpuOptions::new().without_cache().sanitize(false).limits(limits).open()?;
    let warm = |gpu: &Gpu, call: Call<'_>| {
        gpu.warm(|| gpu.launch(call))?;
        let route = gpu.route(call)?;
        assert!(route.views && route.folded && !route.specialised, "{route:?}");
        Ok(())
    };
    placings(&gpu, &warm, &kernel(WORDS, EACH, REVERSE))
}

#[test]
fn each_kind_of_binding() -> Result<()> {
    let gpu = unsanitized();
    for (types, body, n, ranges) in [
        (
            ["array<Item>"; 2],
            "if i < n { y[i].parts[i % 3u] = x[i].parts[2]; }",
            4,
            [69..81, 84..96],
        ),
        (
            ["Wrapped", "array<u32>"],
            "let all = &x.all; if i < n { y[i] = (*all)[i]; }",
            4,
            [1..5, 5..9],
        ),
        (
            ["array<u32, 4>", "array<vec2u, 2>"],
            "if i < 2u { y[i] = vec2(x[i], x[3]); }",
            2,
            [1..5, 6..10],
        ),
        (["array<u32>", "atomic<u32>"], "if i < n { atomicAdd(&y, x[i]); }", 4, [2..6, 7..8]),
        (
            ["u32", "array<atomic<u32>>"],
            "if i < n { atomicAdd(&y[i32(i) % 2], x); }",
            4,
            [9..10, 3..5],
        ),
    ] {
        let kernel = kernel(types, EACH, body);
        compare((&gpu, &direct), &kernel, n, ranges, true)?;
    }
    Ok(())
}

#[test]
fn no_index_leaves_its_view() -> Result<()> {
    let body = "if i > 0u { return; }
                y[0].parts[0] = x[n].parts[0] & x[0].parts[n];
                y[n].parts[1] = 1u;
                y[0].parts[n] = 2u;";
    let (gpu, kernel) = (unsanitized(), kernel(["array<Item>"; 2], "1", body));
    // The large ones wrap around to just before the view.
    for n in [3, 5, u32::MAX, u32::MAX / 3, (1 << 30) - 1] {
        let mut words = vec![GUARD; 30];
        words[3..9].fill(u32::MAX);
        words[12..18].fill(0);
        let mut all = gpu.upload(&words)?;
        let (x, mut y) = all.split_at_mut(12)?;
        let (x, mut y) = (x.slice(3..9)?, y.slice_mut(..6)?);
        let arguments = [n.to_le_bytes(), [0; 4]].concat();
        gpu.launch(Call::new(&kernel, &arguments, &[Bound::input(&x), Bound::output(&mut y)]))?;
        words[12..15].copy_from_slice(&[u32::MAX, 0, 2]);
        assert_eq!(gpu.download(&all)?, words, "{n}");
    }
    Ok(())
}

#[test]
fn halves_start_and_end_inside_words() -> Result<()> {
    for gpu in [gpu(), Gpu::cpu()?] {
        for range in [0..3, 1..2, 1..4, 3..9, 129..130] {
            let mut values = gpu.upload(&[f16::ONE; 131])?;
            let params = HalvesParams { n: range.len() as u32 };
            gpu.launch(Halves { values: &mut values.slice_mut(range.clone())?, params })?;
            let expected = (0..131).map(|at| f16::from(1 + u8::from(range.contains(&at))));
            assert_eq!(gpu.download(&values)?, expected.collect::<Vec<_>>());
        }
    }
    Ok(())
}

#[test]
fn transfers_of_any_bytes() -> Result<()> {
    let source: Vec<u8> = (100..131).collect();
    for gpu in [gpu(), Gpu::cpu()?] {
        let from = gpu.upload(&source)?;
        for range in [0..1, 1..2, 1..7, 2..8, 4..9, 3..14, 13..15, 5..5] {
            let (mut all, len) = (gpu.upload(&source)?, range.len());
            let mut expected = source.clone();
            let mut check = |all: &cera_runtime::Buffer<u8>, at: usize, bytes: &[u8]| {
                expected[at..at + len].copy_from_slice(bytes);
                assert_eq!(gpu.download(all).as_ref(), Ok(&expected), "{range:?}");
                assert_eq!(gpu.download(&all.slice(at..at + len).unwrap()).unwrap(), bytes);
            };
            gpu.clear(&mut all.slice_mut(range.clone())?)?;
            check(&all, range.start, &vec![0; len]);
            gpu.write(&mut all.slice_mut(31 - len..)?, &source[3..][..len])?;
            check(&all, 31 - len, &source[3..][..len]);
            for at in [range.start + 4, range.start + 1] {
                gpu.copy(&from.slice(at..at + len)?, &mut all.slice_mut(range.clone())?)?;
                check(&all, range.start, &source[at..at + len]);
            }
            let (front, mut back) = all.split_at_mut(16)?;
            gpu.copy(&front.slice(range.clone())?, &mut back.slice_mut(..len)?)?;
            check(&all, 16, &source[range.start + 1..][..len]);
        }
    }
    Ok(())
}

#[test]
fn the_sanitizer_and_typed_launches() -> Result<()> {
    let gpu = sharing(GpuOptions::new().without_cache().sanitize(true))?;
    let mut all = gpu.upload(&[9, 1, 2, 3, 10, 20, 30, 9u32])?;
    let (more, mut counts) = all.split_at_mut(4)?;
    let (more, mut counts) = (more.slice(1..)?, counts.slice_mut(..3)?);
    gpu.launch(Merge { counts: &mut counts, more: &more, params: MergeParams { n: 3, step: 2 } })?;
    assert_eq!(gpu.download(&all)?, [9, 1, 2, 3, 12, 24, 36, 9]);

    // This one prints and asserts too.
    let params = ChattyParams { n: 2, first: 2, lines: 1, broken: 2 };
    gpu.launch(Chatty { cells: &mut all.slice_mut(1..3)?, params })?;
    assert_eq!(gpu.download(&all.slice(..4)?)?, [9, 2, 3, 3]);
    Ok(())
}

#[test]
fn views_and_clones_of_one_tensor() -> Result<()> {
    let sanitized = sharing(GpuOptions::new().without_cache().sanitize(true))?;
    for gpu in [unsanitized(), sanitized, Gpu::cpu()?] {
        let rows = gpu.tensor(&[1.0, 2.0, 3.0, 0.0, 0.0, 0.0, 9.0, 9.0, 9.0], [3, 3])?;
        let (row, params) = (rows.at(1)?, AffineParams { n: 3, gain: 2.0 });
        gpu.launch(Affine { x: &rows.at(0)?, y: &mut row.clone(), params })?;
        gpu.launch(Affine { x: &row, y: &mut row.clone(), params })?;
        assert_eq!(gpu.download(&rows)?, [1.0, 2.0, 3.0, 7.0, 11.0, 15.0, 9.0, 9.0, 9.0]);
        assert_eq!(gpu.download(&gpu.call(AffineCall { x: &row, gain: 1.0 })?)?, [8.0, 12.0, 16.0]);

        let mut shifted = rows.reshape([9])?.view(4..7)?;
        let overlap = gpu.launch(Affine { x: &row, y: &mut shifted, params });
        assert_eq!(refusal(overlap), "affine_f32: y is written, and overlaps x");
    }
    Ok(())
}

#[test]
fn transfers_in_an_encoder() -> Result<()> {
    let gpu = gpu();
    let bytes = gpu.tensor(&[9u8; 16], [16])?;
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    gpu.encode_write(&mut encoder, &mut bytes.view(1..9)?, &[1, 2, 3, 4, 5, 6, 7, 8])?;
    gpu.encode_clear(&mut encoder, &mut bytes.view(3..5)?)?;
    gpu.encode_copy(&mut encoder, &bytes.view(2..6)?, &mut bytes.view(11..15)?)?;
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(gpu.download(&bytes)?, [9, 1, 2, 0, 0, 5, 6, 7, 8, 9, 9, 2, 0, 0, 5, 9]);
    Ok(())
}

#[test]
fn what_cannot_be_a_view() -> Result<()> {
    let gpu = unsanitized();
    let refused =
        |kernel: &Kernel, ranges| refusal(compare((&gpu, &direct), kernel, 4, ranges, true));
    let copy = kernel(["array<vec2u>"; 2], EACH, "if i < 2u { y[i] = x[i]; }");
    assert_eq!(
        refused(&copy, [1..5, 8..12]),
        "inline: x starts at byte 4 of its buffer, which is not a multiple of 8"
    );
    assert_eq!(refused(&copy, [0..4, 2..6]), "inline: y is written, and overlaps x");

    let uniform = source(["vec4u", "array<u32>"], EACH, "if i < n { y[i] = x[i]; }");
    let uniform = Kernel::new(program(&uniform.replace("storage, read>", "uniform>")));
    assert!(refused(&uniform, [4..8, 64..68]).ends_with("which is not a multiple of 256"));
    assert_eq!(
        refused(&uniform, [0..4, 64..68]),
        "inline: x shares its buffer with y, but it cannot be bound as writable, as both must be"
    );
    Ok(())
}

#[test]
fn kernels_that_run_in_place() -> Result<()> {
    let rows = "var sum = 0u;
                for (var c = lane.x; c < n; c += 4u) { sum += x[group.x * n + c]; }
                for (var c = lane.x; c < n; c += 4u) { y[group.x * n + c] = x[group.x * n + c] + sum; }";
    let halves = "if i >= n { return; }
                  let a = x[i]; let b = x[i + n];
                  y[i] = a + b; y[i + n] = a - b;";
    for (dispatch, body, n) in [
        (EACH, "if i < n { y[i] += x[i] * 3u; }", 18),
        (
            EACH,
            "if i >= n { return; } if i % 2u == 0u { y[i] = 0u; } else { y[i] = x[i] + 1u; }",
            18,
        ),
        ("2", "for (var k = i; k < n; k += groups.x * 4u) { y[k] = x[k] + 1u; }", 18),
        ("(ceil(n / 4), 2)", "if i < n { y[id.y * n + i] = x[id.y * n + i] + 1u; }", 9),
        (
            EACH,
            "if i < n { let a = x[2u * i]; y[2u * i] = x[2u * i + 1u]; y[2u * i + 1u] = a; }",
            9,
        ),
        (EACH, halves, 9),
        ("3", rows, 6),
        ("3", "y[group.x * n + lane.x] = x[group.x * 6u + lane.x] + 1u;", 6),
    ] {
        let kernel = kernel(WORDS, dispatch, body);
        for (gpu, at) in [(unsanitized(), 0), (unsanitized(), 5), (Gpu::cpu()?, 5)] {
            let ran = compare((&gpu, &direct), &kernel, n, [at..at + 18, at..at + 18], true);
            assert_eq!(ran, Ok(()), "{body}");
        }
    }
    Ok(())
}

#[test]
fn kernels_that_cannot() {
    const NOT_SHOWN: &str = "the kernel is not shown to read only the elements that it writes";
    const NOT_HERE: &str = "in this launch two invocations may use one element";
    let gpu = unsanitized();
    for (dispatch, body, reason) in [
        (EACH, REVERSE, NOT_SHOWN),
        (EACH, "if i < n { y[i] = x[0]; }", NOT_SHOWN),
        (EACH, "if i < n { y[i] = 1u; y[i] += x[i]; }", NOT_SHOWN),
        (EACH, "if i < n { for (var k = 0u; k < n; k++) { y[i] = x[i] + k; } }", NOT_SHOWN),
        (EACH, "if i < n { y[i] = x[x[i] % n]; }", NOT_SHOWN),
        ("2", "y[group.x] = x[group.x] + 1u;", NOT_SHOWN),
        ("(ceil(n / 4), n)", "if i < n { y[i] = x[i] + 1u; }", NOT_HERE),
        (EACH, "if i < n { y[i] = x[i + 1u]; }", NOT_HERE),
        ("(ceil(n / 4), 2)", "y[id.y * n + i] = x[id.y * n + i] + 1u;", NOT_HERE),
        ("2", "y[group.x * n + lane.x] = x[group.x * 6u + lane.x] + 1u;", NOT_HERE),
        ("2", "for (var k = i; k < n; k += 4u) { y[k] = x[k] + 1u; }", NOT_HERE),
    ] {
        let kernel = kernel(WORDS, dispatch, body);
        let message = refusal(compare((&gpu, &direct), &kernel, 9, [0..24, 0..24], true));
        assert!(message.contains(reason), "{body}: {message}");
    }
    let indirect = |gpu: &Gpu, call: Call<'_>| gpu.launch_indirect(call, &gpu.upload(&[1u32; 3])?);
    let kernel = kernel(WORDS, EACH, "if i < n { y[i] = x[i]; }");
    let message = refusal(compare((&gpu, &indirect), &kernel, 4, [0..4, 0..4], true));
    assert!(message.ends_with("an indirect launch cannot run in place"), "{message}");
}
