use cera_runtime::GpuOptions;

fn main() {
    let error = GpuOptions::new().sanitize(true).open().unwrap_err();
    assert_eq!(error.to_string(), "cannot sanitize: turn on the feature `sanitize` of cera-runtime");
    let error = GpuOptions::new().reload(true).open().unwrap_err();
    assert_eq!(error.to_string(), "cannot reload: turn on the feature `reload` of cera-runtime");
}
