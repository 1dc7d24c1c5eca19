//! The reader of `.npy` files. An input's first byte picks a buffer's layout, and the rest is a file.

// Compiled in here, since its crate brings wgpu with it.
#[path = "../../cargo-cera/src/arrays.rs"]
#[allow(dead_code)]
mod arrays;

use cera_contract::{BufferLayout, BufferSpace, Field, Scalar, Struct, Type};

use crate::Target;

pub const TARGET: Target = Target {
    name: "npy",
    run,
    samples,
    words: "'descr': ~'shape': ~'fortran_order': ~True~False~None~'<f4'~'>f4'~'|O'~'<U0'~'|V3'~'<M8[ns]'\
        ~'<U4611686018427387904'~[('a', '<f4', (2, 3)), ~('b', '<u4')]~(0, ~(3,)~4294967296, \
        ~18446744073709551615~0xffffffffffff~0b11~0o7~1_000~1e999~-1~+1~1j~b'~'''~{1, 2}~é",
};

fn layout(pick: u8) -> BufferLayout {
    let field = |scalar, offset| Field { name: "a".into(), ty: Type::Scalar(scalar), offset };
    let fields = vec![field(Scalar::F32, 0), field(Scalar::U32, 4)];
    let (element, stride) = match pick % 5 {
        0 => (Type::Scalar(Scalar::F32), 4),
        1 => (Type::Scalar(Scalar::F16), 2),
        2 => (Type::Vector { scalar: Scalar::U32, len: 3 }, 16),
        3 => (Type::Matrix { scalar: Scalar::F32, columns: 2, rows: 3 }, 32),
        _ => (Type::Struct(Struct { name: "Pair".into(), size: 8, fields }), 8),
    };
    let (space, code_stride) = (BufferSpace::Storage, Some(stride));
    BufferLayout { space, element, stride, head: None, code_stride, min_size: stride, shape: None }
}

fn samples() -> Vec<Vec<u8>> {
    let sample = |pick: u8| {
        let layout = layout(pick);
        let bytes = vec![1; 2 * layout.stride as usize];
        [vec![pick], arrays::encode("a.npy".as_ref(), bytes, &layout, vec![2]).unwrap()].concat()
    };
    (0..5).map(sample).collect()
}

fn run(input: &[u8]) -> bool {
    let Some((&pick, file)) = input.split_first() else { return false };
    // The same again with the header's length mended, which lets a change add to the header.
    let mut mended = file.to_vec();
    if let Some(end) = file.iter().skip(10).position(|&byte| byte == b'\n') {
        mended[8..10].copy_from_slice(&(end as u16 + 1).to_le_bytes());
        read(&mended, &layout(pick));
    }
    read(file, &layout(pick))
}

fn read(file: &[u8], layout: &BufferLayout) -> bool {
    let array = arrays::from_npy(file, layout);
    array.map(|array| assert!(array.bytes.len() <= 2 * file.len())).is_ok()
}
