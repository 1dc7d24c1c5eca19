//! The encoder's weights in safetensors files.

use cera_kernels::{EncoderSize, EncoderWeights, Result};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

pub struct Tensor {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// The tensors of `weights`, with the names and shapes that the manual gives.
pub fn tensors(weights: &EncoderWeights) -> Vec<Tensor> {
    let EncoderSize { channels, bands, taps, classes } = weights.size();
    let [c, d, k, v] = [channels, channels * bands, taps, classes].map(|size| size as usize);
    let mut layers = vec![("stem.conv".to_owned(), vec![c, 1, 3, 3])];
    for n in 1..=2 {
        layers.push((format!("stem.depthwise{n}"), vec![c, 1, 3, 3]));
        layers.push((format!("stem.pointwise{n}"), vec![c, c, 1, 1]));
    }
    layers.extend([
        ("time".into(), vec![d, 1, k]),
        ("norm".into(), vec![d]),
        ("head".into(), vec![v, d]),
    ]);
    let parts = layers.into_iter().flat_map(|(layer, shape)| {
        [(format!("{layer}.bias"), vec![shape[0]]), (format!("{layer}.weight"), shape)]
    });
    let tensor = |(name, shape): (String, _)| {
        let bytes = weights.tensor(&name).unwrap().iter().flat_map(|x| x.to_le_bytes()).collect();
        Tensor { name, dtype: Dtype::F32, shape, bytes }
    };
    parts.map(tensor).collect()
}

pub fn serialize(tensors: &[Tensor]) -> Vec<u8> {
    let views = tensors.iter().map(|Tensor { name, dtype, shape, bytes }| {
        (name, TensorView::new(*dtype, shape.clone(), bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

const SIZE: EncoderSize = EncoderSize { channels: 3, bands: 2, taps: 4, classes: 5 };

/// Reads a file whose last tensor, `head.weight`, was changed by `edit`.
fn read_edited(edit: impl FnOnce(&mut Tensor)) -> Result<EncoderWeights> {
    let mut tensors = tensors(&EncoderWeights::seeded(SIZE, 1)?);
    edit(tensors.last_mut().unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, serialize(&tensors)).unwrap();
    EncoderWeights::read(&file)
}

#[test]
fn every_float_type_is_read() {
    let minus_one_and_a_half: [(Dtype, &[u8]); 3] = [
        (Dtype::F16, &[0, 0xbe]),
        (Dtype::BF16, &[0xc0, 0xbf]),
        (Dtype::F64, &(-1.5f64).to_le_bytes()),
    ];
    for (dtype, bytes) in minus_one_and_a_half {
        let weights =
            read_edited(|head| (head.dtype, head.bytes) = (dtype, bytes.repeat(30))).unwrap();
        assert_eq!(weights.size(), SIZE);
        assert_eq!(weights.tensor("head.weight").unwrap(), [-1.5; 30]);
    }
}

#[test]
fn a_wrong_tensor_is_named() {
    let refusal = |edit: fn(&mut Tensor)| read_edited(edit).err().unwrap().to_string();
    assert!(refusal(|head| head.name.push('s')).ends_with("has no tensor `head.weight`"));
    assert!(refusal(|head| head.shape = vec![5, 3, 2]).ends_with("shape [5, 3, 2], needs [5, 6]"));
    assert!(refusal(|head| head.dtype = Dtype::I32).ends_with("holds I32, needs floats"));
    assert!(refusal(|head| head.bytes.fill(0xff)).ends_with("not finite"));
}
