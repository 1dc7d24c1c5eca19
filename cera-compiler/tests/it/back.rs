//! What the passes and the back ends write. Adding a test is adding a shader to `tests/emitted`.

use std::path::{Path, PathBuf};

use cera_compiler::internal::driver;
use cera_compiler::internal::{CheckedKernel, back};
use cera_compiler::{Selection, build};

fn kernels(folder: &Path) -> impl Iterator<Item = (PathBuf, CheckedKernel)> {
    let mut options = Selection::default();
    options.front.use_generated = true;
    let top: Vec<_> = build::sources(folder)
        .unwrap()
        .into_iter()
        .filter(|path| path.parent() == Some(folder))
        .collect();
    assert!(!top.is_empty());
    top.into_iter().map(move |path| {
        let kernel = driver::open(&path, &options).unwrap_or_else(|errors| panic!("{errors}"));
        (path, kernel)
    })
}

fn emitted() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emitted")
}

#[test]
fn each_form_of_the_shader_text() {
    for (path, kernel) in kernels(&emitted()) {
        let program = driver::program(&kernel).unwrap();
        let folded = program.folded.map(|folded| format!("// ---- folded\n{}", folded.wgsl));
        let special =
            program.specialisable.map(|special| format!("// ---- specialisable\n{}", special.wgsl));
        let text =
            [program.plain.into_owned(), folded.unwrap_or_default(), special.unwrap_or_default()]
                .concat();
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), text);
    }
}

#[test]
fn the_contract_for_other_hosts() {
    let (_, kernel) = kernels(&emitted()).last().unwrap();
    insta::assert_snapshot!("row_sum_json", back::contract_json(&kernel));
}

#[cfg(feature = "targets")]
#[test]
fn every_target_is_written() {
    use back::Target;

    for (path, kernel) in kernels(&emitted()) {
        let [wgsl, spirv, msl, hlsl] =
            Target::ALL.map(|target| back::write(&kernel, target).unwrap());
        let text = |bytes| String::from_utf8(bytes).unwrap();
        assert_eq!(text(wgsl), driver::program(&kernel).unwrap().plain, "{}", path.display());
        assert_eq!(spirv[..4], 0x0723_0203u32.to_le_bytes());
        assert!(text(msl).contains("kernel void cera_main("));
        assert!(text(hlsl).contains("void cera_main("));
    }
}
