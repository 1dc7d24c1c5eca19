//! `cargo cera run` on the arrays that NumPy wrote in `scripts/array_fixtures.py`.

use cera_runtime::bytemuck::{cast_slice, pod_collect_to_vec};

use crate::support::Folder;

const GRID: [f32; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
const BODY: &str = "struct Contact { depth: f32, other: i32 }
    struct Body { at: vec3f, größe: u32, contacts: array<Contact, 2>, spin: mat2x2f, _pad: u32 }";

/// A folder with the arrays, and a kernel that leaves a buffer of the type `ty` as it is.
fn keeping(ty: &str, shape: &str, declarations: &str) -> Folder {
    let folder = Folder::new();
    for name in ["all.npz", "one.npz", "grid.npy"] {
        let path = format!("{}/tests/arrays/{name}", env!("CARGO_MANIFEST_DIR"));
        folder.write(name, std::fs::read(path).unwrap());
    }
    let code = format!(
        "// binding 0: x read-write {shape}\n// Dispatch: 1 workgroup\n{declarations}
         @group(0) @binding(0) var<storage, read_write> x: {ty};
         @compute @workgroup_size(1) fn main() {{ _ = &x; }}"
    );
    folder.write("keep.wgsl", code);
    folder
}

/// What the shader sees of `file`.
fn seen(folder: &Folder, file: &str) -> Vec<u8> {
    folder.cera(&format!("run keep.wgsl --in x={file} --out x=seen"), 0);
    folder.read("seen").unwrap()
}

/// The dtype and shape that `file` is written back with. Read again, it must give the same buffer.
fn written(folder: &Folder, file: &str) -> (String, Vec<u64>) {
    folder.cera(&format!("run keep.wgsl --in x={file} --out x=out.npy"), 0);
    assert_eq!(seen(folder, "out.npy"), seen(folder, file));
    let bytes = folder.read("out.npy").unwrap();
    let header = npyz::NpyHeader::from_reader(&bytes[..]).unwrap();
    (header.dtype().descr().replace([' ', '\''], ""), header.shape().to_vec())
}

fn floats(folder: &Folder, array: &str) -> Vec<f32> {
    pod_collect_to_vec(&seen(folder, &format!("all.npz:{array}")))
}

#[track_caller]
fn refuses(folder: &Folder, array: &str, message: &str) {
    folder.refuses(&format!("run keep.wgsl --in x=all.npz:{array} --out x=refused"), message);
    assert_eq!(folder.read("refused"), None);
}

#[test]
fn any_dtype_and_order_gives_the_same_values() {
    let folder = keeping("array<f32>", "[2][3]", "");
    for array in ["int64", "float64", "float16", "big_endian", "fortran", "flat", "split"] {
        assert_eq!(floats(&folder, array), GRID, "{array}");
    }
    assert_eq!(floats(&folder, "bool"), [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    folder.write("unnamed", folder.read("grid.npy").unwrap());
    for file in ["one.npz", "unnamed"] {
        assert_eq!(seen(&folder, file), cast_slice::<f32, u8>(&GRID));
    }
    assert_eq!(written(&folder, "grid.npy"), ("<f4".to_owned(), vec![2, 3]));

    let folder = keeping("array<f32>", "", "");
    assert_eq!(floats(&folder, "scalar"), [3.0]);
    assert_eq!(floats(&folder, "cube"), (0..12u8).map(f32::from).collect::<Vec<_>>());
    assert_eq!(written(&folder, "all.npz:empty").1, [0]);
    let folder = keeping("array<f16>", "", "enable f16;");
    assert_eq!(seen(&folder, "all.npz:near_ties"), cast_slice::<u16, u8>(&[0x3c01, 0x3c00]));
}

#[test]
fn a_value_or_a_shape_that_does_not_fit_is_refused() {
    let folder = keeping("array<f32>", "[2][3]", "");
    for (array, message) in [
        ("transposed", "the shape (3, 2), but the header gives it the shape (2, 3)"),
        ("row", "the shape (1, 6)"),
        ("odd", "element 1 is 16777217, which does not fit f32"),
        ("huge", "element 1 is 1e300"),
        ("complex", "complex numbers"),
        ("text", "no bool, integer or float"),
        ("objects", "Python objects"),
        ("pairs", "records where the buffer holds f32"),
        ("nothing", "no array `nothing`; choose one of int64, float64"),
    ] {
        refuses(&folder, array, message);
    }
    let folder = keeping("array<u32>", "", "");
    refuses(&folder, "negative", "element 1 is -1, which does not fit u32");
    refuses(&folder, "halves", "element 1 is 0.5");
    let mut damaged = folder.read("one.npz").unwrap();
    let five = damaged.windows(8).position(|word| word == 5u64.to_le_bytes()).unwrap();
    damaged[five] = 6;
    folder.write("one.npz", damaged);
    folder.refuses("run keep.wgsl --in x=one.npz", "checksum");
}

#[test]
fn a_matrix_is_rows_by_columns() {
    let folder = keeping("array<mat3x2f>", "", "");
    assert_eq!(floats(&folder, "int64"), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    assert_eq!(written(&folder, "all.npz:cube").1, [2, 2, 3]);
    refuses(&folder, "transposed", "its last axes must be (2, 3)");
    refuses(&folder, "row", "its last axes must be (2, 3)");

    for (order, stored) in [("row_major", [0.0, 1.0, 2.0, 0.0]), ("", [0.0, 3.0, 1.0, 4.0])] {
        let code = format!(
            "// binding 0: x read-write\n// Dispatch: 1 workgroup
             struct Frame {{ {order} float2x3 axes; }}
             [[vk::binding(0)]] RWStructuredBuffer<Frame> x;
             [shader(\"compute\")] [numthreads(1, 1, 1)] void run() {{ x[0].axes[1][2] = 7; }}"
        );
        folder.write("keep.slang", code);
        folder.cera("run keep.slang --in x=all.npz:frames --out x=seen", 0);
        let seen: Vec<f32> = pod_collect_to_vec(&folder.read("seen").unwrap());
        assert!(seen.starts_with(&stored) && !seen.contains(&5.0), "{order}: {seen:?}");
    }
}

#[test]
#[cfg(feature = "glsl")]
fn a_glsl_matrix_is_rows_by_columns_however_it_is_stored() {
    let folder = keeping("array<f32>", "", "");
    for layout in ["std430", "std140", "std430, row_major", "scalar"] {
        let code = format!(
            "#version 450\n#extension GL_EXT_scalar_block_layout : require
             // binding 0: x read\n// binding 1: y f32, write [2]\n// Dispatch: 1 workgroup
             layout(local_size_x = 1) in;
             struct Frame {{ mat3x2 axes; }};
             layout(binding = 0, {layout}) readonly buffer X {{ Frame x[]; }};
             layout(binding = 1) writeonly buffer Y {{ vec2 y; }};
             void main() {{ y = x[0].axes * vec3(1, 10, 100); }}"
        );
        folder.write("turn.comp", code);
        folder.cera("run turn.comp --in x=all.npz:frames --out y=y", 0);
        assert_eq!(folder.read("y").unwrap(), cast_slice::<f32, u8>(&[210.0, 543.0]), "{layout}");
    }
}

#[test]
fn a_struct_is_matched_by_the_names_of_its_fields() {
    let folder = keeping("array<Body>", "", BODY);
    let bits = |values: &[f32]| values.iter().map(|it| it.to_bits()).collect::<Vec<_>>();
    let contacts = vec![4, 5f32.to_bits(), 6, 7f32.to_bits(), -8i32 as u32];
    let words = [bits(&[1.0, 2.0, 3.0]), contacts, bits(&[9.0, 10.0, 11.0, 12.0]), vec![0; 4]];
    for array in ["all.npz:bodies", "all.npz:aligned"] {
        assert_eq!(seen(&folder, array), cast_slice::<u32, u8>(&words.concat()), "{array}");
    }
    let dtype = "[(at,<f4,(3,)),(größe,<u4),(contacts,[(depth,<f4),(other,<i4),],(2,)),\
                 (spin,<f4,(2,2,)),(_pad,<u4),]";
    assert_eq!(written(&folder, "all.npz:bodies"), (dtype.to_owned(), vec![1]));
    refuses(&folder, "far", "element 0.contacts[1].other is 1099511627776");
    refuses(&folder, "partial", "it has no field `größe`");
    refuses(&folder, "pairs", "the struct has no field `b`");
    refuses(&folder, "float64", "with no field names, but the struct is `np.dtype([('at'");

    let folder = keeping("array<Pair>", "[3]", "struct Pair { a: f32, b: f32 }");
    assert_eq!([floats(&folder, "pairs"), floats(&folder, "flat")], [GRID; 2]);
    refuses(&folder, "int64", "the shape (2, 3)");

    let folder = keeping("List", "", "struct List { count: f32, items: array<vec3f> }");
    assert_eq!(floats(&folder, "list"), [9., 0., 0., 0., 0., 1., 2., 0., 3., 4., 5., 0.]);
    let dtype = "[(count,<f4),(items,<f4,(2,3,)),]".to_owned();
    assert_eq!(written(&folder, "all.npz:list"), (dtype, vec![]));
}

#[test]
fn an_archive_takes_several_outputs_and_keeps_its_other_arrays() {
    let folder = keeping("array<f32>", "", "");
    let scale = "run scale.wgsl --set rows=2 --set cols=3 --set gain=2 --in x=one.npz";
    folder.cera(&format!("{scale} --out y=one.npz --out runs=./one.npz"), 0);
    assert_eq!(seen(&folder, "one.npz:arr_0"), cast_slice::<f32, u8>(&GRID));
    assert_eq!(seen(&folder, "one.npz:y"), cast_slice::<f32, u8>(&GRID.map(|it| 2.0 * it)));
    assert_eq!(seen(&folder, "one.npz:runs"), 1f32.to_le_bytes());
    folder.refuses(scale, "it has no array `x`");
}

#[test]
fn text_is_never_taken_for_raw_bytes() {
    let folder = keeping("array<f32>", "[2]", "");
    folder.write("x.csv", "1.0,2.0\n");
    for flag in ["--in x=x.csv", "--out x=x.csv", "--out x=x.TSV"] {
        folder.refuses(&format!("run keep.wgsl {flag}"), "is text");
    }
    assert_eq!(folder.read("x.csv").unwrap(), b"1.0,2.0\n");
}

#[test]
fn a_buffer_goes_in_and_out_in_pieces_unless_it_cannot_be_bound() {
    let folder = keeping("array<u32>", "", "");
    let words: Vec<u32> = (0..2_500_001).collect();
    folder.write("long", cast_slice::<u32, u8>(&words));
    assert!(seen(&folder, "long") == cast_slice::<u32, u8>(&words));
    for command in ["run", "bench"] {
        let line = format!("{command} keep.wgsl --len x=4000000000");
        folder.refuses(&line, "x has 4000000000 elements in 16000000000 bytes, but the device's");
    }
}
