mod joint;
mod mutation;
mod records;
mod verdicts;
mod views;

use std::path::{Path, PathBuf};

use super::{Property, Report, Request, Verdict, prove};
use crate::driver::Shader;
use crate::source::SourceFile;
use crate::{CheckedKernel, Diagnostics};

fn kernels() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/prove/tests/kernels")
}

/// The first kernel of `text`, as if it stood at `path`.
fn compile(path: &Path, text: &str) -> Result<CheckedKernel, Diagnostics> {
    compile_variant(path, text, None)
}

fn compile_variant(
    path: &Path,
    text: &str,
    variant: Option<&str>,
) -> Result<CheckedKernel, Diagnostics> {
    let shader = Shader::compile(&SourceFile::new(path, text), variant, &Default::default())?;
    let first = shader.unit().entries.first().map(|entry| entry.name.as_str());
    Ok(shader.kernel_with_hazards(shader.entry(first)?)?.0)
}

fn report(text: &str, request: &Request) -> Report {
    let kernel = compile(Path::new("case.wgsl"), text).unwrap_or_else(|error| panic!("{error}"));
    prove(&kernel, request).unwrap()
}

/// Checks a file of `cases/`, of whose paragraphs `kernel` makes shaders. Each has a line that lists
/// which of `properties` are not proved of it: `// expect: bounds refuted, termination unknown`.
fn expect(cases: &str, properties: &[Property], kernel: &dyn Fn(&str) -> String) {
    let request = Request { properties: properties.to_vec(), ..Request::default() };
    let cases = cases.replace('\r', "");
    let wrong = cases.split("\n\n").filter_map(|body| {
        let expected = body.lines().find_map(|line| line.strip_prefix("// expect: ")).expect(body);
        let report = report(&kernel(body), &request);
        let verdicts = properties.iter().map(|&it| (it, report.verdict_on(it)));
        let open = verdicts.filter(|pair| pair.1 != Verdict::Proved);
        let open: Vec<String> = open.map(|(it, verdict)| format!("{it} {verdict}")).collect();
        let found = if open.is_empty() { "proved".to_owned() } else { open.join(", ") };
        (found != expected).then(|| format!("{body}\n// found: {found}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
