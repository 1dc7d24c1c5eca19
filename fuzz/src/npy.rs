//! The reader of `.npy` files. An input's first byte picks a buffer's layout, and the rest is a file.

// Compiled in here, since its crate brings wgpu with it.
#[path = "../../cargo-cera/src/arrays/numpy/mod.rs"]
#[allow(dead_code, unused_imports)]
mod numpy;

use cera_contract::{BufferLayout, BufferSpace, Field, Scalar, Struct, Type};

use self::numpy::{Declared, Decoder, Header};
use crate::Target;

pub const TARGET: Target = Target {
    name: "npy",
    run,
    samples,
    words: "'descr': ~'shape': ~'fortran_order': ~True~False~None~'<f4'~'>f4'~'|O'~'<U0'~'|V3'~'<M8[ns]'\
        ~'<U4611686018427387904'~[('a', '<f4', (2, 3)), ~('b', '<u4')]~(0, ~(3,)~4294967296, \
        ~18446744073709551615~0xffffffffffff~0b11~0o7~1_000~1e999~-1~+1~1j~b'~'''~{1, 2}~é",
};

const LAYOUTS: u8 = 6;

fn declared() -> Declared {
    Declared { tail: "items".into(), ..Declared::default() }
}

fn layout(pick: u8) -> BufferLayout {
    let field =
        |name: &str, scalar, offset| Field { name: name.into(), ty: Type::Scalar(scalar), offset };
    let fields = vec![field("a", Scalar::F32, 0), field("b", Scalar::U32, 4)];
    let pair = Struct { name: "Pair".into(), size: 8, fields };
    let head = (pick % LAYOUTS == 5).then(|| pair.clone());
    let (element, stride) = match pick % LAYOUTS {
        0 => (Type::Scalar(Scalar::F32), 4),
        1 => (Type::Scalar(Scalar::F16), 2),
        2 => (Type::Vector { scalar: Scalar::U32, len: 3 }, 16),
        3 => (Type::Matrix { scalar: Scalar::F32, columns: 2, rows: 3 }, 32),
        _ => (Type::Struct(pair), 8),
    };
    let (space, code_stride) = (BufferSpace::Storage, Some(stride));
    BufferLayout { space, element, stride, head, code_stride, min_size: stride, shape: None }
}

fn samples() -> Vec<Vec<u8>> {
    let sample = |pick: u8| {
        let layout = layout(pick);
        let mut input = vec![pick];
        numpy::encode(&mut std::io::repeat(1), &layout, &declared(), &[2], &mut input).unwrap();
        input
    };
    (0..LAYOUTS).map(sample).collect()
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

fn read(mut file: &[u8], layout: &BufferLayout) -> bool {
    let size = file.len() as u64;
    let header = Header::read(&mut file, size);
    let Ok(decoder) = header.and_then(|header| Decoder::new(header, layout, &declared(), None))
    else {
        return false;
    };
    // A byte becomes at most a word and its padding.
    assert!(decoder.size() <= 8 * size);
    let mut buffer = Vec::new();
    let done = decoder.decode(&mut file, &mut buffer);
    done.map(|()| assert_eq!(buffer.len() as u64, decoder.size())).is_ok()
}
