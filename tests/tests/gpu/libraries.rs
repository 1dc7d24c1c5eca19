//! The types of glam, mint, serde and ndarray.

use cera_runtime::glam::{Mat3A, Mat4, UVec3, Vec3, Vec4};
use cera_runtime::{mint, ndarray};
use serde_json::json;

use crate::*;

#[kernel("turned.wgsl", math = glam, serde)]
struct Glam;

#[kernel("turned.wgsl", math = mint, serde)]
struct Mint;

#[test]
fn vectors_and_matrices_reach_the_shader() -> Result<()> {
    let gpu = gpu();
    let turn = Mat3A::from_cols_array(&[0.0, 1.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0, 2.0]);
    let body = GlamBody { place: Vec3::new(1.0, 2.0, 3.0), turn, ..Default::default() };
    let (mut bodies, by) = (gpu.upload(&[body])?, Mat4::from_translation(Vec3::X));
    let params = GlamParams { by, shift: UVec3::new(0, 10, 0), n: 1, ..Default::default() };
    gpu.launch(Glam { bodies: &mut bodies, params })?;
    let moved = gpu.download(&bodies)?[0];
    assert_eq!((moved.place, moved.tint), (Vec3::new(-1.0, 11.0, 6.0), Vec4::ZERO));

    let mut bodies = gpu.tensor(&[MintBody::default()], [1])?;
    let MintParams { by, .. } = MintParams::default();
    let wide = mint::ColumnMatrix2x3::from([[0.0; 2], [0.0; 2], [7.0, 0.0]]);
    gpu.call(MintCall { bodies: &mut bodies, by, wide, shift: [1, 2, 3].into() })?;
    let moved = gpu.download(&bodies)?[0];
    assert_eq!((moved.place, moved.tint.x), (mint::Vector3 { x: 1.0, y: 2.0, z: 3.0 }, 7.0));
    Ok(())
}

#[test]
fn structs_are_serialised_without_their_padding() {
    let body = GlamBody { place: Vec3::Y, trail: [[1.0; 4]; 33], ..Default::default() };
    let mut value = json!(body);
    assert_eq!((&value["place"], value.as_object().unwrap().len()), (&json!([0.0, 1.0, 0.0]), 6));
    assert_eq!(serde_json::from_value::<GlamBody>(value.clone()).unwrap(), body);
    value["trail"].as_array_mut().unwrap().pop();
    let error = serde_json::from_value::<GlamBody>(value).unwrap_err();
    assert_eq!(error.to_string(), "invalid length 32, expected 33 elements");
    let params = MintParams { n: 3, ..Default::default() };
    assert_eq!(serde_json::from_value::<MintParams>(json!(params)).unwrap(), params);
}

#[test]
fn an_array_keeps_its_shape_whatever_its_strides() -> Result<()> {
    let (gpu, array) = (gpu(), ndarray::array![[1, 2, 3], [4, 5, 6]]);
    let tensor = gpu.upload_array(&array.t())?;
    assert_eq!(gpu.download(&tensor)?, [1, 4, 2, 5, 3, 6]);
    assert_eq!(gpu.download_array(&tensor)?, array.t().into_dyn());
    Ok(())
}
