//! Decoding, the lexer, the preprocessor and the scanner. An input is a shader, then after each
//! form feed one of its includes: `b`, `c` and so on.

use std::fs;

use cera_compiler::internal::front::{self, FrontOptions};
use cera_compiler::internal::source::SourceFile;

use crate::{Target, files};

pub const TARGET: Target = Target {
    name: "preprocess",
    run,
    samples,
    words: "\n#include \"b\"\n~\n#include <c>\n~\n#include \"a.wgsl\"\n~\n#pragma once\n~\n#define ~\n#undef \
        ~\n#if ~\n#ifdef ~\n#ifndef ~\n#elif ~\n#elifdef ~\n#else\n~\n#endif\n~\n#error ~defined(~##~F(a, b)\
        ~GIVEN~\\\n~/*~*/~//~<<~>>~&&~||~ ? ~0x~9223372036854775807~18446744073709551615~-1~é~\u{feff}\
        ~\u{2028}~\r~\x0c~enable subgroups;~enable f16, ~layout(~local_size_x = ~[numthreads(~[[vk::binding(\
        ~[shader(\"compute\")]~cbuffer ~static const ~uniform ~struct ~void main()~import ~@workgroup_size(\
        ~override ~const ~let ~var<~fn ~for (~else ",
};

fn samples() -> Vec<Vec<u8>> {
    let shader = "#include \"b\"\n#if defined(GIVEN) && GIVEN * 2 > (1 << 2) ? 1 : 0\nconst A = F(1, N);\n\
        #elif !N\n#error no\n#else\n#endif\n@compute @workgroup_size(N) fn GLUE(ma, in)() { let a = A; }\n\
        \x0c#pragma once\n#include \"c\"\n#define F(a, b) (a + \\\n b)\n#define GLUE(a, b) a##b\n\
        \x0c#ifndef N\n#define N 4 // four\n#endif\n";
    let mut samples = files::read_all(
        &["cera-compiler/tests/headers", "cera-compiler/tests/emitted"],
        &["wgsl", "slang", "comp"],
    );
    samples.push(shader.into());
    samples.push("\u{feff}const A = 1;".encode_utf16().flat_map(u16::to_le_bytes).collect());
    samples
}

fn run(input: &[u8]) -> bool {
    let dir = tempfile::tempdir().unwrap();
    let mut read = Vec::new();
    for (name, bytes) in ["a.wgsl", "b", "c", "d"].iter().zip(input.split(|&byte| byte == 0x0c)) {
        fs::write(dir.path().join(name), bytes).unwrap();
        match SourceFile::read(&dir.path().join(name)) {
            Ok(file) if !files::may_escape(file.text()) => read.push(file),
            _ => return false,
        }
    }
    let options =
        FrontOptions { defines: vec![("GIVEN".into(), "3".into())], ..FrontOptions::default() };
    for name in ["a.slang", "a.glsl"] {
        front::has_entry_point(&SourceFile::new(dir.path().join(name), read[0].text()), &options);
    }
    // With shaderc, this would fuzz that. Without, it ends once GLSL's macros are expanded.
    if cfg!(fuzzing) {
        let _ = front::load(&SourceFile::new(dir.path().join("a.comp"), read[0].text()), &options);
    }
    let unit = front::load(&read[0], &options);
    unit.map_err(|errors| assert!(!errors.to_string().is_empty())).is_ok()
}
