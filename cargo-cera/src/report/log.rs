//! `CERA_LOG`: what the compiler, the prover and the runtime are doing, on stderr.

use std::io;

use cera_compiler::Diagnostic;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

const VAR: &str = "CERA_LOG";

/// Shows the events that the variable selects, and each span with its time when it ends.
pub fn start() -> Result<(), Diagnostic> {
    let value = std::env::var_os(VAR).unwrap_or_default();
    let value = value.to_string_lossy();
    let directives: Vec<&str> =
        value.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
    if directives.is_empty() {
        return Ok(());
    }
    // `Targets` takes any word for a module's name, so a misspelt level would show nothing.
    let is_known = |it: &&str| {
        it.starts_with("cera") || it.parse::<tracing::level_filters::LevelFilter>().is_ok()
    };
    let filter =
        directives.join(",").parse::<Targets>().ok().filter(|_| directives.iter().all(is_known));
    let filter = filter.ok_or_else(|| {
        Diagnostic::error(format!("cannot understand {VAR}={value}")).help(
            "give `info`, `debug` or `trace`, or one for each crate: `info,cera_compiler=trace`",
        )
    })?;
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_span_events(FmtSpan::CLOSE)
        .log_internal_errors(false);
    // A program that calls us as a library may have a subscriber of its own.
    let _ = tracing_subscriber::registry().with(lines).with(filter).try_init();
    Ok(())
}
