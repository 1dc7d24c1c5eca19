use cera_runtime::GpuOptions;

fn main() {
    let error = GpuOptions::new().sanitize(true).open().unwrap_err();
    assert_eq!(error.to_string(), "cannot sanitize: turn on the feature `sanitize` of cera-runtime");
}
