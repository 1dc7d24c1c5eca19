//! Building from a crate's `build.rs`, into `OUT_DIR`.

use std::env;
use std::path::{Path, PathBuf};

use super::{Options, build};
use crate::config::{Config, OUT_DIR_VAR};
use crate::{Diagnostic, Diagnostics, Severity};

/// The variables that choose the tools.
const TOOL_VARS: [&str; 2] = ["SLANGC", "Z3"];

/// Builds the crate's shaders from its `build.rs`, so that `generated/` need not be committed.
///
/// ```no_run
/// // In `main` of build.rs:
/// cera_compiler::build::script();
/// ```
///
/// The outputs go to `OUT_DIR`, where `#[kernel]` finds them, and cargo runs the script again when a
/// shader or an include changes. Kernels are proved if the feature `prove` is on. Warnings become
/// cargo's. After an error it does not return: the script ends, and the build fails.
pub fn script() {
    let var = |name| env::var_os(name).map(PathBuf::from);
    let outcome = match (var("CARGO_MANIFEST_DIR"), var("OUT_DIR")) {
        (Some(manifest_dir), Some(out_dir)) => instructions(&manifest_dir, &out_dir),
        _ => Err(Diagnostic::error("`build::script` is for build.rs: OUT_DIR is not set").into()),
    };
    match outcome {
        Ok(lines) => lines.iter().for_each(|line| println!("{line}")),
        Err(findings) => {
            for error in findings.iter().filter(|it| it.severity == Severity::Error) {
                println!("cargo::error={}", one_line(error));
                eprintln!("{error}\n");
            }
            std::process::exit(1);
        }
    }
}

/// Builds, and returns what cargo must be told.
fn instructions(manifest_dir: &Path, out_dir: &Path) -> Result<Vec<String>, Diagnostics> {
    let config = Config::for_crate(manifest_dir, Some(out_dir))?;
    let settings = &config.settings;
    let out_dir = out_dir.join("cera");
    let named = as_line(&out_dir).ok_or_else(|| {
        Diagnostic::error(format!("cargo cannot pass on {out_dir:?}: it is not one line of UTF-8"))
    })?;
    let mut options = Options { out_dir: Some(out_dir.clone()), ..Options::default() };
    options.compile_with(settings.behind(Default::default()));
    let report = build(&config.shaders, &options);
    if report.diagnostics.has_errors() {
        return Err(report.diagnostics);
    }

    // A new file in an include folder or a package can hide another. But cargo would run the script in every
    // build for a folder that is missing, or that holds the build's own files.
    let is_quiet = |dir: &&PathBuf| dir.canonicalize().is_ok_and(|dir| !out_dir.starts_with(dir));
    let packages = settings.packages.iter().map(|(_, dir)| dir).filter(|it| **it != config.shaders);
    let watched = (std::iter::once(&config.shaders).chain(&settings.files).chain(&report.inputs))
        .chain(settings.include_dirs.iter().chain(packages).filter(is_quiet))
        .filter_map(|path| path.ancestors().find_map(as_line));
    let vars = Config::ENV_VARS.iter().chain(&TOOL_VARS);

    let mut lines = vec![format!("cargo::rustc-env={OUT_DIR_VAR}={named}")];
    lines.extend(watched.map(|path| format!("cargo::rerun-if-changed={path}")));
    lines.extend(vars.map(|name| format!("cargo::rerun-if-env-changed={name}")));
    lines.extend(report.diagnostics.iter().map(|it| format!("cargo::warning={}", one_line(it))));
    Ok(lines)
}

/// The path, if an instruction to cargo can hold it.
fn as_line(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| !text.contains(['\n', '\r']))
}

fn one_line(finding: &Diagnostic) -> String {
    let place = finding.labels.first().map(|label| format!("{}: ", label.span));
    (place.unwrap_or_default() + &finding.message).replace(['\n', '\r'], " ")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const SHADER: &str = "// binding 0: x  f32, write  [1]\n// Dispatch: 1 workgroup of 1\n\n\
                          #include \"v.h\"\n[[vk::binding(0)]] RWStructuredBuffer<float> x;\n\
                          [shader(\"compute\")] [numthreads(1, 1, 1)] void fill() { x[0] = V; }\n";

    #[test]
    fn outputs_go_to_out_dir_alone_and_are_found_there() {
        let root = tempfile::tempdir().unwrap();
        let [krate, out] = ["my craté", "out"].map(|name| root.path().join(name));
        let [shader, include] = ["shaders/sub/a.slang", "inc/v.h"].map(|name| krate.join(name));
        let manifest = (&krate.join("Cargo.toml"), "[package]\nmetadata.cera.include = ['inc']");
        for (path, text) in [manifest, (&shader, SHADER), (&include, "#define V 41.0\n")] {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let lines = instructions(&krate, &out).unwrap();
        assert!(lines.contains(&format!("cargo::rerun-if-changed={}", include.display())));
        assert!(!shader.with_file_name("generated").exists());

        let mut config = Config::for_crate(&krate, None).unwrap();
        let front = config.settings.behind(Default::default());
        let mut options = crate::Selection { front, ..Default::default() };
        options.front.use_generated = true;
        let compile = |config: &Config| crate::driver::compile(&config.source(&shader)?, &options);
        assert!(compile(&config).is_err());
        config.out_dir = lines[0].strip_prefix("cargo::rustc-env=CERA_OUT_DIR=").map(Into::into);
        let compiled = compile(&config).unwrap();
        assert!(compiled.program.plain.contains("41"));
        assert_eq!(crate::prove::stored_proof(&compiled.kernel).is_some(), cfg!(feature = "prove"));

        fs::write(&include, "#define V 42.0\n").unwrap();
        instructions(&krate, &out).unwrap();
        assert!(compile(&config).unwrap().program.plain.contains("42"));

        fs::write(&shader, SHADER.replace("= V", "= W")).unwrap();
        let error = one_line(&instructions(&krate, &out).unwrap_err()[0]);
        assert!(error.starts_with(&format!("{}:6:", shader.display())), "{error}");
    }
}
