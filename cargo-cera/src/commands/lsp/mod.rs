//! `cargo cera lsp`: a language server for contracts, beside each language's own.
//!
//! One thread owns all state and only passes messages. Each check, proof and hover runs on a thread
//! of its own, reading through an `Overlay` of the editor's texts. A result counts only while every
//! file that it read is unchanged.
//!
//! | module | job |
//! |---|---|
//! | `wire` | messages on stdin and stdout |
//! | `server` | answers them, and decides what runs when |
//! | `analysis` | the check and the proof of one shader |
//! | `documents` | the open texts, and the protocol's URIs and positions |
//! | `findings`, `hover` | what the editor is shown |
//! | `shape` | a shape at which to show schedules |

mod analysis;
mod documents;
mod findings;
mod hover;
mod server;
#[cfg(feature = "gpu")]
mod shape;
mod wire;

use std::sync::mpsc;

use anyhow::Result;

use self::server::{Event, Server};
use crate::select::{Compile, Preprocess};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    preprocess: Preprocess,
    /// Some clients add this flag. There is no other transport.
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let output = wire::Output::claim()?;
    let (sender, events) = mpsc::channel();
    let reader = sender.clone();
    std::thread::spawn(move || {
        wire::messages().try_for_each(|message| reader.send(Event::Message(message)).ok())?;
        reader.send(Event::Closed).ok()
    });
    let compile = Compile { preprocess: args.preprocess.clone(), ..Compile::default() };
    Server::new(compile, output, sender).serve(&events)
}
