//! Loading from `generated/`, as the macro does. The fixtures must never be regenerated:
//! later releases have to open each format as it was written.

use cera_compiler::internal::driver;
use cera_compiler::internal::front::FrontOptions;

use super::{Tree, declared};

const OUTPUT: &str = "generated/scale.slang.wgsl";
const FILES: [&str; 5] =
    ["scale.slang", "scale.comp", "gain.h", OUTPUT, "generated/scale.comp.spvtxt"];

fn fixture() -> Tree {
    let tree = Tree::new(&[]);
    let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    for name in FILES {
        tree.write(name, std::fs::read_to_string(dir.join(name)).unwrap().replace('\r', ""));
    }
    tree
}

fn stored() -> FrontOptions {
    FrontOptions { use_generated: true, ..FrontOptions::default() }
}

#[test]
fn format_1_opens_whatever_the_line_ends() {
    let tree = fixture();
    for _ in 0..2 {
        let unit = tree.load_with("scale.slang", &stored()).unwrap();
        assert_eq!(declared(&unit), ["0.0 x@10", "0.1 params@11"]);
        assert_eq!(unit.dependencies, ["scale.slang", "gain.h", OUTPUT].map(|it| tree.path(it)));
        assert_eq!(declared(&tree.load_with("scale.comp", &stored()).unwrap()), ["0.0 x@11"]);
        for name in FILES {
            tree.write(name, format!("\u{feff}{}", tree.read(name).replace('\n', "\r\n")));
        }
    }
}

#[test]
fn anything_but_a_fresh_output_is_one_error_that_names_the_command() {
    let edit = |name, from, to| {
        let tree = fixture();
        tree.write(name, tree.read(name).replace(from, to));
        tree
    };
    let missing = fixture();
    std::fs::remove_file(missing.path(OUTPUT)).unwrap();
    for (tree, message) in [
        (missing, "missing"),
        (edit("scale.slang", "*=", "+="), "stale: scale.slang has changed"),
        (edit("gain.h", "2.0", "3.0"), "stale: gain.h has changed"),
        (edit(OUTPUT, "2.0f", "3.0f"), "damaged"),
        (edit(OUTPUT, "cera-generated 1", "cera-generated 99"), "format 99, which is newer"),
    ] {
        let errors = tree.load_with("scale.slang", &stored()).unwrap_err();
        let [error] = &errors[..] else { panic!("{errors}") };
        assert!(error.message.contains(message), "{error}");
        assert!(error.help[0].contains("cargo cera build"), "{error}");
    }
}

/// A copy of a fixture that has one `source` and all that `build` wrote of it.
fn built(fixture: &str, source: &str) -> Tree {
    let tree = Tree::new(&[]);
    let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
    let outputs = std::fs::read_dir(dir.join("generated")).unwrap().map(|it| it.unwrap().path());
    for path in outputs.chain([dir.join(source)]) {
        let name = path.strip_prefix(&dir).unwrap().to_str().unwrap();
        tree.write(name, std::fs::read(&path).unwrap());
    }
    tree
}

#[test]
fn a_proof_of_glsl_as_the_first_release_read_it_opens() {
    let options = cera_compiler::Selection { front: stored(), ..Default::default() };
    let tree = built("format-1/proved-glsl", "halve.comp");
    let kernel = driver::open(&tree.path("halve.comp"), &options).unwrap();
    assert!(cera_compiler::internal::prove::stored_proof(&kernel).unwrap().terminates());
}

#[test]
#[cfg(feature = "slang")]
fn a_proof_and_a_manifest_of_format_1_open() {
    use cera_compiler::build;

    let tree = built("format-1/proved", "total.wgsl");
    let kernel = driver::open(&tree.path("total.wgsl"), &Default::default()).unwrap();
    assert!(cera_compiler::internal::prove::stored_proof(&kernel).unwrap().terminates());

    // An upgrade alone makes nothing stale, and the first build judges the other properties.
    let mut options = build::Options::default();
    options.check = true;
    let checked = build::build(&tree.path(""), &options);
    assert!(checked.diagnostics.is_empty() && checked.verdicts.not_judged == 1, "{checked:?}");
    if cfg!(feature = "prove") {
        options.deny_unknown = true;
        let checked = build::build(&tree.path(""), &options);
        assert!(checked.diagnostics.is_empty() && checked.verdicts.proved == 1, "{checked:?}");
        build::build(&tree.path(""), &Default::default());
        assert!(tree.read("generated/total.wgsl.main.proof").contains("\"races\": \"proved\""));
    }

    // Only the manifest can tell that these are ours.
    std::fs::remove_file(tree.path("total.wgsl")).unwrap();
    assert_eq!(build::build(&tree.path(""), &Default::default()).removed.len(), 4);
}

#[test]
fn a_proof_of_format_2_is_about_its_allowances_and_drops_no_check_on_an_assumption() {
    use cera_compiler::internal::prove::Verdict::{Allowed, Proved};
    use cera_compiler::internal::prove::stored_proof;

    let tree = built("format-2", "walk.wgsl");
    let source = tree.read("walk.wgsl").replace('\r', "");
    let open = |old: &str, new: &str| {
        tree.write("walk.wgsl", source.replace(old, new));
        driver::open(&tree.path("walk.wgsl"), &Default::default()).unwrap()
    };
    let kernel = open("a permutation", "all different");
    let verdicts = [Proved, Proved, Proved, Allowed, Proved, Proved];
    assert_eq!(stored_proof(&kernel).unwrap().verdicts(), verdicts.map(Some));
    let claims = driver::loops_end_if(&kernel);
    assert!(claims.is_empty(), "{claims:?}");

    assert!(stored_proof(&open("struct Params", "// One more line.\nstruct Params")).is_some());
    let (end, comment) = ("\n    sums[slots[id.x]] = sum;", "// cera: allow(races)");
    for (old, new) in [
        (comment, "//"),
        ("allow(races)", "allow(races, bounds)"),
        (&format!("{end} {comment}"), &*format!(" {comment} moved up{end} //")),
        ("<= 8", "<= 9"),
    ] {
        assert_eq!(stored_proof(&open(old, new)), None, "{new}");
    }
}

#[test]
fn malformed_spirv_under_a_right_checksum_is_an_error() {
    use sha2::{Digest, Sha256};

    let cycle = "\n44 1 45 45 ;\n17 1 ;";
    for (from, to) in [("\n253 ;", "\n249 99 ;"), ("\n248 ", "\n248 1 "), ("\n17 1 ;", cycle)] {
        let (tree, name) = (fixture(), "generated/scale.comp.spvtxt");
        let body = tree.read(name).splitn(3, '\n').last().unwrap().replace(from, to);
        let sum: String = Sha256::digest(&body).iter().map(|byte| format!("{byte:02x}")).collect();
        tree.write(name, format!("// cera-generated 1:\n// {sum}\n{body}"));
        let errors = tree.load_with("scale.comp", &stored()).unwrap_err();
        assert!(errors[0].message.contains("SPIR-V cannot be read"), "{errors}");
    }
}
