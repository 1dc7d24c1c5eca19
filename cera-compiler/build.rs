//! Makes the feature `glsl` link on Debian and its kin.
//!
//! Debian 12's `libshaderc.so` has undefined symbols, and crashes when it is given them, so we link
//! `libshaderc_combined.a`. Unlike upstream's, that lacks glslang and SPIRV-Tools: they are added here.

use std::env;
use std::path::PathBuf;

/// Each comes before those that it calls.
const ARCHIVES: [&str; 8] = [
    "glslang",
    "SPIRV",
    "MachineIndependent",
    "GenericCodeGen",
    "OGLCompiler",
    "OSDependent",
    "SPIRV-Tools-opt",
    "SPIRV-Tools",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=SHADERC_LIB_DIR");
    let is_set = |name| env::var_os(name).is_some();
    let target = env::var("TARGET").unwrap_or_default();
    let dir = PathBuf::from("/usr/lib").join(target.replace("-unknown", ""));
    let uses_debians = dir.join("libshaderc_combined.a").exists() && !is_set("SHADERC_LIB_DIR");
    if is_set("CARGO_FEATURE_GLSL") && uses_debians {
        let present = ARCHIVES.into_iter().filter(|name| dir.join(format!("lib{name}.a")).exists());
        for name in present.chain(["stdc++"]) {
            println!("cargo::rustc-link-lib={name}");
        }
    }
}
