//! `cargo cera run`, on a real adapter.

use cera_runtime::bytemuck::cast_slice;

use crate::support::{Folder, SCALE, finish};

const RUN: &str = "run scale.wgsl --set rows=2 --set cols=3 --set gain=0.5";
const VALUES: [f32; 6] = [2.0, 4.0, 6.0, 8.0, 10.0, 12.0];
const HALVES: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

/// The shape and the data of a `.npy` file of `f32`s.
fn floats(file: &[u8]) -> (Vec<u64>, Vec<f32>) {
    let file = npyz::NpyFile::new(file).unwrap();
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn files_go_in_and_out_and_are_updated_in_place() {
    let folder = Folder::new();
    let big_endian: Vec<u8> = VALUES.iter().flat_map(|value| value.to_be_bytes()).collect();
    folder.write("x.npy", npy(">f4", "False", "(2, 3)", &big_endian));
    folder.write("runs", 41u32.to_le_bytes());
    folder.cera(&format!("{RUN} --in x=x.npy --out y=y.npy --in runs=runs --out runs=runs"), 0);
    assert_eq!(floats(&folder.read("y.npy").unwrap()), (vec![2, 3], HALVES.to_vec()));
    assert_eq!(folder.read("runs").unwrap(), 42u32.to_le_bytes());
}

#[test]
fn shapes_give_the_sizes() {
    let folder = Folder::new();
    folder.write("x.npy", npy("<f4", "False", "(3, 2)", cast_slice(&VALUES)));
    folder.write("flat.npy", npy("<f4", "False", "(6,)", cast_slice(&VALUES)));
    let run = "run scale.wgsl --cpu --set gain=0.5 --out y=y.npy";
    for (flags, shape) in [("x=x.npy", [3, 2]), ("x=flat.npy --set rows=2", [2, 3])] {
        folder.cera(&format!("{run} --in {flags}"), 0);
        assert_eq!(floats(&folder.read("y.npy").unwrap()), (shape.to_vec(), HALVES.to_vec()));
    }
    folder.refuses(&format!("{run} --in x=flat.npy"), "no value for rows, cols");
    folder.refuses(&format!("{run} --in x=x.npy --set rows=2"), "x is [3, 2], but rows is 2");

    let measured = "// Where: rows = len(x) / 2, cols = 2\n// Requires";
    folder.write("scale.wgsl", SCALE.replace("// Requires", measured));
    folder.cera(&format!("{run} --in x=flat.npy"), 0);
    assert_eq!(floats(&folder.read("y.npy").unwrap()).0, [3, 2]);
    folder.refuses("bench scale.wgsl --set gain=1", "add --len x=N");
}

#[test]
fn vectors_of_three_are_padded_for_the_shader_only() {
    let folder = Folder::new();
    folder.write(
        "scale.wgsl",
        SCALE.replace(" f32, ", " vec3<f32>, ").replace("array<f32>", "array<vec3<f32>>"),
    );
    folder.write("x.npy", npy("<f4", "False", "(2, 1, 3)", cast_slice(&VALUES)));
    folder.cera(
        "run scale.wgsl --set rows=2 --set cols=1 --set gain=0.5 --in x=x.npy --out y=y.npy",
        0,
    );
    assert_eq!(floats(&folder.read("y.npy").unwrap()), (vec![2, 1, 3], HALVES.to_vec()));
}

#[test]
fn a_refused_run_says_why_and_writes_nothing() {
    let folder = Folder::new();
    let data: &[u8] = cast_slice(&VALUES);
    folder.write("x", data);
    folder.write("short", &data[..20]);
    folder.write("ragged", &data[..21]);
    for (flags, message) in [
        ("", "scale reads x; add --in x=FILE"),
        (" --in x=short", "scale: x has 5 elements, needs rows*cols = 2*3 = 6"),
        (" --in x=ragged", "21 bytes in ragged"),
        (" --in x=absent", "cannot read absent"),
        (" --in x=x --in z=x", "no such buffer; it has x, y, runs"),
        (" --in x=x --out x=other", "only reads it"),
        (" --in x=x --len y=7", "y has 7 elements"),
        (" --in x=x --out runs=no/folder", "cannot write no/folder"),
    ] {
        folder.refuses(&format!("{RUN} --out y=y{flags}"), message);
    }
    folder.refuses("run scale.wgsl --set rows=2", "no value for cols, gain");

    for (file, message) in [
        (npy("<f4", "False", "(2, 3)", &data[..20]), "it is damaged"),
        (npy("<f4", "False", "(4294967296, 4294967296)", data), "its shape overflows"),
        (npy("<f4", "False", &"(".repeat(99), data), "nested more than"),
        (npy("<f4", "False", "(6,)", data)[..30].to_vec(), "ends inside"),
        (data.to_vec(), "not a .npy file"),
    ] {
        folder.write("x.npy", file);
        folder.refuses(&format!("{RUN} --out y=y --in x=x.npy"), message);
    }
    assert_eq!(folder.read("y"), None);
}

#[test]
fn the_sanitizer_finds_what_a_plain_run_hides() {
    let folder = Folder::new();
    folder.write("x", cast_slice::<f32, u8>(&VALUES));
    folder.cera(&format!("{RUN} --in x=x --out y=y --sanitize"), 0);
    assert_eq!(folder.read("y").unwrap(), cast_slice::<f32, u8>(&HALVES));
    folder.write("scale.wgsl", SCALE.replace("= x[id.x]", "= x[id.x + 1u]"));
    folder.refuses(
        &format!("{RUN} --in x=x --sanitize"),
        "scale.wgsl:16: out of bounds: invocation 5 reads x[6] of 6",
    );
    for (value, code) in [("1", 1), ("0", 0), ("Off", 0), ("", 0)] {
        finish(folder.command(&format!("{RUN} --in x=x")).env("CERA_SANITIZE", value), code);
    }
}

#[test]
fn a_buffer_with_no_file_meets_what_is_assumed_of_it() {
    let folder = Folder::new();
    let assuming = |line: &str| {
        folder.write("scale.wgsl", format!("// Assumes: {line}\n{}", crate::support::SCALE))
    };
    folder.write("x", [0; 24]);
    let flags = "scale.wgsl --set rows=2 --set cols=3 --set gain=1";
    assuming("runs > 100*len(x)");
    folder.cera(&format!("run {flags} --in x=x --out runs=runs"), 0);
    assert_eq!(folder.read("runs").unwrap(), 602u32.to_le_bytes());
    assuming("cols < runs < rows");
    folder.refuses(&format!("bench {flags}"), "add --in runs=FILE");
    let (text, _) = folder.cera(&format!("explain {flags}"), 0);
    assert!(
        text.contains("assumes\n  cols < runs && runs < rows  here 3 < runs && runs < 2"),
        "{text}"
    );
}

#[test]
fn prints_go_to_stdout_and_a_failed_assert_writes_nothing() {
    let folder = Folder::new();
    let shader = "// binding 0: y u32, write [3]\n// binding 1: params (most)
        // Dispatch: 1 workgroups of 3
        enable wgpu_debug_printf;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(0) @binding(1) var<uniform> most: u32;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
            debugPrintf(\"i = %-2u\", i);
            assert(i <= most);
            y[i] = 0x2e2e2e2e;
        }";
    folder.write("talk.wgsl", shader);
    let lines = "talk: invocation 0: i = 0 \ntalk: invocation 1: i = 1 \n";
    let (stdout, stderr) = folder.cera("run talk.wgsl --set most=0 --out y=y --print-limit 2", 1);
    assert_eq!(stdout, format!("{lines}talk: 1 more line was dropped\n"));
    assert!(stderr.contains("talk.wgsl:9: assert failed in invocation 1"), "{stderr}");
    assert!(stderr.contains("assert(i <= most);") && folder.read("y").is_none());

    assert_eq!(folder.cera("run talk.wgsl --set most=0 --no-print", 0).0, "");
    if cfg!(unix) {
        let (stdout, stderr) = folder.cera("run talk.wgsl --set most=2 --out y=/dev/stdout", 0);
        assert!(stdout == ".".repeat(12) && stderr.contains(lines), "{stdout}{stderr}");
    }
}
