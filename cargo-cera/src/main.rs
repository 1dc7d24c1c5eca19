//! `cargo cera`.

fn main() -> std::process::ExitCode {
    cargo_cera::serve_if_worker();
    cargo_cera::main(std::env::args_os())
}
