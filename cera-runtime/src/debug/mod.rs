//! What helps to find mistakes: prints, the sanitizer, reloading edited shaders, and the profile's report.

#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub(crate) mod cpu;
pub(crate) mod print;
pub(crate) mod reload;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod report;
pub(crate) mod sanitize;
