//! `cargo cera`.

fn main() -> std::process::ExitCode {
    cargo_cera::main(std::env::args_os())
}
