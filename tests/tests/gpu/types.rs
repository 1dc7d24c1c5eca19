//! Generated types have the layout that the GPU reads.

use cera_runtime::{Buffer, Headed, f16};

use crate::*;

#[kernel("bodies.wgsl")]
struct Move;

#[kernel("bodies.wgsl", types(Body = MoveBody, Tag = MoveTag))]
struct MoveAgain;

#[kernel("sieve.wgsl")]
struct Sieve;

#[test]
fn structs_vectors_matrices_and_nested_arrays() -> Result<()> {
    assert_eq!((size_of::<MoveBody>(), std::mem::offset_of!(MoveBody, mass)), (96, 12));
    let body =
        |mass| MoveBody { place: [1.0; 3], mass, speed: [1.0, 2.0, 3.0], ..Default::default() };
    // Column by column: x goes to y, y to z and z to x.
    let turn = [[0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0]];
    let (wind, tag) = ([10.0, 20.0, 30.0], MoveTag::new(9, [0.5, 1.5]));

    let gpu = gpu();
    let (mut bodies, mut places) = (gpu.upload(&[body(0.0), body(1.0)])?, gpu.zeros(2)?);
    let params = MoveParams { wind, n: 2, turn, tag };
    gpu.launch(Move { bodies: &mut bodies, places: &mut places, params })?;
    let found: Vec<_> = gpu.download(&places)?.iter().map(|&[x, y, z, _]| [x, y, z]).collect();
    assert_eq!(found, [[4.0, 2.0, 3.0], [14.0, 22.0, 33.0]]);

    let params = MoveAgainParams { wind, n: 2, turn, tag };
    gpu.launch(MoveAgain { bodies: &mut bodies, places: &mut places, params })?;
    let mut expected = MoveBody { place: [27.0, 43.0, 65.0], ..body(1.0) };
    expected.tags[1][0] = tag;
    assert_eq!(gpu.download(&bodies)?[1], expected);
    Ok(())
}

#[test]
fn a_struct_that_ends_in_a_runtime_array() -> Result<()> {
    let (gpu, params) = (gpu(), SieveParams { n: 4 });
    let values = gpu.upload(&[9, 0, 7, 3])?;
    let mut kept: Buffer<Headed<SieveList, u32>> = gpu.zeros(params.kept_len()?)?;
    gpu.launch(Sieve { values: &values, kept: &mut kept, params })?;
    assert_eq!(gpu.download_headed(&kept)?, (SieveList::new(0, 3), vec![9, 7, 3, 0]));

    gpu.write_headed(&mut kept, &SieveList { threshold: 5, count: 0 }, &[1; 4])?;
    gpu.launch(Sieve { values: &values, kept: &mut kept, params })?;
    assert_eq!(gpu.download_headed(&kept)?, (SieveList::new(5, 2), vec![9, 7, 1, 1]));

    let mut short = gpu.upload_headed(&SieveList::default(), &[0; 3])?;
    let refused = gpu.launch(Sieve { values: &values, kept: &mut short, params });
    assert_eq!(refusal(refused), "sieve: kept has 3 elements, needs n = 4");
    Ok(())
}

#[test]
fn an_odd_number_of_halves() -> Result<()> {
    let (gpu, halves) = (gpu(), |values: [f32; 3]| values.map(f16::from_f32));
    let mut values = gpu.zeros(3)?;
    gpu.write(&mut values, &halves([1.0, 2.5, -3.0]))?;
    gpu.launch(Halves { values: &mut values, params: HalvesParams { n: 3 } })?;
    assert_eq!(gpu.download(&values)?, halves([2.0, 5.0, -6.0]));
    assert_eq!(gpu.download(&values.slice(1..2)?)?, [f16::from_f32(5.0)]);
    Ok(())
}
