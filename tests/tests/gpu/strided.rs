//! Strided views, and uniforms that a launch takes as values.

use cera_runtime::{Bound, Call, Kernel};

use crate::*;

#[kernel("restride.wgsl")]
struct Restride;

const X: [f32; 7] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

/// Transposes the 3 by 2 matrix that starts at `X[1]`, into rows that are `pitch` apart.
fn transposing(pitch: u32) -> RestrideParams {
    let (origin, goal) = (RestrideLayout::new([2, 1], 1), RestrideLayout::new([1, pitch], 2));
    RestrideParams { gain: 10.0, origin, goal, size: [3, 2] }
}

fn sanitized() -> Result<Gpu> {
    sharing(GpuOptions::new().without_cache().sanitize(true))
}

#[test]
fn a_view_is_written_and_its_gaps_are_kept() -> Result<()> {
    for gpu in [unsanitized(), sanitized()?, Gpu::cpu()?] {
        let (x, mut y) = (gpu.upload(&X)?, gpu.upload(&[-1.0; 10])?);
        gpu.launch(Restride { x: &x, y: &mut y, params: transposing(4) })?;
        let expected = [-1.0, -1.0, 10.0, 30.0, 50.0, -1.0, 20.0, 40.0, 60.0, -1.0];
        assert_eq!(gpu.download(&y)?, expected);
        gpu.launch(Restride { x: &x, y: &mut y, params: transposing(5) })?;
        assert_eq!(gpu.download(&y)?[6..], [20.0, 20.0, 40.0, 60.0]);
    }
    Ok(())
}

#[test]
fn a_call_clears_the_gaps_of_memory_from_the_pool() -> Result<()> {
    let gpu = unsanitized();
    let (x, RestrideParams { gain, origin, goal, size }) = (gpu.upload(&X)?, transposing(4));
    for _ in 0..3 {
        drop(gpu.upload(&[7.0f32; 9])?);
        let mut y = gpu.call(RestrideCall { x: &x, gain, origin, goal, size })?;
        assert_eq!(y.shape(), [9]);
        assert_eq!(gpu.download(&y)?, [0.0, 0.0, 10.0, 30.0, 50.0, 0.0, 20.0, 40.0, 60.0]);
        let goal = RestrideLayout::new([1, 3], 0);
        gpu.launch(Restride {
            x: &x,
            y: &mut y,
            params: RestrideParams { goal, ..transposing(0) },
        })?;
    }
    Ok(())
}

#[test]
fn a_short_buffer_and_strides_that_overlap_are_refused() -> Result<()> {
    let gpu = gpu();
    let (x, mut y) = (gpu.upload(&X)?, gpu.zeros(9)?);
    let mut launch = |params| gpu.launch(Restride { x: &x, y: &mut y, params });
    let (short, overlap) = (refusal(launch(transposing(5))), refusal(launch(transposing(2))));
    assert!(short.ends_with("= 2 + (2 - 1)*5 + (3 - 1)*1 + 1 = 10"), "{short}");
    assert!(overlap.contains("= [2: 2][3: 1] from 2, whose axes overlap"), "{overlap}");
    let empty = RestrideParams { size: [0, 2], ..transposing(1000) };
    assert_eq!((empty.y_len()?, transposing(4).y_len()?), (0, 9));
    launch(empty)
}

/// Immediates, two uniforms that are values and one that is a buffer.
const MIXED: &str = "
// binding 0: y      u32, write [count] from shift.first
// binding 1: count  u32
// binding 2: shift  Shift
// binding 3: table  u32, read [4]
// Dispatch: ceil(count / 4) workgroups of 4
struct Shift { first: u32, lanes: vec4<u32> }
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@group(0) @binding(1) var<uniform> count: u32;
@group(0) @binding(2) var<uniform> shift: Shift;
@group(0) @binding(3) var<uniform> table: vec4<u32>;
var<immediate> bias: u32;
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < count { y[shift.first + id.x] = bias + table.y + shift.lanes[id.x % 4u]; }
}";

#[test]
fn each_uniform_has_its_own_values_on_every_route() -> Result<()> {
    let kernel = Kernel::new(program(MIXED));
    for gpu in [unsanitized(), Gpu::cpu()?] {
        let (table, mut y) = (gpu.upload(&[0u32, 100, 0, 0])?, gpu.zeros::<u32>(5)?);
        for (bias, first) in [(1000, 2), (2000, 1)] {
            let mut words = vec![0u32; kernel.contract().arguments_size() / 4];
            let values =
                [("bias", bias), ("count", 3), ("shift.first", first), ("shift.lanes.z", 7)];
            for (name, value) in values {
                words[kernel.contract().locate(name).unwrap().1 as usize / 4] = value;
            }
            let bound = [Bound::output(&mut y), Bound::input(&table)];
            let call = Call::new(&kernel, cera_runtime::bytemuck::cast_slice(&words), &bound);
            gpu.launch(call)?;
            gpu.warm(|| gpu.launch(call))?;
            gpu.launch(call)?;
        }
        assert_eq!(gpu.download(&y)?, [0, 2100, 2100, 2107, 1107]);
    }
    Ok(())
}
