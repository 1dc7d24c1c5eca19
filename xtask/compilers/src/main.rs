//! `xtask-compilers OUT PATH… [--scheduled PATH…]` writes each kernel under the paths, in each form, as Tint, DXC and FXC
//! would get it. `OUT` gains a folder for each compiler. A schedule takes long to find, so only the
//! kernels after `--scheduled` get one, and no other form.
//!
//! A text's first line is a comment with what its compiler must be told: the overrides as JSON for Tint,
//! and the entry point for the others.

mod arguments;
mod compiler;
mod forms;
mod hlsl;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cera_compiler::Diagnostics;
use cera_compiler::internal::front::{FrontOptions, Language};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{CheckedKernel, Shader, back, driver, header};
use compiler::Compiler;
use forms::Form;

type Forms = fn(&CheckedKernel) -> Result<Vec<Form>>;

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (out, paths) = arguments.split_first().context("usage: OUT PATH… [--scheduled PATH…]")?;
    let lists = paths.splitn(2, |it| it.as_os_str() == "--scheduled");
    for (paths, forms) in lists.zip([forms::unscheduled as Forms, forms::scheduled]) {
        let mut kernels = Vec::new();
        for path in paths {
            let before = kernels.len();
            collect(path, &mut kernels)?;
            ensure!(kernels.len() > before, "{} has no kernel", path.display());
        }
        write_all(out, &kernels, forms)?;
    }
    Ok(())
}

/// Writes each of `kernels` for the compilers that can have its features, and counts the others.
fn write_all(out: &Path, kernels: &[(String, CheckedKernel)], forms: Forms) -> Result<()> {
    let mut passed_over = BTreeMap::<_, usize>::new();
    for (name, kernel) in kernels {
        let mut able = Vec::new();
        for compiler in Compiler::ALL {
            match kernel.contract().features.iter().find(|&&it| !compiler.can_have(it)) {
                Some(feature) => {
                    *passed_over.entry((compiler.name(), format!("{feature:?}"))).or_default() += 1
                }
                None => able.push(compiler),
            }
        }
        if able.is_empty() {
            continue;
        }
        driver::on_its_stack(kernel, || write(out, name, kernel, &forms(kernel)?, &able))?
            .with_context(|| name.clone())?;
    }
    println!("{} kernels", kernels.len());
    for ((compiler, feature), count) in passed_over {
        println!("{compiler} cannot have the feature {feature}: {count} are passed over");
    }
    Ok(())
}

fn write(
    out: &Path,
    name: &str,
    kernel: &CheckedKernel,
    forms: &[Form],
    compilers: &[Compiler],
) -> Result<()> {
    let save = |compiler: Compiler, ending: &str, text: String| {
        let folder = out.join(compiler.name());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{name}.{ending}")), text)
    };
    for form in forms {
        for &compiler in compilers {
            let text = compiler.text(form, kernel.contract()).context(form.name)?;
            let Some((text, extension)) = text else { continue };
            save(compiler, &format!("{}.{extension}", form.name), text)?;
        }
    }
    // What `build --target hlsl` writes for other hosts.
    let has_defaults = kernel.contract().overrides.iter().all(|item| item.default.is_some());
    if has_defaults && compilers.contains(&Compiler::Dxc) {
        let text = String::from_utf8(back::write(kernel, back::Target::Hlsl)?)?;
        save(Compiler::Dxc, "target.hlsl", format!("// cera_main\n{text}"))?;
    }
    Ok(())
}

/// Adds each kernel in the file or folder at `path`, with a name that can be a file's.
fn collect(path: &Path, all: &mut Vec<(String, CheckedKernel)>) -> Result<()> {
    if path.is_dir() && !path.ends_with("generated") && !path.ends_with("include") {
        for entry in fs::read_dir(path)? {
            collect(&entry?.path(), all)?;
        }
    } else if Language::of(path).is_some() {
        all.extend(kernels(path).map_err(|errors| anyhow!("{errors}"))?);
    }
    Ok(())
}

fn kernels(path: &Path) -> Result<Vec<(String, CheckedKernel)>, Diagnostics> {
    let (file, mut all) = (SourceFile::read(path)?, Vec::new());
    let stem = path.display().to_string().replace('/', "-");
    let named = header::variants(&file)?.into_iter().map(|variant| Some(variant.name));
    for variant in [None].into_iter().chain(named) {
        let shader = Shader::compile(&file, variant.as_deref(), &FrontOptions::default())?;
        let variant = variant.map(|name| format!("@{name}")).unwrap_or_default();
        for entry in &shader.unit().entries {
            let name = format!("{}{variant}.{}", stem.trim_start_matches(['.', '-']), entry.name);
            all.push((name, shader.kernel(entry)?));
        }
    }
    Ok(all)
}
