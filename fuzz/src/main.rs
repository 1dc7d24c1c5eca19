//! Hands the target that `CERA_FUZZ` names to libFuzzer. `fuzz/run` builds and starts it.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(
    init: if let Some(dir) = std::env::var_os("CERA_FUZZ_SAMPLES") {
        cera_fuzz::chosen().write_samples(dir.as_ref());
        std::process::exit(0);
    },
    |input: &[u8]| {
        (cera_fuzz::chosen().run)(input);
    }
);

#[cfg(not(fuzzing))]
fn main() -> std::process::ExitCode {
    eprintln!("start the fuzzer with `fuzz/run TARGET`");
    std::process::ExitCode::FAILURE
}
